"""The user's state directory: a folder for each study, and the list of recent ones."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from engine.runtime.atomic import draft_of

_MOST_RECENT = 20


def study_path(path: Path) -> Path:
    """The one name of a study, given its file or its directory, which need not exist yet."""
    path = path.expanduser().resolve()
    return path if path.is_file() or path.suffix == ".toml" else path / "study.toml"


def folder_of(study: Path) -> Path:
    """Where a study's journals and logs are."""
    name = hashlib.sha256(os.fsencode(study_path(study))).hexdigest()[:20]
    return platformdirs.user_state_path("biastui") / "runs" / name


def replace_json(path: Path, value: object) -> None:
    """Replace a file of the state directory in one step, if that is possible.

    A failure is ignored, because no job needs these files and a home may be read-only or full.
    """
    with suppress(OSError), draft_of(path) as draft:
        draft.write_text(json.dumps(value))
        draft.replace(path)


def _recent_list() -> Path:
    return platformdirs.user_state_path("biastui") / "recent.json"


def _is_demo(study: Path) -> bool:
    """Whether this is the study that a demo will write once it has finished simulating."""
    return study.name == "study.toml" and study.with_name("simulation.json").exists()


def recent_studies() -> list[Path]:
    """The studies that were last run or opened and still exist, latest first."""
    try:
        names = json.loads(_recent_list().read_bytes())
        return [path for path in map(Path, names) if path.is_file() or _is_demo(path)]
    except (OSError, ValueError, TypeError):
        return []


def remember(study: Path) -> None:
    """Put a study first among the recent ones."""
    names = [*dict.fromkeys(map(str, [study_path(study), *recent_studies()]))][:_MOST_RECENT]
    replace_json(_recent_list(), names)
