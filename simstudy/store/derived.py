"""The report's files, listed so that they can be replaced without touching the user's own."""

import contextlib
import json
import re
from collections.abc import Mapping

from simstudy.store.files import Folder

LISTING = ".report-files.json"
# The listing may come from someone else, and must not name anything else for deletion.
REPORT_FILE = re.compile(r"report\.html|(figures|tables)/\w[\w.-]*")


def replace_report(folder: Folder, contents: Mapping[str, bytes]) -> None:
    """Write `contents` by name, and delete what only an earlier report had."""
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        for name in filter(REPORT_FILE.fullmatch, json.loads(folder.read(LISTING))):
            if not (folder.path / name.partition("/")[0]).is_symlink():
                (folder.path / name).unlink(missing_ok=True)
    folder.write(LISTING, json.dumps(list(contents)).encode())
    for name, content in contents.items():
        folder.write(name, content)
