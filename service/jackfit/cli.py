"""The `jackfit` command."""

import argparse


def main() -> int:
    parser = argparse.ArgumentParser(prog="jackfit")
    serve = parser.add_subparsers(required=True).add_parser("serve", help="run the service")
    serve.add_argument("--host", help="default 127.0.0.1")
    serve.add_argument("--port", type=int, help="default 8000")
    serve.add_argument("--workers", type=int, help="default: one for each usable core")
    serve.add_argument("--data-dir", help="default ~/.jackfit")
    given = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}

    from jackfit.api import server
    from jackfit.settings import Settings

    return 0 if server.serve(Settings(**given)) else 1
