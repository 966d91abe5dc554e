"""The options that every plot takes."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from simstudy.config.options import Listed
from simstudy.errors import StudyError, require_known

Names = Annotated[list[str], Listed]
Model = TypeVar("Model", bound=BaseModel)
Limits = tuple[float, float]


class Layout(BaseModel):
    """docs/figures.md describes each option. None leaves the choice to the plot."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    x: str | None = None
    colour: str = "method"
    panels: Names | None = None
    max_panels: Annotated[int, Field(ge=1, le=48)] | None = None
    methods: Names | None = None
    where: dict[str, object] = {}
    order: Names = []
    labels: dict[str, str] = {}
    x_label: str | None = None
    y_label: str | None = None
    log_x: bool | None = None
    log_y: bool | None = None
    limits: Limits | None = None
    share_y: bool = True
    width: Literal["single", "double"] | Annotated[float, Field(ge=2, le=20)] | None = None
    height: Annotated[float, Field(ge=1, le=30)] | None = None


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
