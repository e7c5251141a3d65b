"""python -m benchmarks [SUITE ...]"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import decisions, headline, interfaces, kinds, studies
from tests.servers import Server

SUITES = {
    suite.__name__: suite
    for module in (headline, studies, kinds, decisions, interfaces)
    for suite in module.SUITES
}


def main():
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        sys.exit(f"Unknown suite {', '.join(unknown)}. Choose from {', '.join(SUITES)}.")
    rows = []
    for name in names:
        with TemporaryDirectory() as folder, Server(Path(folder)) as server:
            for row in SUITES[name](server):
                print(row, flush=True)
                rows.append(row)
    if len(names) > 1:
        print("\nBy ratio, worst first:")
        print(*sorted((row for row in rows if row.ratio), key=lambda row: row.ratio), sep="\n")


if __name__ == "__main__":
    main()
