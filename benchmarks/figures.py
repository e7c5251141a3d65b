"""python -m benchmarks.figures: the figures and the table of docs/studies.md."""

from pathlib import Path

from jackfit.report.drawing import svg
from jackfit.report.study import rates
from jackfit.schemas.studies import STUDIES
from tests.support import simulate

IMAGES = Path(__file__).parents[1] / "docs" / "images"
DRAWN = ("poster", "unit-scales", "nested", "misspecified")
# Lee and Babu's counts at n = 15, 30 and 50.
PRINTED = {
    "aic": ("382/47/71", "471/13/16", "496/3/1"),
    "bic": ("385/55/60", "472/19/9", "496/4/0"),
    "cv1": ("395/67/38", "475/19/6", "496/4/0"),
    "jic": ("381/44/75", "470/12/18", "496/3/1"),
    "ajic": ("394/66/40", "472/19/9", "496/4/0"),
    "bjic": ("396/71/33", "475/19/6", "496/4/0"),
}

if __name__ == "__main__":
    answers = {name: simulate(**STUDIES[name].request) for name in DRAWN}
    for name, answer in answers.items():
        (right,) = (c for c in answer["results"][0]["failed"] if c.startswith(("order 1", "C(")))
        drawn = svg(rates(answer, right), alone=True)
        (IMAGES / f"{name}.svg").write_text(
            drawn.replace("<svg ", '<svg style="background: white" ', 1)
        )
    print("| n | Criterion | The poster | Fitted scales | Unit scales |\n|---|---|---|---|---|")
    for k, n in enumerate((15, 30, 50)):
        for criterion, printed in PRINTED.items():
            ours = (
                "/".join(map(str, answers[name]["results"][k]["counts"][criterion].values()))
                for name in ("poster", "unit-scales")
            )
            print(f"| {n} | `{criterion}` | {printed[k]} | {' | '.join(ours)} |")
