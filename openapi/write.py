"""Write the spec of the installed service beside this file."""

import json
from pathlib import Path

from jackfit.server.app import create_app
from jackfit.settings import Settings

spec = create_app(Settings()).openapi()
Path(__file__).with_name("openapi.json").write_text(json.dumps(spec, indent=1) + "\n")
