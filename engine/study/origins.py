"""What a stored number was measured from, and whether some files still hold that."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import xxhash

from engine.runtime.digests import digest_of, is_settled, stamp_of
from engine.runtime.outputs import note_inputs

_METHOD = "xxh3:"
_ENDS = 64 << 10  # bytes
_WHOLE_IN_VERSION_1 = 8 << 20


@dataclass(frozen=True)
class Origin:
    """Where one source was read from: the study's path, its files' names, and their digest.

    `stamp` lets untouched files be recognised without reading them. It is empty if they had only
    just been written, since another write might then have left it unchanged.
    """

    path: str
    files: list[str]
    digest: str
    stamp: str = ""

    def fits(self, files: Sequence[Path]) -> bool:
        """Whether these files hold what was read. Untouched ones are not read again."""
        note_inputs(*files)
        return self.stamp == stamp_of(files) or matches(self.digest, files)


def origin_of(path: str, files: Sequence[Path]) -> Origin:
    """The origin of a source that is about to be read."""
    stamp = stamp_of(files) if all(map(is_settled, files)) else ""
    names = [os.path.relpath(file, files[0].parent) for file in files]
    return Origin(path=path, files=names, digest=fingerprint(files), stamp=stamp)


def fingerprint(files: Iterable[Path]) -> str:
    """A digest of every byte of some files, and of nothing else about them."""
    return _METHOD + xxhash.xxh3_128_hexdigest(" ".join(map(digest_of, files)).encode())


def is_version_1(digest: str) -> bool:
    """Whether a digest is from a store of format version 1."""
    return not digest.startswith(_METHOD)


def matches(digest: str, files: Sequence[Path]) -> bool:
    """Whether a stored digest, of either version, is that of these files."""
    return digest == (_fingerprint_1(files) if is_version_1(digest) else fingerprint(files))


def ends_of(path: Path) -> bytes:
    """A file's first and last 64 kB, which tell most files apart without reading them."""
    with path.open("rb") as file:
        first = file.read(_ENDS)
        file.seek(max(path.stat().st_size - _ENDS, 0))
        return first + file.read()


def _fingerprint_1(files: Iterable[Path]) -> str:
    """Version 1 knew a large file by only its size, time of modification and ends."""
    digest = hashlib.sha256()
    for path in files:
        status = path.stat()
        digest.update(f"{status.st_size};".encode())
        if status.st_size > _WHOLE_IN_VERSION_1:
            digest.update(f"{status.st_mtime_ns};".encode() + ends_of(path))
        else:
            digest.update(path.read_bytes())
    return digest.hexdigest()
