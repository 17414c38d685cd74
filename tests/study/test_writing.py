"""The study files that biastui writes are read back as they were meant."""

import tomllib

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.study.writing import toml_line

SCALARS = st.text() | st.floats(allow_nan=False) | st.integers(-(2**62), 2**62) | st.booleans()
FLAT = SCALARS | st.lists(SCALARS) | st.lists(st.lists(SCALARS))


@given(FLAT | st.dictionaries(st.text(), FLAT | st.dictionaries(st.text(), SCALARS)), st.text())
def test_any_value_with_any_comment_reads_back(value, comment):
    assert tomllib.loads(toml_line("key", value, comment)) == {"key": value}
    assert tomllib.loads(toml_line("key", value, comment, active=False)) == {}


def test_rare_characters_in_a_name_read_back():
    table = {"path": "a\x7fb", "\N{MILKY WAY}": "\x1b"}
    assert tomllib.loads(toml_line("halos", table)) == {"halos": table}


def test_masses_and_densities_are_written_as_a_person_would():
    values = [np.float64(4.4e13), 1e-5, 0.05, np.int64(3), np.inf]
    assert toml_line("key", values) == "key = [4.4e13, 1e-5, 0.05, 3, inf]"
