"""The `jackfit` command."""

import argparse


def main() -> int:
    parser = argparse.ArgumentParser(prog="jackfit")
    serve = parser.add_subparsers(required=True).add_parser("serve", help="run the service")
    serve.add_argument("--host", help="default 127.0.0.1")
    serve.add_argument("--port", type=int, help="default 8000")
    serve.add_argument("--workers", type=int, help="default: one for each usable core")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}

    import uvicorn

    from jackfit.api.app import create_app
    from jackfit.settings import Settings

    settings = Settings(**given)
    uvicorn.run(create_app(settings), host=settings.host, port=settings.port, access_log=False)
    return 0
