import os
import sys

# python -m puts the current folder first, where a select.py would hide Python's own.
sys.path[:] = [folder for folder in sys.path if folder != os.getcwd()]

from jackfit.cli import main  # noqa: E402

if __name__ == "__main__":
    raise SystemExit(main())
