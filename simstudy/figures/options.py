"""The options that every plot takes."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simstudy.config.options import Listed
from simstudy.errors import StudyError, require_known
from simstudy.figures.words import Label, format_value

Names = Annotated[list[str], Listed]
Model = TypeVar("Model", bound=BaseModel)
Limits = tuple[float, float]
RESULTS = """\
results : Results
    From `run`, `load` or `from_table`.
ax : Axes or list of Axes, optional
    One for each panel, to draw into your own figure in your own style.
"""
LAYOUT = """\
**layout
    The options that all plots share, which are listed under Other Parameters.

Returns
-------
matplotlib.figure.Figure
    `save` writes it to a file.

Other Parameters
----------------
x, colour, panels : str
    The keys that go on the horizontal axis, take the colours and make the panels (a list).
methods : list of str
    The methods to show.
where : dict
    The cells or parameters to show, as in ``{"n": [100, 400]}``.
labels : dict
    New words for methods, keys, values and measures. `Math` marks mathematics.
x_label, y_label : str or Math
    The labels of the axes.
log_x, log_y, share_y : bool
    Whether an axis is logarithmic, and whether the panels share the range of the values.
limits : (float, float)
    The range of the values.
width, height : float
    In inches. The width may also be "single" or "double", for a journal's columns.
max_panels : int
    How many panels to draw at most.
order : list of str
    Methods in the order in which they take colours.
notes : bool
    Whether notes on failures and omissions stand under the figure. `caption` has them anyway."""


class Layout(BaseModel):
    """LAYOUT describes each option. None leaves the choice to the plot."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    x: str | None = None
    colour: str = "method"
    panels: Names | None = None
    max_panels: Annotated[int, Field(ge=1, le=48)] | None = None
    methods: Names | None = None
    where: dict[str, object] = {}
    order: Names = []
    labels: dict[Annotated[str, BeforeValidator(format_value)], Label] = {}
    x_label: Label | None = None
    y_label: Label | None = None
    log_x: bool | None = None
    log_y: bool | None = None
    limits: Limits | None = None
    share_y: bool | None = None
    notes: bool = True
    width: Literal["single", "double"] | Annotated[float, Field(ge=2, le=20)] | None = None
    height: Annotated[float, Field(ge=1, le=30)] | None = None


def add_shared_options(docstring: str) -> str:
    """A plot's docstring, with the parameters and the result that all plots have."""
    heading = "\n\nParameters\n----------\n"
    text, *rest = re.split(r"(?=\n\n(?:Notes|References|Examples)\n)", inspect.cleandoc(docstring))
    summary, _, own = text.partition(heading)
    return "".join([summary, heading, RESULTS, own and f"{own}\n", LAYOUT, *rest])


def strip_types(signature: inspect.Signature) -> inspect.Signature:
    """For `help()`, where the types and their validators would bury the names and defaults."""
    parameters = signature.parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def listed(names: str | Iterable[str] | None) -> list[str]:
    """One name may stand for a list of one."""
    return [names] if isinstance(names, str) else list(names or [])


def read_layout(options: Mapping[str, object]) -> Layout:
    layout = validate(Layout, options)
    if layout.limits and layout.limits[0] >= layout.limits[1]:
        raise StudyError(f"limits={list(layout.limits)} should be in increasing order")
    return layout


def validate(model: type[Model], options: Mapping[str, object]) -> Model:
    require_known("option", *options, among=model.model_fields)
    try:
        return model.model_validate(options)
    except ValidationError as error:
        problem = error.errors()[0]
        key = problem["loc"][0]
        if key not in options:
            raise StudyError(f"the option '{key}' is missing") from None
        raise StudyError(f"{key}={options[str(key)]!r}: {problem['msg'].lower()}") from None
