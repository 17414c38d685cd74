"""Every declared key reaches the study file, the commands and the API.

The tests are made from the declarations, so a new key is covered as soon as it is declared.
"""

import json
from dataclasses import fields
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
import typer

import biastui
from biastui.cli import app_for
from biastui.cli.declared import options_of
from engine.cosmology.parameters import Cosmology
from engine.formats import detect
from engine.formats.keys import EVERY_KEY, SourceKeys, keys_describing
from engine.formats.meshes import mesh
from engine.formats.source import Source
from engine.renormalisation.options import FitOptions
from engine.workflows.halos.schema import HaloSettings, ModelKeys
from engine.workflows.studies import load_study
from engine.workflows.suite.inputs import measured_settings
from engine.workflows.suite.schema import SuiteSettings
from engine.workflows.survey.schema import CountSettings, MatterTable, SurveySettings, SurveyTable

OPTIONS = options_of(SourceKeys)
BY_TYPE = {bool: ("true", True), int: ("3", 3), float: ("0.5", 0.5), list[int]: ("3", [3])}

# Each command that reads files: its arguments, and the role of the first file that it opens.
READERS = {
    "inspect": ("FILE", "file"),
    "init": ("FILE --box 100", "catalogue"),
    "power": ("FILE", "file"),
    "cells count": ("FILE --box 100 --radius 8", "catalogue"),
    "cells bias": ("FILE --box 100 --radius 8", "catalogue"),
    "halos measure": ("FILE FILE", "matter"),
    "halos populate": ("FILE --out out.npy --box 100", "grid"),
}


def choices_in(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(word for each in get_args(annotation) for word in choices_in(each))


def example(name):
    """A value of a source's key that is not its default: as it is typed, and as it is held."""
    (declared,) = (each for each in fields(SourceKeys) if each.name == name)
    text = (choices_in(declared.type) or ("abc",))[-1]
    parse = OPTIONS[name].parse or str
    return BY_TYPE.get(OPTIONS[name].typed, (text, parse(text)))


class ReachedError(Exception):
    """A reader was called. The argument is its hints."""


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A table of points, which no reader gets beyond being asked to open."""

    def reader(path, hints, **_):
        raise ReachedError(hints)

    monkeypatch.setattr(detect, "_open", reader)
    monkeypatch.setattr(mesh, "open_cube", reader)
    monkeypatch.chdir(tmp_path)
    np.save(path := tmp_path / "points.npy", np.ones((4, 3)))
    return path


def reaching(function, *arguments, **keys):
    """What the first reader is told when a function is called."""
    with pytest.raises(ReachedError) as reached:
        function(*arguments, **keys)
    return vars(reached.value.args[0])


def options_named(name):
    command = typer.main.get_command(app_for())
    for word in name.split():
        command = command.commands[word]
    return {each for option in command.params for each in option.opts}


def is_taken(reader, name, *, plain):
    """Whether a reader's first file takes a key. A grid's `holds` has words of its own."""
    if reader == "halos populate":
        return name in keys_describing("mesh") and name != "holds"
    if reader == "halos measure" and plain:
        return name in keys_describing("mesh") or name not in keys_describing("halos")
    return True


@pytest.mark.parametrize("name", EVERY_KEY)
def test_a_source_key_of_a_study_is_stored_and_reaches_the_reader(file, name):
    _, value = example(name)
    study = file.with_name("study.toml")
    study.write_text(f'[suite]\nmatter = {{ path = "{file.name}", {name} = {json.dumps(value)} }}')
    assert measured_settings(load_study(study))["sources"] == [["matter", {name: value}]]
    assert reaching(biastui.measure_study, study)[name] == value


@pytest.mark.parametrize("name", EVERY_KEY)
def test_a_source_key_of_the_api_reaches_the_reader(file, name):
    _, value = example(name)
    for function in (biastui.read, biastui.inspect, biastui.init):
        assert reaching(function, file, box=100, **{name: value})[name] == value
    if is_taken("halos populate", name, plain=True):
        assert reaching(biastui.populate_halos, file, box=100, **{name: value})[name] == value


@pytest.mark.parametrize("reader", READERS)
def test_each_source_key_of_a_command_reaches_the_reader(file, command, reader):
    assert {key.option for key in OPTIONS.values()} <= options_named(reader)
    arguments, role = READERS[reader]
    words = f"{reader} {arguments}".replace("FILE", file.name).split()
    for name, key in OPTIONS.items():
        text, value = example(name)
        if is_taken(reader, name, plain=True):
            option = [key.option] if key.typed is bool else [key.option, text]
            assert reaching(command, *words, *option)[name] == value, name
        if is_taken(reader, name, plain=False):
            assert reaching(command, *words, "--key", f"{role}.{name}={text}")[name] == value, name


@pytest.mark.parametrize("name", keys_describing("mesh"))
def test_init_writes_a_key_for_the_file_that_it_describes(file, monkeypatch, name):
    stop = detect._open

    def mesh_once(path, hints, **_):
        """`init` first asks what the file is, and then opens it as the study that it wrote says."""
        monkeypatch.setattr(detect, "_open", stop)
        return Source(format="a mesh", kind="mesh", files=(path,), load=None)

    monkeypatch.setattr(detect, "_open", mesh_once)
    _, value = example(name)
    assert reaching(biastui.init, matter=file, **{name: value})[name] == value


@pytest.mark.parametrize(
    ("reader", "tables"),
    [
        ("run", [SuiteSettings, FitOptions, Cosmology]),
        ("cells count", [CountSettings, SurveyTable]),
        ("cells bias", [SurveySettings, SurveyTable, MatterTable, Cosmology]),
        ("halos measure", [HaloSettings, Cosmology]),
        ("halos predict", [ModelKeys, Cosmology]),
    ],
)
def test_a_command_offers_the_keys_of_its_tables(reader, tables):
    keys = (key for table in tables for key in options_of(table, but=["power"]).values())
    assert {key.option.partition("/")[0] for key in keys} <= options_named(reader)


def test_every_parameter_of_a_cosmology_is_a_key_of_a_study(tmp_path):
    planck = vars(Cosmology())
    assert set(options_of(Cosmology)) == set(planck)
    lines = [f"{name} = {value}" for name, value in planck.items()]
    (tmp_path / "study.toml").write_text("\n".join(['suite.matter = "m"', "[cosmology]", *lines]))
    assert load_study(tmp_path).settings.cosmology.stated == planck
