"""The options of a run, and what a study file says about its results."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simstudy.config.tree import leaves
from simstudy.config.validation import explain, spell
from simstudy.errors import StudyError, unknown


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _zipped(value: Any) -> Any:
    flat = isinstance(value, list | tuple) and value and isinstance(value[0], str)
    return [value] if flat else value


def _check_shard(text: str) -> str:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not (found and 1 <= int(found[1]) <= int(found[2])):
        raise ValueError("should be I/N, with I from 1 to N")
    return f"{int(found[1])}/{int(found[2])}"


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Listed = BeforeValidator(_listed)
Where = Annotated[dict[str, Any], AfterValidator(lambda where: dict(leaves(where)))]
Seed = Annotated[int, Field(ge=0)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Runner(_Section):
    kind: Literal["local", "dask"] = "local"
    address: str | None = None


class Expectation(_Section):
    """A violation that the study means to show, in the cells that match `where`."""

    method: str
    where: Where = {}
    of: Annotated[list[Literal["guarantee", "pivots"]], Listed] = ["guarantee"]
    optional: bool = False


class Published(_Section):
    """Somebody else's number for one row of the summary."""

    method: str
    measure: str = "coverage"
    value: float
    se: float | None = None
    where: Where = {}
    source: str


class Options(_Section):
    replications: Annotated[Whole, Field(ge=1, le=10**10)] = 1000
    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    workers: Annotated[Whole, Field(ge=1, le=max(256, os.cpu_count() or 1))] | None = None
    runner: Runner = Runner.model_construct()
    timeout: Annotated[float, Field(gt=0)] | None = None
    memory_gb: Annotated[float, Field(ge=1, le=10**6)] = 8
    share: bool = True
    output: Path | None = None
    recompute: Annotated[list[str], Listed] = []
    vouch: Annotated[list[str], Listed] = []
    independent_cells: bool = False
    shard: Annotated[str, AfterValidator(_check_shard)] | None = None
    report: bool = True
    dry_run: bool = False
    zip: Annotated[list[list[str]], BeforeValidator(_zipped)] = []
    exclude: Annotated[list[Where], Listed] = []
    about: str = ""
    expect: Annotated[list[Expectation], Listed] = []
    published: Annotated[list[Published], Listed] = []
    figures: list[dict[str, Any]] = []

    def recomputes(self, label: str) -> bool:
        return label in self.recompute or "all" in self.recompute

    def vouches_for(self, label: str) -> bool:
        return label in self.vouch or "all" in self.vouch

    def share_of(self, design: int) -> range:
        """The replications that this shard computes of the design with this number."""
        shard, shards = map(int, (self.shard or "1/1").split("/"))
        # Turning with the design keeps shards equal when there are few replications.
        turn = (shard - 1 + design) % shards
        return range(self.replications * turn // shards, self.replications * (turn + 1) // shards)


SECTIONS: dict[str, type[_Section]] = {
    "runner": Runner,
    "expect": Expectation,
    "published": Published,
}


def read_options(values: dict[str, Any]) -> Options:
    try:
        options = Options(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            section, name = str(problem["loc"][0]), problem["loc"][-1]
            raise unknown(f"key of {section}", name, SECTIONS[section].model_fields) from None
        if problem["type"] == "missing":
            raise StudyError(f"{key} is missing") from None
        first = ValidationError.from_exception_data("", [problem])  # type: ignore[list-item]
        raise explain(first, f"{key}={spell(problem['input'])}", problem["input"]) from None
    if options.runner.address and options.runner.kind != "dask":
        raise StudyError("runner.address needs runner=dask")
    if options.shard and options.precision:
        raise StudyError(
            "precision needs all replications in one place, so it cannot go with shard"
        )
    return options
