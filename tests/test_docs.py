"""The manual's snippets run, and its links and lists are whole."""

import re
import shlex
import tomllib

import pytest

from engine.checks.verify import PRODUCT_CHECKS, STUDY_CHECKS
from engine.study.file import load_study
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(language, *pages):
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        if not pages or page.name in pages
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippets_print_a_number(code, capsys):
    exec(code, {})
    assert re.match(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize("text", snippets("toml"))
def test_example_studies_are_valid(text, tmp_path):
    (tmp_path / "study.toml").write_text(text)
    assert set(tomllib.loads(text)) <= load_study(tmp_path).settings.model_fields_set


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


def test_links_lead_somewhere_and_every_page_is_linked():
    linked = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"\]\(([^)#]+)", page.read_text())
    }
    assert linked == {*PAGES[1:], *(ROOT / "docs").glob("*.png")}


def test_every_check_is_documented():
    text = (ROOT / "docs/checks.md").read_text()
    assert [name for name in PRODUCT_CHECKS | STUDY_CHECKS if f"`{name}`" not in text] == []
