"""The left side of a formula: a column, a transform of one, or R's Surv() and cbind()."""

from dataclasses import dataclass

from jackfit.core.formula.syntax import Call, Chain, Name, Node, Text, parse_sides, show
from jackfit.errors import InvalidInput, quoted

TRANSFORMS = ("log", "log1p", "sqrt")
_SURV_ARGUMENTS = {1: ("time",), 2: ("time", "event"), 3: ("time", "time2", "event")}
_SURV_FORMS = (
    "Write Surv(time, event), Surv(entry, exit, event), Surv(time, event, type = 'left') or"
    " Surv(lower, upper, type = 'interval2'). The times must be columns."
)


@dataclass(frozen=True)
class Survival:
    """This records how Surv() says that the response was observed."""

    event: Node | None = None
    side: str = "right"
    entry: str | None = None  # the column of late entries, which truncate
    interval: tuple[str, str] | None = None  # the columns of its ends, in place of a response


@dataclass(frozen=True)
class Sides:
    """This is a formula, read as far as it can be before the data are known."""

    response: str | None
    transform: str | None
    right: Node
    survival: Survival | None = None
    trials: Node | None = None  # of cbind(): the successes plus the failures


def read_sides(text: str) -> Sides:
    """Return the response, how it was observed, and the right side of a formula."""
    left, right = parse_sides(text)
    match left:
        case None:
            return Sides(None, None, right)
        case Name(name):
            return Sides(name, None, right)
        case Call(function, (Name(name),), ()) if function in TRANSFORMS:
            return Sides(name, function, right)
        case Call("cbind", (Name(name), failures), ()):
            return Sides(name, None, right, trials=Chain(Name(name), (("+", failures),)))
        case Call("Surv" | "survival.Surv"):
            response, survival = _survival(left)
            return Sides(response, None, right, survival)
    raise InvalidInput(
        f"The left side {quoted(show(left))} must be a column, its log, log1p or sqrt,"
        " Surv(time, event) or cbind(successes, failures)."
    )


def _survival(call: Call) -> tuple[str | None, Survival]:
    """Return the response's column, if there is one, and the rest of a call to Surv()."""
    given = dict(call.keywords)
    kind = given.pop("type", None)
    places = _SURV_ARGUMENTS.get(len(call.arguments) + len(given), ())
    if "time2" in given and len(places) == 2:
        given["event"] = given.pop("time2")  # R reads a second argument by the type alone
    given.update(zip([key for key in places if key not in given], call.arguments, strict=False))
    match [given.get(key) for key in places], kind:
        case [Name(time)], None | Text("right"):
            return time, Survival()
        case [Name(lower), Name(upper)], Text("interval2"):
            return None, Survival(interval=(lower, upper))
        case [Name(time), event], None | Text("right" | "left") if event:
            return time, Survival(event, "left" if kind == Text("left") else "right")
        case [Name(entry), Name(time), event], None | Text("counting") if event:
            return time, Survival(event, entry=entry)
    raise InvalidInput(_SURV_FORMS)
