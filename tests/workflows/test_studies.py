import pytest

from engine.errors import InputError
from engine.workflows.studies import load_study

SUITE = '[suite]\nmatter = "m"\n'


@pytest.fixture
def study(tmp_path):
    def load(text, *files):
        for name in files:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        (tmp_path / "my.toml").write_text(text)
        return load_study(tmp_path / "my.toml")

    return load


def test_defaults_and_relative_paths(study, tmp_path):
    loaded = study("\ufeffcutoffs = [0.2, 0.1]\nbox = 500\n" + SUITE)
    assert (loaded.settings.cutoffs, loaded.settings.box) == ([0.1, 0.2], 500)
    assert loaded.output == tmp_path / "my-results"
    assert loaded.file_of(loaded.settings.suite.matter, *loaded.realisations()) == tmp_path / "m"


@pytest.mark.parametrize(
    ("pattern", "files", "ids"),
    [
        (
            "s/{id}/snap",
            ["s/10/snap.0", "s/10/snap.1", "s/2/snap.hdf5", "s/logs/x", "s/3/snap.bak"],
            ["2", "10"],
        ),
        ("./[a]/snap_{id}", ["[a]/snap_007.0.hdf5", "[a]/snap_008.hdf5"], ["007", "008"]),
        ("r{id}/m{id}.npy", ["r1/m1.npy", "r2/m1.npy", "r0.5/m0.5.npy"], ["0.5", "1"]),
        ("m{id:03d}.npy", ["m000.npy", "m012.npy", "mean.npy"], ["0", "12"]),
        ("s/{id}/snapdir/", ["s/4/snapdir/snap.0"], ["4"]),
    ],
)
def test_ids_range_over_the_files_found(study, pattern, files, ids):
    assert study(f'[suite]\nmatter = "{pattern}"', *files).realisations() == ids


def test_an_id_that_only_one_source_has_is_not_dropped(study):
    loaded = study('[suite]\nmatter = "m{id}"\nhalos = "h{id}"', "m1", "h1", "h2")
    assert loaded.realisations() == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cutofs = [0.1]\n" + SUITE, "did you mean `cutoffs`"),
        (SUITE + "cutoffs = [0.1]", "belongs above the first table"),
        ("cutoffs = [0.1, nan]\n" + SUITE, "`cutoffs` = nan"),
        ("cutoffs = [0.1, 0.1]\n" + SUITE, "repeated"),
        ("box = true\n" + SUITE, "`box` = True"),
        ("mass_edges = [2e13, 1e13]\n" + SUITE, "larger than the one before"),
        ("mass_edges = [1e13, inf]\n" + SUITE, "need `halos`"),
        ('[suite]\nmatter = { path = "m", window = "pcs" }', "suite.matter.window"),
        ('[suite]\nmatter = "m{id}"\nhalos = "h"', "halos needs an {id}"),
        ("box = 1", "`suite` is missing"),
        ("box = = 1", "line 1"),
    ],
)
def test_mistakes_are_named(study, text, cause):
    with pytest.raises(InputError, match=f"my.toml: .*{cause}"):
        study(text)
