"""manifest.json: what a results folder holds and what made it. It is data, and never run."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from simstudy.config.options import Expectation, Published
from simstudy.errors import StudyError
from simstudy.store.files import Files

FORMAT = 1
NAME = "manifest.json"

# Keys become file names, so nothing but a digest may pass for one.
Key = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]


class StoredRow(BaseModel):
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


class Lineage(BaseModel):
    """All that has been stored under one method's label, in this run or an earlier one."""

    arms: list[Key]
    parameters: dict[str, list[str]]
    code: dict[str, str]


class Manifest(BaseModel):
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

    def save(self, files: Files) -> None:
        files.write(NAME, json.dumps(self.model_dump(), indent=1).encode())


def read_manifest(files: Files, where: object) -> Manifest:
    try:
        content = json.loads(files.read(NAME))
    except (FileNotFoundError, NotADirectoryError):
        raise StudyError(f"{where} is not a simstudy results folder: it has no {NAME}") from None
    except ValueError:
        raise StudyError(f"{where}/{NAME} is damaged, or is not simstudy's") from None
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
        return Manifest.model_validate(content)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise StudyError(f"{where}/{NAME} is damaged at '{place}'") from None
