"""What all the screens share: the open study, its result and its run."""

from pathlib import Path

from biastui.present.sections import SECTIONS
from biastui.tui.helper import Helpers
from biastui.tui.jobs import Summary
from engine.study.journal import Entry
from engine.study.state import study_path

_SCREENS = "start", "run", "fields", "spectra", "bias", "theory", "cells", "halos", "checks"
SCREEN_KEYS = {name: str(key) for key, name in enumerate(_SCREENS, 1)}
"""The key of each screen, which it keeps whichever others the study has."""


class Workspace:
    """The application keeps this up to date, and each screen reads it.

    `browse` is the folder that the first screen lists. `entry` is the journal's latest for the
    study. `wanted` holds, for each kind of study, the views' choices that are not their defaults.
    """

    def __init__(self, helpers: Helpers, browse: Path) -> None:
        self.helpers, self.browse = helpers, browse
        self.study: Path | None = None
        self.summary = Summary()
        self.entry: Entry | None = None
        self.wanted: dict[str | None, dict[str, str]] = {}

    @property
    def screens(self) -> dict[str, str]:
        """The keys of the screens that apply to this kind of study."""
        return {
            name: key
            for name, key in SCREEN_KEYS.items()
            if name not in SECTIONS or SECTIONS[name].kind in (None, self.summary.kind)
        }

    @property
    def finished_study(self) -> Path | None:
        """The study, if it has a result to draw on."""
        return self.study if self.summary.result else None

    @property
    def name(self) -> str:
        """What to call the study in little space."""
        if self.study is None:
            return "biastui"
        whole = study_path(self.study)
        return whole.parent.name if whole.name == "study.toml" else whole.name

    @property
    def is_running(self) -> bool:
        """Whether the study has a job at work."""
        return self.entry is not None and self.entry.state == "running"
