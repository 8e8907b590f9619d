"""The backup's file: a gzipped tar of plain files, and last a manifest that has each one's checksum."""

import gzip
import hashlib
import io
import json
import os
import re
import stat
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import IO

from pydantic import TypeAdapter

from clawbond import __version__, files
from clawbond.errors import DamagedFile, SetupError

FORMAT = 1
MANIFEST = "clawbond-backup.json"
_CHUNK = 2**20


@dataclass
class Manifest:
    made_at: str
    agent: str | None
    """The name of the agent's folder. None in a backup of memory alone."""
    workspace: str
    machine_settings: dict[str, str] = field(default_factory=dict)
    """The settings that name things on that machine. The archived settings are without them."""
    installed: list[str] = field(default_factory=list)
    """The commands that installed the jobs and plugins of that machine."""
    checksums: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT
    version: str = __version__


@dataclass(frozen=True)
class Member:
    info: tarfile.TarInfo
    checksum: str
    head: bytes
    """Its first bytes, where a database has its version."""


class Writer:
    def __init__(self, tar: tarfile.TarFile, manifest: Manifest) -> None:
        self._tar, self._checksums = tar, manifest.checksums

    def add(self, name: str, data: bytes, like: os.stat_result) -> None:
        self._add(name, io.BytesIO(data), like)

    def add_file(self, name: str, path: Path) -> None:
        """Add a file that nobody else writes to, without holding it in memory."""
        with path.open("rb") as file:
            self._add(name, file, path.stat())

    def _add(self, name: str, file: io.BytesIO | io.BufferedReader, like: os.stat_result) -> None:
        self._checksums[name] = hashlib.file_digest(file, "sha256").hexdigest()
        info = tarfile.TarInfo(name)
        info.size, info.mtime, info.mode = (
            file.seek(0, os.SEEK_END),
            like.st_mtime,
            stat.S_IMODE(like.st_mode),
        )
        file.seek(0)
        self._tar.addfile(info, file)


@contextmanager
def write(path: Path, manifest: Manifest) -> Iterator[Writer]:
    """Write a new private archive. It is read back before this returns."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, files.PRIVATE)) as file:
        with tarfile.open(fileobj=file, mode="w:gz", compresslevel=6, encoding="utf-8") as tar:
            yield Writer(tar, manifest)
            data = json.dumps(vars(manifest), indent=2).encode()
            info = tarfile.TarInfo(MANIFEST)
            info.size, info.mode = len(data), files.PRIVATE
            tar.addfile(info, io.BytesIO(data))
        file.flush()
        os.fsync(file.fileno())
    with read(path):
        pass


@dataclass(frozen=True)
class Archive:
    manifest: Manifest
    members: dict[str, Member]
    """By name, in the order in which they are quickest to read."""
    _tar: tarfile.TarFile

    def open(self, name: str) -> IO[bytes]:
        return _content(self._tar, self.members[name].info)


@contextmanager
def read(path: Path) -> Iterator[Archive]:
    """Open an archive, after reading all of it to see that it is whole and has only plain, relative files."""
    damaged = DamagedFile(f"{path} is damaged, cut short or not a clawbond backup. Copy it again.")
    with ExitStack() as stack:
        packed = stack.enter_context(gzip.open(path))
        try:
            tar = stack.enter_context(tarfile.open(fileobj=packed, mode="r:", encoding="utf-8"))
            found = [_member(tar, info) for info in tar]
            while packed.read(_CHUNK):  # gzip's own checksum comes at the very end.
                pass
            members = {member.info.name: member for member in found}
            listed = members.pop(MANIFEST)
            written = json.loads(_content(tar, listed.info).read(files.LARGEST_FILE))
            if written["format"] > FORMAT:
                raise SetupError(f"{path} was made by a newer clawbond. Upgrade clawbond.")
            manifest = TypeAdapter(Manifest).validate_python(written)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
            raise damaged from None
        for name, member in members.items():
            if not (member.info.isreg() and is_inside(name)):
                raise DamagedFile(
                    f"{path} holds a link or a path that leads outside: {name[:80]!r}. Use another backup."
                )
        checksums = {name: member.checksum for name, member in members.items()}
        if checksums != manifest.checksums or len(found) != len(members) + 1:
            raise damaged
        yield Archive(manifest, members, tar)


def is_inside(name: str) -> bool:
    """Tell whether the name stays in the folder that it is joined to, on Windows too."""
    parts = re.split(r"[/\\]", name)
    return not (PureWindowsPath(name).anchor or "\0" in name or any(not it.strip(". ") for it in parts))


def _member(tar: tarfile.TarFile, info: tarfile.TarInfo) -> Member:
    if not info.isreg():
        return Member(info, "", b"")
    content = _content(tar, info)
    digest = hashlib.sha256(head := content.read(100))
    while chunk := content.read(_CHUNK):
        digest.update(chunk)
    return Member(info, digest.hexdigest(), head)


def _content(tar: tarfile.TarFile, info: tarfile.TarInfo) -> IO[bytes]:
    if not info.isreg() or (content := tar.extractfile(info)) is None:
        raise tarfile.TarError(info.name)
    return content
