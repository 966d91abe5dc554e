"""`simstudy new DIR`: a small project that already runs."""

import argparse
import shlex
from pathlib import Path

from simstudy.errors import StudyError

TEMPLATE = Path(__file__).parents[1] / "template"
# The suffix keeps the template's Python files from being taken for modules of simstudy.
SUFFIX = ".template"


def command(arguments: argparse.Namespace) -> int:
    folder = Path(arguments.folder).expanduser()
    files = {
        folder / path.relative_to(TEMPLATE).with_suffix(""): path
        for path in sorted(TEMPLATE.rglob(f"*{SUFFIX}"))
    }
    for target in files:
        if target.exists():
            raise StudyError(f"{target} already exists; nothing was written")
    try:
        for target, source in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
    except OSError as error:
        raise StudyError(f"cannot write to {folder}: {error.strerror}") from None
    print(*(f"  {target}" for target in files), sep="\n")
    print(f"Next:\n  cd {shlex.quote(str(folder))}\n  simstudy run study=mean_intervals")
    return 0
