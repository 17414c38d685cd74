"""Odd arguments, names, locales and neighbours end in an answer or in one message."""

import os
import subprocess
import sys

import numpy as np
import pytest


def python(*words, **options):
    return subprocess.run(
        [sys.executable, *words], capture_output=True, encoding="utf-8", **options
    )


@pytest.mark.parametrize(
    ("words", "status"), [(["script.py"], 1), (["-m", "biastui", "theory", "bias"], 2)]
)
def test_a_users_engine_is_named_and_never_run(tmp_path, words, status):
    (tmp_path / "engine.py").write_text("open('was run', 'w')\n")
    (tmp_path / "script.py").write_text("import biastui\nbiastui.Cosmology()\n")
    done = python(*words, cwd=tmp_path)
    assert done.returncode == status
    assert "engine.py hides biastui's own package" in done.stderr.splitlines()[-1]
    assert not (tmp_path / "was run").exists()


def test_an_ascii_locale_gets_its_tables(suite):
    strict = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = python("-m", "biastui", "fit", suite, "--cutoff", "0.2", env=os.environ | strict)
    assert done.returncode == 0, done.stderr
    assert "b1R" in done.stdout
    assert "±" in done.stdout


def test_a_study_nested_too_deeply_is_refused(tmp_path, command):
    (study := tmp_path / "study.toml").write_text(f"cutoffs = {'[' * 1000}{']' * 1000}")
    assert "too deeply" in command.refusal("run", study)


def test_control_characters_do_not_reach_the_terminal(suite, tmp_path, command, rng):
    with (suite / "study.toml").open("a") as study:
        study.write('[suite.tracers]\n"red\\n\\u001b[2J" = "boxes/{id}/halos.txt"\n')
    assert "printable characters" in (message := command.refusal("run", suite))
    assert message.isprintable()
    table = tmp_path / "points\x1b[2J.txt"
    np.savetxt(table, rng.random((50, 4)), header="x y z \x1b]0;title\x07")
    for shown in (command("inspect", table), command("power", table)):
        assert "points" in shown.output
        assert all(map(str.isprintable, shown.output.split("\n")))
