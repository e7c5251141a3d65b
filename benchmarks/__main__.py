"""python -m benchmarks [SUITE ...]"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks import answers, decisions, dependent, headline, interfaces, kinds, studies, sweep
from tests.servers import Server

SUITES = {
    suite.__name__: suite
    for module in (headline, studies, kinds, decisions, answers, dependent, interfaces, sweep)
    for suite in module.SUITES
}


def plot(rows, path):
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", yscale="log", xlabel="rows", ylabel="times faster than the peer's AIC alone"
    )
    for case in (
        "ten distributions",
        "ten distributions, with outliers",
        "ten nested binomial regressions",
        "ten nested poisson regressions",
    ):
        own = [row for row in rows if row.case == case]
        axes.plot([row.n for row in own], [row.ratio for row in own], marker="o", label=case)
    axes.axhline(1, color="grey", linewidth=1)
    axes.set_yticks(ticks := [0.5, 1, 2, 5, 10, 20], map(str, ticks))
    axes.legend(frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))


def main():
    names = sys.argv[1:] or list(SUITES)
    if unknown := set(names) - set(SUITES):
        sys.exit(f"Unknown suite {', '.join(unknown)}. Choose from {', '.join(SUITES)}.")
    rows = []
    for name in names:
        with TemporaryDirectory() as folder, Server(Path(folder)) as server:
            server.settled()
            for row in SUITES[name](server):
                print(row, flush=True)
                rows.append(row)
    if set(names) == set(SUITES):
        plot(rows, Path(__file__).parents[1] / "docs" / "images" / "speed.svg")
    if len(names) > 1:
        print("\nBy ratio, worst first:")
        print(*sorted((row for row in rows if row.ratio), key=lambda row: row.ratio), sep="\n")


if __name__ == "__main__":
    main()
