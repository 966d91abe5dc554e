"""manifest.json: what a results folder holds and what made it. It is data, and never run."""

import json
import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from simstudy.config.options import Expectation, Published
from simstudy.errors import StudyError
from simstudy.store.files import Files
from simstudy.store.parts import holds_parts

FORMAT = 2
NAME = "manifest.json"
# A search keeps its stages in this folder, each a results folder of its own.
STAGES = "search-stages"
REMEDY = "the command that made the results writes it anew, and keeps them"
# What the fingerprints of format 1 are known as. They cannot be compared with later ones.
FORMAT_1_CODE = "format 1"

# Keys become file names, so nothing but a digest may pass for one.
Key = Annotated[str, Field(pattern=r"^[0-9a-f]{16}(-[0-9a-f]{16}(-\d+)?)?$")]


class _Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class StoredRow(_Record):
    """`replications` is the number that the summary uses, once they are all there.

    The two configs hold every parameter; `parameters` is their fingerprint, with level and seed.
    """

    cell: int
    scenario: str
    values: dict[str, bool | int | float | str]
    method: str
    alpha: float
    seed: int
    scenario_config: dict[str, Any]
    method_config: dict[str, Any]
    parameters: str
    design: Key
    arm: Key
    replications: int
    skipped: bool = False


class StoredArm(_Record):
    """`code` names the code that computed it, and then any that the user has vouched for.

    `limits` are the timeout and the memory under which its failures arose.
    """

    key: Key
    parameters: str
    design: Key
    code: list[str]
    limits: tuple[float | None, float] | None = None


class Lineage(_Record):
    """All that has been stored under one method's label, in this run or an earlier one.

    Of `arms` with the same parameters, a later one is meant to replace an earlier one.
    """

    arms: list[StoredArm] = []
    parameters: dict[str, list[str]] = {}
    code: dict[str, dict[str, str]] = {}


class Vouching(_Record):
    """The user's word that these changes leave a method's stored results as they would be now."""

    date: str
    method: str
    changes: list[str]


class Trial(_Record):
    """What one stage of a search measured at one point. `error` is its commonest failure.

    A point that could not be planned has no replications.
    """

    stage: str
    values: dict[str, bool | int | float | str]
    measure: str = ""
    value: float = math.nan
    se: float = math.nan
    reference: float = math.nan
    replications: int = 0
    failed: int = 0
    empty: int = 0
    error: str = ""


class Finding(_Record):
    """One method's search in one cell. `cell` has the values of the keys that are not searched."""

    cell: dict[str, bool | int | float | str]
    point: dict[str, bool | int | float | str]
    outcome: str
    limits: tuple[float, float] = (math.nan, math.nan)
    remarks: list[str] = []
    command: str
    trials: list[Trial]


class Question(_Record):
    """What a search was asked. `over` says in words where each key may move."""

    kind: Literal["worst", "solve"]
    over: dict[str, str] = {}
    budget: int
    measure: str | None = None
    direction: Literal["min", "max", "abs"] | None = None
    target: float | None = None
    parameter: str | None = None
    replications: int | None = None


class Search(_Record):
    """There is a finding for each row of the manifest."""

    question: Question
    log_keys: list[str]
    findings: list[Finding]


class Manifest(_Record):
    simstudy_format: int = FORMAT
    study: str | None
    command: str | None
    created: str
    versions: dict[str, str]
    git_commit: str | None
    config_fingerprint: str
    config: dict[str, Any]
    about: dict[str, dict[str, dict[str, str]]]
    expect: list[Expectation]
    published: list[Published]
    figures: list[dict[str, Any]]
    axes: list[str]
    rows: list[StoredRow]
    lineages: dict[str, Lineage]
    vouched: list[Vouching] = []
    search: Search | None = None

    def save(self, files: Files) -> None:
        files.write(NAME, self.model_dump_json(indent=1).encode(), durable=True)


def read_manifest(files: Files, where: object) -> Manifest:
    try:
        content = json.loads(files.read(NAME))
    except (FileNotFoundError, NotADirectoryError):
        if files.names(STAGES):
            raise StudyError(
                f"{where} holds an unfinished search; its command resumes it"
            ) from None
        if holds_parts(files):
            raise StudyError(f"{where} has lost its {NAME}; {REMEDY}") from None
        raise StudyError(f"{where} is not a simstudy results folder: it has no {NAME}") from None
    except ValueError:
        raise StudyError(f"{where}/{NAME} is damaged, or is not simstudy's; {REMEDY}") from None
    version = content.get("simstudy_format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise StudyError(
            f"{where} is not a simstudy results folder: its {NAME} is another program's"
        )
    if version > FORMAT:
        raise StudyError(
            f"{where} is in results format {version}, newer than {FORMAT}; upgrade simstudy"
        )
    try:
        return Manifest.model_validate(_from_format_1(content) if version == 1 else content)
    except (KeyError, TypeError, AttributeError):
        raise StudyError(f"{where}/{NAME} is damaged") from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise StudyError(f"{where}/{NAME} is damaged at '{place}'") from None


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has one fingerprint for each method, and parameters only for the rows it shows."""
    rows = {row["arm"]: row for row in content["rows"]}
    limits = content["config"]["timeout"], content["config"]["memory_gb"]
    for lineage in content["lineages"].values():
        lineage["code"] = {FORMAT_1_CODE: lineage["code"]}
        lineage["arms"] = [
            {"key": key, "code": [FORMAT_1_CODE], "limits": limits}
            | {name: rows[key][name] if key in rows else key for name in ("parameters", "design")}
            for key in lineage["arms"]
        ]
    return content
