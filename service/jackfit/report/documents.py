"""An answer in the form that was asked for."""

from typing import Literal

import orjson
from jinja2 import Environment, PackageLoader

from jackfit.report.parts import Json, Report
from jackfit.schemas import tabular

# A fragment is the report without its page, and a table by its name is CSV.
Form = Literal["json", "csv", "html", "fragment"] | tabular.TableName
TEMPLATES = Environment(
    loader=PackageLoader("jackfit.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters["shown"] = tabular.shown


def rendered(answer_json: bytes, figures_json: bytes, form: Form) -> bytes:
    if form == "json":
        return answer_json
    answer = orjson.loads(answer_json)
    if form != "html" and form != "fragment":
        return tabular.full_table(answer, None if form == "csv" else form).as_csv().encode()
    from jackfit.report.drawing import svg, swatch  # slow to import

    template = TEMPLATES.get_template("report.html" if form == "fragment" else "document.html")
    report = report_of(answer, orjson.loads(figures_json))
    return template.render(report=report, svg=svg, swatch=swatch).encode()


def report_of(answer: Json, figures: Json) -> Report:
    """Return the parts of the report on any kind of answer."""
    from jackfit.report import kept, many, selection, study  # slow to import

    if "trials" in answer:
        return study.report(answer, figures)
    if "by" in answer:
        return many.report(answer, figures)
    if "select_by" in answer:
        return selection.report(answer, figures)
    return kept.report(answer, figures)
