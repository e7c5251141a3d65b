"""Tables and progress bars for a terminal. A caller's text is never markup or an escape code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text


def plain(text: str, style: str = "") -> Text:
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)


def say(text: str, style: str = "", error: bool = False) -> None:
    Console(stderr=error).print(plain(text, style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table, console = Table(box=None, pad_edge=False, header_style="bold"), Console()
    for k, title in enumerate(header):
        table.add_column(
            plain(title), justify="right" if k else "left", overflow="fold", no_wrap=k > 0
        )
    for row in rows:
        table.add_row(*map(plain, row))
    if not console.is_terminal and not console.is_jupyter:
        console.width = 1000
    console.print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns,
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
