"""Plots, as SVG to put inside a page."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

Json = Mapping[str, Any]
COLOURS = ["#0b62a4", "#d55e00", "#00875a", "#a4508b", "#b08800", "#56a0d3", "#555555", "#8c564b"]
_DASHES: list[Any] = ["-", "--", "-.", ":"]
_STYLE: Any = {
    "text.parse_math": False,  # a name such as $x$ is text
    "svg.fonttype": "none",
    "font.family": "sans-serif",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a94a0",
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_RANKED = 15


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    svg: str


def _short(text: str, most: int = 34) -> str:
    text = "".join(c if c.isprintable() else " " for c in text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def _plot(title: str, caption: str, draw: Callable[[Axes], object], left: float = 0.14) -> Plot:
    with matplotlib.rc_context({**_STYLE, "svg.hashsalt": title}), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of glyphs that the browser, not this font, will draw
        figure = Figure(figsize=(5.2, 3.5))
        axes = figure.add_axes((left, 0.15, 0.97 - left, 0.79))
        draw(axes)
        figure.savefig(
            text := io.StringIO(),
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
        )
    return Plot(title, caption, "<svg" + text.getvalue().partition("<svg")[2])


def _numbers(values: Sequence[float | None]) -> np.ndarray[Any, Any]:
    return np.array(values, dtype=np.float64)


def _lines(axes: Axes, lines: Sequence[tuple[str, Any, Any]], where: Any, **style: Any) -> None:
    handles = [
        axes.plot(
            x,
            _numbers(y),
            color=COLOURS[k % len(COLOURS)],
            zorder=9 - k / 99,
            **({"linestyle": _DASHES[k % 4]} | style),
        )[0]
        for k, (_, x, y) in enumerate(lines)
    ]
    axes.legend(handles, [_short(name, 42) for name, _, _ in lines], loc=where)


def _labelled_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [_short(name, 30) for name in names], fontsize=9)
    axes.set_ylim(max(len(names), 4) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def selection_plots(answer: Json, figures: Json) -> Iterator[Plot]:
    by = answer["select_by"]
    scored = [model for model in answer["models"] if model["deltas"][by] is not None][:_RANKED]
    if len(scored) > 1:

        def ranking(axes: Axes) -> None:
            deltas, errors = (
                _numbers([model[f][by] for model in scored]) for f in ("deltas", "delta_std_errors")
            )
            axes.axvspan(0, 2, color="#e3eef7")
            axes.errorbar(
                deltas,
                range(len(scored)),
                xerr=2 * errors,
                fmt="o",
                color=COLOURS[0],
                elinewidth=1.2,
                clip_on=True,
            )
            if deltas.max() > 60:
                axes.set_xscale("symlog", linthresh=10, linscale=1.2)
                axes.set_xticks([0, 5, *10.0 ** np.arange(1, min(np.log10(deltas.max()) + 1, 8))])
                axes.xaxis.set_major_formatter("{x:g}")
            axes.set_xlim(
                -0.04 * min(deltas.max() + 4, 20),
                np.nanmax(deltas + 2 * np.nan_to_num(errors)) * 1.05 + 3,
            )
            axes.set_xlabel(
                f"{by} above the best" + " (log scale past 10)" * bool(deltas.max() > 60)
            )
            _labelled_rows(axes, [model["name"] for model in scored])

        margin = 0.05 + 0.0128 * min(max(len(model["name"]) for model in scored), 30)
        yield _plot(
            "Ranking",
            "Bars are two standard errors. The shaded band is a delta under 2.",
            ranking,
            margin,
        )
    if fit := figures.get("fit"):
        yield _FITS[fit["kind"]](fit, _short(answer["response"], 50))
    if qq := figures.get("qq"):

        def residuals(axes: Axes) -> None:
            axes.axline((0, 0), slope=1, color="#8a94a0", linewidth=1)
            _lines(axes, qq, "upper left", linestyle="none", marker="o", markersize=2.6)
            axes.set(xlabel="normal quantile", ylabel="quantile residual")

        yield _plot("QQ plot", "A model that fits keeps to the diagonal.", residuals)
    if rows := figures.get("influence"):

        def influence(axes: Axes) -> None:
            axes.barh(
                range(len(rows)), _numbers([gain for _, gain in rows]), height=0.6, color=COLOURS[0]
            )
            axes.set_xlabel("gain in log-likelihood from refitting without it")
            axes.xaxis.set_major_locator(MaxNLocator(5))
            _labelled_rows(axes, [name for name, _ in rows])

        margin = 0.06 + 0.0128 * min(max(len(name) for name, _ in rows), 30)
        yield _plot(
            "Influential rows", "Those that pull the selected model most.", influence, margin
        )


def _on_grid(fit: Json) -> list[tuple[str, Any, Any]]:
    return [(name, fit["grid"], values) for name, values in fit["lines"]]


def _densities(fit: Json, response: str) -> Plot:
    def draw(axes: Axes) -> None:
        axes.stairs(fit["heights"], fit["edges"], fill=True, color="#d5dbe2")
        _lines(axes, _on_grid(fit), "best", marker="." if len(fit["grid"]) < 30 else "")
        axes.set(xlabel=response, ylabel="density", ylim=(0, 1.35 * max(fit["heights"])))
        axes.yaxis.set_major_locator(MaxNLocator(5))

    beyond = f" {fit['beyond']:,} far values are off the plot." if fit["beyond"] else ""
    return _plot("Fitted densities", f"The best candidates over the data.{beyond}", draw, 0.17)


def _survival(fit: Json, response: str) -> Plot:
    def draw(axes: Axes) -> None:
        axes.step(fit["x"], fit["y"], where="post", color="#8a94a0", linewidth=2.5)
        _lines(axes, _on_grid(fit), "upper right")
        axes.set(xlabel=response, ylabel="share surviving", ylim=(0, 1.02))

    return _plot("Fitted survival", "The best candidates over the Kaplan-Meier curve.", draw)


def _points(axes: Axes, fit: Json) -> None:
    x, y, censored = _numbers(fit["x"]), _numbers(fit["y"]), np.array(fit["censored"], dtype=bool)
    for rows, marker in ((~censored, "o"), (censored, "+")):
        axes.plot(x[rows], y[rows], marker, color="#8a94a0", markersize=3.5, alpha=0.7)


def _crosses(fit: Json) -> str:
    return " Crosses are censored." if any(fit["censored"]) else ""


def _curves(fit: Json, response: str) -> Plot:
    def draw(axes: Axes) -> None:
        _points(axes, fit)
        _lines(axes, _on_grid(fit), "best")
        axes.set(xlabel=_short(fit["label"], 50), ylabel=response)

    return _plot(
        "Fitted curves", f"Medians, or means of counts, over the data.{_crosses(fit)}", draw
    )


def _fitted(fit: Json, response: str) -> Plot:
    def draw(axes: Axes) -> None:
        _points(axes, fit)
        axes.axline((fit["y"][0], fit["y"][0]), slope=1, color=COLOURS[0], linewidth=1)
        axes.set(xlabel="fitted by the selected model", ylabel=response)

    return _plot(
        "Observed against fitted", f"Fitted medians, or means of counts.{_crosses(fit)}", draw
    )


_FITS = {"densities": _densities, "survival": _survival, "curves": _curves, "fitted": _fitted}


def study_plots(answer: Json) -> Iterator[Plot]:
    """For each of the candidates that are chosen most, its rate by criterion and n."""
    results, trials = sorted(answer["results"], key=lambda result: result["n"]), answer["trials"]
    criteria, sizes = list(results[0]["counts"]), [result["n"] for result in results]

    def total(name: str) -> int:
        return sum(counts[name] for result in results for counts in result["counts"].values())

    for name in sorted(results[0]["failed"], key=total, reverse=True)[:6]:

        def draw(axes: Axes, name: str = name) -> None:
            for k, criterion in enumerate(criteria):
                shares = np.array(
                    [result["counts"][criterion][name] / trials for result in results]
                )
                ends = np.array([result["intervals"][criterion][name] for result in results]).T
                x = np.arange(len(sizes)) + (k / len(criteria) - 0.45) * 0.35
                style: dict[str, Any] = {
                    "color": COLOURS[k % len(COLOURS)],
                    "linestyle": _DASHES[k % 4],
                    "marker": "os^D"[k % 4],
                }
                axes.errorbar(
                    x,
                    shares,
                    np.abs(ends - shares),
                    label=criterion,
                    markersize=4,
                    linewidth=1.2,
                    **style,
                )
            every = len(sizes) // 9 + 1
            axes.set_xticks(range(0, len(sizes), every), [f"{n:,}" for n in sizes[::every]])
            axes.set(
                xlabel="sample size",
                ylabel="trials that chose it",
                xlim=(-0.4, len(sizes) * 1.25 - 0.5),
            )
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.legend(loc="center right", handlelength=1.6, borderaxespad=0)

        yield _plot(name, "Bars are 95% Monte Carlo intervals.", draw, 0.17)
