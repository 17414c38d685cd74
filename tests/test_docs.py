"""The manual's snippets run, and its links and lists are whole."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from biastui.cli import app_for
from engine.checks.verify import EVERY_CHECK
from engine.workflows.studies import load_study
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(), re.S)


def snippets(language, *pages):
    """Simulating mock surveys takes half a minute, so `make calibrate` runs that."""
    return [
        pytest.param(
            block,
            id=page.name,
            marks=[pytest.mark.slow] if "mocks" in block and language == "sh" else [],
        )
        for page in PAGES
        if not pages or page.name in pages
        for block in blocks_of(page, language)
    ]


@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippets_print_a_number(code, capsys):
    exec(code, {})
    assert re.match(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize("text", snippets("toml"))
def test_example_studies_are_valid(text, tmp_path):
    (tmp_path / "study.toml").write_text(text)
    assert set(tomllib.loads(text)) <= set(vars(load_study(tmp_path).settings))


@pytest.mark.parametrize("script", snippets("sh", "theory.md", "simulator.md", "tutorials.md"))
def test_commands_that_need_no_files_run(script, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in script.splitlines():
        program, *words = shlex.split(line)
        if program == "python":
            exec(words[1], {})
        else:
            result = command(*words)
            assert result.exit_code == 0, (line, result.stderr)


def commands_in(page):
    """The arguments of each command line in a page's blocks."""
    text = "".join(blocks_of(page, "sh|yaml"))
    lines = re.findall(r"^(?: +- )?biastui (-.*|[a-z]+ +[-\w/.]+.*)$", text, re.M)
    return [shlex.split(line.replace("$SLURM_ARRAY_TASK_ID", "1"), comments=True) for line in lines]


def test_commands_on_the_readers_own_files_are_understood():
    commands = [words for page in PAGES for words in commands_in(page)]
    assert len(commands) > 35
    for words in commands:
        parser = get_command(app_for())
        while hasattr(parser, "commands") and words[0] in parser.commands:
            parser = parser.commands[words.pop(0)]
        parser.make_context("biastui", words)


def test_the_ci_job_passes_on_a_sound_suite(command, suite, monkeypatch):
    monkeypatch.chdir(suite)
    Path("expected.json").write_text(command("run", "study.toml", "--json").stdout)
    _, *of_the_study = commands_in(ROOT / "docs/checks.md")
    assert [command(*words).exit_code for words in of_the_study] == [0, 0]
    assert "suite-growth" in Path("suite.xml").read_text()


def test_links_lead_somewhere_and_every_page_is_linked():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\(([^)#]+)", page.read_text())
    }
    assert linked == {*PAGES[1:], *(ROOT / "docs").glob("*.png")}


def test_every_check_is_documented():
    text = (ROOT / "docs/checks.md").read_text()
    assert [
        name for name in EVERY_CHECK.product | EVERY_CHECK.study if f"`{name}`" not in text
    ] == []
