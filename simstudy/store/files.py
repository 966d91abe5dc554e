"""Named files, in a folder or in memory."""

import shutil
from pathlib import Path
from typing import Protocol

from simstudy.errors import StudyError

UNFINISHED = ".unfinished"


class Files(Protocol):
    def write(self, name: str, content: bytes) -> None: ...

    def read(self, name: str) -> bytes: ...

    def names(self, folder: str) -> list[str]: ...

    def remove(self, name: str) -> None: ...


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, content: bytes) -> None:
        """Under another name first, so that a reader sees the whole file or none."""
        path = self.path / name
        unfinished = path.with_name(path.name + UNFINISHED)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Someone else's folder may hold a link of this name.
            unfinished.unlink(missing_ok=True)
            unfinished.write_bytes(content)
            unfinished.replace(path)
        except OSError as error:
            if unfinished.is_file():
                unfinished.unlink()
            raise StudyError(
                f"cannot write {path}: {error.strerror}. What was stored is intact; "
                "the same command resumes"
            ) from None

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def names(self, folder: str) -> list[str]:
        return [path.name for path in (self.path / folder).glob("*") if path.suffix != UNFINISHED]

    def remove(self, name: str) -> None:
        path = self.path / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


class Memory:
    def __init__(self) -> None:
        self.folders: dict[str, dict[str, bytes]] = {}

    def write(self, name: str, content: bytes) -> None:
        folder, _, file = name.rpartition("/")
        self.folders.setdefault(folder, {})[file] = content

    def read(self, name: str) -> bytes:
        folder, _, file = name.rpartition("/")
        if file not in self.names(folder):
            raise FileNotFoundError(name)
        return self.folders[folder][file]

    def names(self, folder: str) -> list[str]:
        return list(self.folders.get(folder, ()))

    def remove(self, name: str) -> None:
        folder, _, file = name.rpartition("/")
        self.folders.pop(name, None)
        self.folders.get(folder, {}).pop(file, None)
