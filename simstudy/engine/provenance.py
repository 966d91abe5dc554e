"""The manifest of a planned run."""

import datetime
import functools
import importlib.metadata
import platform
import subprocess

from simstudy.config.display import as_config
from simstudy.config.options import Options
from simstudy.config.plan import Plan
from simstudy.engine.identity.source import digest
from simstudy.engine.resume import Resumption
from simstudy.store.manifest import Manifest, StoredRow, Vouching

PACKAGES = ("simstudy", "numpy", "scipy", "numba", "scikit-learn", "pandas", "pyarrow", "joblib")
_version_of = functools.cache(importlib.metadata.version)


def new_manifest(
    plan: Plan, options: Options, resumed: Resumption, command: str | None
) -> Manifest:
    versions = {name: _version_of(name) for name in PACKAGES}
    rows = [
        StoredRow(
            cell=row.cell,
            scenario=row.arm.design.scenario.name,
            values=row.values,
            method=row.arm.method.name,
            alpha=row.arm.alpha,
            seed=row.arm.design.seed,
            scenario_config=as_config(row.arm.design.scenario),
            method_config=as_config(row.arm.method),
            parameters=resumed.stored[row.arm].parameters,
            design=resumed.stored[row.arm].design,
            arm=resumed.stored[row.arm].key,
            replications=options.replications,
        )
        for row in plan.rows
    ]
    return Manifest(
        study=plan.config["study"],
        command=command,
        created=_now(),
        versions={"python": platform.python_version(), **versions},
        git_commit=_git_commit(),
        config_fingerprint=digest(" ".join(row.parameters for row in rows).encode()),
        config=plan.config,
        about=plan.about,
        expect=options.expect,
        published=options.published,
        figures=options.figures,
        axes=plan.axes,
        rows=rows,
        lineages=resumed.lineages,
    )


def record_vouching(changes: dict[str, list[str]]) -> list[Vouching]:
    return [Vouching(date=_now(), method=label, changes=own) for label, own in changes.items()]


def _now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def _git_commit() -> str | None:
    """Of the working directory, which holds the user's study."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
