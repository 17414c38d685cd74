"""Every screen as text. After a change that is meant, set BIASTUI_SNAPSHOTS=update and read the
diff."""

import os

import pytest

from tests.support import FIXTURES

TOURS = {
    None: ["1", "question_mark", "escape n", "escape 2"],
    "suite": ["5", "o", "right", "right", "3", "4", "right", "right", "2", "6", "right"],
    "survey": ["7", "right", "right", "right", "2"],
    "halos": ["8", "right", "right", "right", "2"],
}


@pytest.mark.parametrize("size", [(80, 24), (160, 48)], ids="{0[0]}x{0[1]}".format)
@pytest.mark.parametrize("study", TOURS)
def test_screens_are_as_pinned(opening, monkeypatch, study, size):
    monkeypatch.setenv("NO_COLOR", "1")  # so that the slices are drawn in shades
    screens = []

    @opening(study, size=size)
    async def _(user):
        for keys in TOURS[study]:
            await user.press(*keys.split())
            if study is None and keys == "1":
                await user.until("survey\\W*\n")
            screens.append(f"{f' {keys} ':=^{size[0]}}\n{user.screen}\n")

    pinned = FIXTURES / "screens" / "{}-{}x{}.txt".format(study or "start", *size)
    if os.environ.get("BIASTUI_SNAPSHOTS") == "update":
        pinned.write_text("".join(screens))
    assert "".join(screens).splitlines() == pinned.read_text().splitlines()
