"""An answer in the form that was asked for."""

from typing import Literal

import orjson
from jinja2 import Environment, PackageLoader

from jackfit.schemas import tabular

# A fragment is the report without its page, and a table by its name is CSV.
Form = Literal["json", "csv", "html", "fragment"] | tabular.TableName
TEMPLATES = Environment(
    loader=PackageLoader("jackfit.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters["figure"] = lambda value: "–" if value is None else f"{value:.5g}"
TEMPLATES.filters["shown"] = tabular.shown


def rendered(answer_json: bytes, figures_json: bytes, form: Form) -> bytes:
    if form == "json":
        return answer_json
    answer = orjson.loads(answer_json)
    if form != "html" and form != "fragment":
        return tabular.full_table(answer, None if form == "csv" else form).as_csv().encode()
    from jackfit.report import plots  # slow to import

    drawn = (
        plots.study_plots(answer)
        if "trials" in answer
        else plots.selection_plots(answer, orjson.loads(figures_json))
        if "select_by" in answer
        else ()
    )
    template = TEMPLATES.get_template("report.html" if form == "fragment" else "document.html")
    return template.render(
        answer=answer,
        verdict=tabular.verdict(answer),
        remarks=tabular.remarks(answer),
        table=tabular.brief_table(answer),
        predictions=tabular.predictions_table(answer),
        plots=list(drawn),
    ).encode()
