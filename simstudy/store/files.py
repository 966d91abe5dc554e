"""Named files, in a folder or in memory."""

import contextlib
import io
import os
import shutil
from pathlib import Path
from typing import BinaryIO, Protocol

from simstudy.errors import StudyError

UNFINISHED = ".unfinished"


class Files(Protocol):
    def write(self, name: str, content: bytes, *, durable: bool = False) -> None: ...

    def open(self, name: str) -> BinaryIO: ...

    def read(self, name: str) -> bytes: ...

    def names(self, folder: str) -> list[str]: ...

    def remove(self, name: str) -> None: ...


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, content: bytes, *, durable: bool = False) -> None:
        """Under another name first, so that a reader sees the whole file or none.

        A `durable` file is on the disk when this returns, so it outlasts a power cut.
        """
        path = self.path / name
        unfinished = path.with_name(path.name + UNFINISHED)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # Someone else's folder may hold a link of this name.
            unfinished.unlink(missing_ok=True)
            with unfinished.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            unfinished.replace(path)
            if durable:
                _sync_folder(path.parent)
        except OSError as error:
            if unfinished.is_file():
                unfinished.unlink()
            raise StudyError(
                f"cannot write {path}: {error.strerror}. What was stored is intact; "
                "the same command resumes"
            ) from None

    def open(self, name: str) -> BinaryIO:
        return (self.path / name).open("rb")

    def read(self, name: str) -> bytes:
        return (self.path / name).read_bytes()

    def names(self, folder: str) -> list[str]:
        """Of all that lies below `folder`, from there."""
        top = self.path / folder
        return [path.relative_to(top).as_posix() for path in top.rglob("*")]

    def remove(self, name: str) -> None:
        path = self.path / name
        try:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise StudyError(f"cannot remove {path}: {error.strerror}") from None


def _sync_folder(path: Path) -> None:
    # Windows and some network file systems cannot do this.
    with contextlib.suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Memory:
    def __init__(self) -> None:
        self.folders: dict[str, dict[str, bytes]] = {}

    def write(self, name: str, content: bytes, *, durable: bool = False) -> None:
        folder, _, file = name.rpartition("/")
        self.folders.setdefault(folder, {})[file] = content

    def open(self, name: str) -> BinaryIO:
        return io.BytesIO(self.read(name))

    def read(self, name: str) -> bytes:
        folder, _, file = name.rpartition("/")
        if file not in self.folders.get(folder, ()):
            raise FileNotFoundError(name)
        return self.folders[folder][file]

    def names(self, folder: str) -> list[str]:
        return list(self.folders.get(folder, ()))

    def remove(self, name: str) -> None:
        folder, _, file = name.rpartition("/")
        self.folders.pop(name, None)
        self.folders.get(folder, {}).pop(file, None)
