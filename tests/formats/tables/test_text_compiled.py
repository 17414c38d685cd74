"""The compiled reader of large tables agrees with the general one, or leaves the table to it."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.formats.tables import text, text_compiled

FORMS = st.sampled_from(["%g", "%.3f", "%+.10E", "%.18e", "%r", "%d"])
ODD_CELLS = ["", "nan", "1e", ".", "1.2.3", "--4", '"5"', "#", "%7", "!", "a b", "\r", "1e999", "é"]


@given(st.lists(st.tuples(st.floats(-1e30, 1e30), FORMS), min_size=1, max_size=50))
def test_numbers_are_those_that_python_reads(cells):
    lines = [form % value for value, form in cells if not 0 < abs(value) < 1e-200]
    values, *_ = text_compiled.scan(io.BytesIO("\n".join(["0", *lines]).encode()), None, 1, [0])
    np.testing.assert_allclose(values[1:, 0], [*map(float, lines)], rtol=5e-16)


def test_round_masses_are_exact_so_that_they_stay_on_their_side_of_an_edge():
    masses = [float(f"{digits}e{power}") for digits in (1, 4.4, 8.8, 1.8) for power in range(8, 16)]
    np.savetxt(file := io.BytesIO(), masses)
    assert (
        text_compiled.scan(io.BytesIO(file.getvalue()), None, 1, [0])[0].ravel().tolist() == masses
    )


@settings(max_examples=150)
@given(
    st.sampled_from([" ", "\t", ",", " , ", ";", "  "]),
    st.sampled_from(["\n", "\r\n", " \n"]),
    st.lists(
        st.tuples(st.integers(1, 5), st.integers(0, 4), st.sampled_from(ODD_CELLS)), max_size=2
    ),
)
def test_it_never_disagrees_with_the_general_reader(tmp_path_factory, separator, end, oddities):
    rows = [[f"{row}.{column}5" for column in range(5)] for row in range(6)]
    for row, column, cell in oddities:
        rows[row][column] = cell
    path = tmp_path_factory.getbasetemp() / "scanned.txt"
    path.write_bytes(("# é\r\n" + "".join(separator.join(row) + end for row in rows)).encode())
    layout = text.layout_of(path, 3)
    quick = layout._scanned([3, 1, 3])
    assert quick or oddities
    if quick:
        np.testing.assert_array_equal(quick[0], layout._parsed([3, 1, 3], False)[0])


def test_a_table_of_many_blocks(tmp_path, rng, monkeypatch):
    monkeypatch.setattr(text_compiled, "_BLOCK", 1 << 16)
    np.savetxt(
        path := tmp_path / "big.txt", rows := rng.normal(size=(20_000, 5)), header="a b c d e"
    )
    assert path.stat().st_size > text._LARGE
    np.testing.assert_allclose(text.layout_of(path, 3).read([4, 0]), rows[:, [4, 0]], rtol=5e-16)
    whole = path.read_bytes()
    for damaged, cause in [(whole[:-6], "truncated"), (whole + b"1 2 3\n", "line 20002 has 3")]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            text.layout_of(path, 3).read([4, 0])
