"""Digests of whole files, which are read again only if they may have changed."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import platformdirs
import xxhash

from engine.runtime.parallel import spread

_TICK = 2.0  # seconds; the coarsest clock that file systems keep times by
_WORTH_KEEPING = 1 << 20  # bytes; a smaller file is read as quickly as a note of its digest
_BLOCK = 1 << 26  # bytes that one thread digests; every stored digest depends on it
_READ = 1 << 18


def stamp_of(files: Iterable[Path]) -> str:
    """A digest of the files' inodes, sizes, and times of modification and of change.

    No program can write to a file and keep the last of those, so an equal stamp shows that settled
    files are untouched. A different one shows nothing: a copy has its own.
    """
    states = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files)]
    return xxhash.xxh3_128_hexdigest(repr(states).encode())


def is_settled(path: Path) -> bool:
    """Whether a file last changed so long ago that another change would alter its stamp."""
    return time.time() - path.stat().st_ctime >= _TICK


def digest_of(path: Path) -> str:
    """A 128-bit XXH3 digest of all a file's bytes. A large file's is kept in the user's cache."""
    if path.stat().st_size < _WORTH_KEEPING or not is_settled(path):
        return _read_digest(path)
    return _kept_digest(path.resolve(), stamp_of([path]))


def _read_digest(path: Path) -> str:
    starts = range(0, path.stat().st_size, _BLOCK)
    return xxhash.xxh3_128_hexdigest(b"".join(spread(partial(_block_digest, path), starts)))


def _block_digest(path: Path, start: int) -> bytes:
    digest, left = xxhash.xxh3_128(), _BLOCK
    with path.open("rb") as file:
        file.seek(start)
        while data := file.read(min(left, _READ)):
            digest.update(data)
            left -= len(data)
    return digest.digest()


@lru_cache(maxsize=1 << 16)
def _kept_digest(path: Path, stamp: str) -> str:
    name = xxhash.xxh3_128_hexdigest(os.fsencode(path))
    note = platformdirs.user_cache_path("biastui") / "digests" / name
    with suppress(OSError, ValueError):
        digest, seal = note.read_text().split()
        if seal == _seal(digest, stamp):
            return digest
    digest = _read_digest(path)
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{digest} {_seal(digest, stamp)}")
    return digest


def _seal(digest: str, stamp: str) -> str:
    """What shows that a note is whole, and is of the file as it now stands."""
    return xxhash.xxh3_64_hexdigest((digest + stamp).encode())
