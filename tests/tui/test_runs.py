"""Starting from files, and runs that outlive the interface."""

import os
import shutil
import signal

import psutil

from engine.study.journal import latest_entry


def test_a_file_is_inspected_and_a_study_opened_from_the_browser(
    opening, simulated, desk, tmp_path
):
    (folder := tmp_path / "files").mkdir()
    shutil.copy(simulated / "boxes/0/halos.txt", folder)
    (folder / "study.toml").write_text((desk / "halos/study.toml").read_text())
    count = sum(line[0] != "#" for line in (folder / "halos.txt").read_text().splitlines())

    @opening(folder / "halos.txt")
    async def _(user):
        await user.until("halos.txt")
        await user.press("down", "up")
        await user.until(rf"\b{count:,}\b|\b{count}\b")
        assert "$ biastui inspect" in user.screen
        assert "r runs the study" in await user.press("down", "enter")
        assert "Recent studies" in await user.press("1")


def test_the_form_writes_a_study_whose_run_is_cancelled_killed_and_resumed(
    opening, simulated, stored, tmp_path
):
    study = tmp_path / "study.toml"

    @opening(None)
    async def _(user):
        await user.press("n")
        form = user.app.screen
        form.query_one("#path").value = str(tmp_path / "nowhere")
        assert "nowhere: " in await user.press("enter")
        form.query_one("#path").value = ""
        for key, name in (("matter", "snapshot"), ("halos", "halos.txt")):
            (found, *_) = sorted(simulated.glob(f"boxes/0/{name}*"))
            form.query_one(f"#{key}").value = f"{simulated}/boxes/{{id}}/{found.name}"
        form.query_one("#out").value = str(study)
        assert "r runs the study" in await user.press("enter")
        await user.press("r")
        await user.until("process")
        await user.press("x")
        await user.until("Cancelled")
        await user.press("r")
        await user.until("Running.*process")
        os.kill(latest_entry(study).pid, signal.SIGKILL)
        await user.until("Killed")
        await user.press("r")
        await user.until("Running.*process")
        job = psutil.Process(latest_entry(study).pid)
        job.suspend()  # so that it is still at work when the interface is opened again
        assert os.getsid(job.pid) != os.getsid(0)
        assert "goes on" in user.app.farewell

    @opening(study)
    async def _(user):
        try:
            await user.until(f"Running.*process {latest_entry(study).pid}")
        finally:
            os.kill(latest_entry(study).pid, signal.SIGCONT)
        await user.until(r"Finished(.|\n)*8/8(.|\n)*b1R")
        user.assert_shows(stored(tmp_path)["fits"][1]["parameters"]["b1R"])


def test_a_run_that_is_refused_says_why(opening):
    @opening("survey")
    async def _(user):
        await user.press("r")
        await user.until(r"Failed(.|\n)*catalogue.fits")
