"""A command advises only the options that it has, and that reach the file in question."""

import ast
import re
import tomllib
from pathlib import Path

import numpy as np
import typer

import biastui
from biastui.cli import app_for
from biastui.cli.advice import fitted


def options_of(name):
    command = typer.main.get_command(app_for())
    for word in name.split():
        command = command.commands[word]
    return frozenset(each for option in command.params for each in option.opts)


def test_no_message_of_the_engine_names_an_option_that_the_command_lacks():
    sources = (Path(biastui.__file__).parents[1] / "engine").rglob("*.py")
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_bytes())))
    texts = [each.value for each in nodes if isinstance(getattr(each, "value", None), str)]
    advice = [text for text in texts if " " in text and re.search(r"--[a-z]", text)]
    assert len(advice) > 30
    for name in ("run", "init", "halos measure", "theory bias"):
        offered = options_of(name)
        for text in advice:
            named = re.findall(r"--[a-z][a-z0-9-]*", fitted(text, offered))
            assert set(named) <= offered, text


def test_a_study_is_told_the_key_and_a_command_the_option(tmp_path, command, rng):
    np.save(mesh := tmp_path / "m.npy", rng.random((8, 8, 8)))
    (study := tmp_path / "study.toml").write_text('box = 500\n[suite]\nmatter = "m.npy"\n')
    assert "`window` (--window)" in command.refusal("power", mesh, "--box", 500)
    message = command.refusal("run", study)
    assert "`window`" in message
    assert "--" not in message.removeprefix(f"Error: {mesh}")


def test_advice_on_a_second_file_names_a_key_that_reaches_it(tmp_path, command, rng):
    np.save(points := tmp_path / "points.npy", 100 * rng.random((3000, 3)))
    places = 100 * rng.random((50, 3))
    np.savetxt(plain := tmp_path / "plain.txt", places)
    np.savetxt(centres := tmp_path / "centres.txt", np.c_[np.ones((50, 2)), places])
    count = "cells", "count", points, "--box", 100, "--radius", 10, "--centres"
    message = command.refusal(*count, centres)
    assert "--key centres.columns=" in message
    assert "--columns" not in message
    described = command.json(*count, centres, "--key", "centres.columns=a,b,x,y,z")
    assert described["cells"] == command.json(*count, plain)["cells"]
    assert "the files here are" in command.refusal(*count, plain, "--key", "centers.skip=4")
    assert "FILE.KEY=VALUE" in command.refusal(*count, plain, "--key", "centres.colour=red")


def test_a_raw_mesh_in_fortran_order_serves_halos_measure(tmp_path, command):
    box = biastui.simulate_box(box=100, particles=48, steps=4, seed=3)
    density = np.histogramdd(box.matter.positions, 8, [(0, 100)] * 3)[0].astype("f4")
    np.save(tmp_path / "density.npy", density)
    (tmp_path / "density.raw").write_bytes(bytes(20) + density.astype(">f4").tobytes("F"))
    halos = tmp_path / "halos.txt"
    np.savetxt(halos, np.c_[box.halos.positions, box.halos.masses], header="x y z mass")
    common = ["--box", "100", "--redshift", "0", "--cells", "4", "--window", "ngp", "--centred"]
    raw = ["--raw", ">f4", "--skip", "20", "--order", "fortran", "--holds", "counts"]
    first, second = (
        command.json("halos", "measure", tmp_path / name, halos, *common, *more)["counts"]
        for name, more in (("density.npy", []), ("density.raw", raw))
    )
    assert biastui.compare({"counts": first}, {"counts": second}, rtol=1e-4).passed
    as_c = "halos", "measure", tmp_path / "density.raw", halos, *common, *raw[:4]
    assert "`order` (--order)" in command.refusal(*as_c)


def test_init_takes_a_rectangle_a_cosmology_and_keys_for_one_file(tmp_path, command, rng):
    sky = np.c_[rng.uniform(10, 30, 4000), rng.uniform(-5, 5, 4000), rng.uniform(0.05, 0.1, 4000)]
    np.savetxt(catalogue := tmp_path / "galaxies.txt", sky)
    words = "init", catalogue, "--out", tmp_path / "s.toml", "--key", "catalogue.columns=ra,dec,z"
    assert "--rectangle" in command.refusal(*words)
    text = command.json(*words, "--rectangle", "10,30,-5,5", "--w0", -0.9)["text"]
    study = tomllib.loads(text)
    assert study["survey"]["rectangles"] == [[10, 30, -5, 5]]
    assert study["cosmology"] == {"w0": -0.9}
