"""A damaged file of the store never loads as other contents, and is redone."""

import pickle

import pytest

import biastui
from engine.runtime.outputs import LEDGER
from engine.study.store import Store
from engine.workflows.halos.results import HaloResult
from tests.support import FIXTURES
from tests.support.users_files import flipped, write_halo_study


def damaged(data, rng, count):
    """Flipped bits, half of them among the headers; then lost blocks, and lost ends."""
    for bit in [*rng.integers(8 * len(data), size=count), *rng.integers(8 * 2048, size=count)]:
        yield flipped(data, bit)
    for start in rng.integers(len(data), size=count // 5):
        yield (data[:start] + bytes(8192) + data[start + 8192 :])[: len(data)]
        yield data[:start]


def test_no_damage_to_a_realisation_goes_unseen(tmp_path, rng):
    old, store = Store(FIXTURES / "results-version-1/suite/study-results"), Store(tmp_path)
    store.save("0", old.load("0"), old.load_fields("0"))
    whole = store.load("0"), store.load_fields("0")
    assert None not in whole
    for data in damaged(store.path_of("0").read_bytes(), rng, 75):
        store.path_of("0").write_bytes(data)
        for loaded, expected in zip((store.load("0"), store.load_fields("0")), whole, strict=True):
            assert loaded is None or pickle.dumps(loaded) == pickle.dumps(expected)


def test_no_damage_to_a_result_goes_unseen(tmp_path, rng, command):
    biastui.run_study(write_halo_study(tmp_path, rng))
    store = Store(tmp_path / "study-results")
    whole, expected = store.result_path.read_bytes(), biastui.plain(store.load_result(HaloResult))
    for data in damaged(whole, rng, 75):
        store.result_path.write_bytes(data)
        try:
            loaded = store.load_result(HaloResult)
        except biastui.InputError:
            continue
        assert biastui.plain(loaded) == expected  # as when a number's seventeenth digit flips
    store.result_path.write_bytes(whole.replace(b'"redshift": 10', b'"redshift": 11'))
    assert "is damaged" in command.refusal("compare", tmp_path, tmp_path)
    store.result_path.write_bytes(bytes(100))
    biastui.run_study(tmp_path)
    assert biastui.plain(store.load_result(HaloResult)) == expected


@pytest.mark.parametrize("output", ["study-results", "elsewhere"])
def test_damaged_files_are_redone_though_nothing_in_them_is_ours(suite, output):
    """The default directory needs no ledger to be known for a store, and any other does."""
    store = Store((suite / "study-results").rename(suite / output))
    if output == "study-results":
        (store.realisations_path / LEDGER).unlink()
    store.path_of("2").write_bytes(b"")
    modes = store.load_fields("0").tracers["top 1e-5"].delta[:4].astype("c8").tobytes()
    data = store.path_of("0").read_bytes()
    store.path_of("0").write_bytes(flipped(data, 8 * data.index(modes[:8])))
    assert biastui.measure_study(suite, output=output).measured == ["0", "2"]
