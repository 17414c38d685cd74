"""Text that could be read in two ways is refused by its line, and no row is lost to a guess."""

import numpy as np
import pytest

from engine.errors import InputError
from engine.formats.tables import text

BODY = "".join(f"{row}.125000 {row}.250000 {row}.500000\n" for row in range(10, 90))
NAMED = "name,x,y,z\n" + "".join(f"g{row},{row},2.5,3.5\n" for row in range(1, 7))


@pytest.fixture
def read(tmp_path):
    def last_three_columns(contents):
        (path := tmp_path / "t.txt").write_text(contents)
        layout = text.layout_of(path, 3)
        return layout.read(range(layout.width - 3, layout.width)).tolist()

    return last_three_columns


@pytest.mark.parametrize(
    ("contents", "count", "last"),
    [
        (NAMED + "SUM-3,7,8,9\n", 7, [7, 8, 9]),
        (NAMED + "Total 5,7,8,9\n", 7, [7, 8, 9]),
        (NAMED + "Grand total:,21,15,21\n", 6, [6, 2.5, 3.5]),
        ("kind,x,y,z\nmin,1,2,3\nmax,4,5,6\n", 2, [4, 5, 6]),
        ("x\ty\tz\n1,250\t2,500\t3,750\n0,5\t2,250\t3,125\n", 2, [0.5, 2.25, 3.125]),
        ("x\ty\tz\n1,250.5\t2,500.0\t1,000,000\n", 1, [1250.5, 2500, 1e6]),
        ("x;y;z\n1;2;3\n1.250,5;2,5;3\n", 2, [1250.5, 2.5, 3]),
        ('x,y,z\n"1,5","2,5","3,5"\n', 1, [1.5, 2.5, 3.5]),
        ("1,5 2,5 3,5\n", 1, [1.5, 2.5, 3.5]),
        ("file;x;y;z\na.dat;1,5;2,5;3,5\n", 1, [1.5, 2.5, 3.5]),
        ("id\tnote\tx\ty\tz\n1\t\t1.5\t2.5\t3.5\n", 1, [1.5, 2.5, 3.5]),
        ("1.250 2.500 3.000\n650.000 2.125 3.000\n", 2, [650, 2.125, 3]),
        (2 * "# z = 1; positions in kpc/h\n1 2 3\n# a merger\n", 2, [1, 2, 3]),
        ("0,1,2\n1.5,2.5,3.5\n", 1, [1.5, 2.5, 3.5]),
        ("2\n1 2 3\n4 5 6\n", 2, [4, 5, 6]),
        (BODY + "1 2 3", 81, [1, 2, 3]),
        (BODY + "90.125000 90.250000 1e1", 81, [90.125, 90.25, 10]),
        (BODY + "90.125000 90.250000 9.500000", 81, [90.125, 90.25, 9.5]),
    ],
)
def test_text_that_has_one_reading(read, contents, count, last):
    rows = read(contents)
    assert (len(rows), rows[-1]) == (count, last)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (NAMED + "Sum,7,8,9\n", "line 8 is labelled 'Sum', but does not hold the sums"),
        (NAMED + "Mean,3.5,2.5,3.5\n", "line 8 is labelled 'Mean'"),
        (NAMED + ",21,15,21\n", "line 8 holds the sums"),
        (NAMED + "Total,21,15,21\nMean,3.5,2.5,3.5\n", "line 9 is labelled"),
        (NAMED + "#N/A,7,8,9\n", "line 8 has #N/A"),
        ("x\ty\tz\n1,250\t2\t3\n", "line 2 has '1,250' in column 1, which may mean 1250 or 1.25"),
        ("x\ty\tz\n1.5\t2\t3\n1\t1,250\t3\n", "line 3 has '1,250' in column 2"),
        ("x;y;z\n1,5;2;3\n1.250;2;3\n", "line 3 has '1.250' in column 1, which may mean"),
        ("x;y;z\n1,5;2;3\n1.5;2;3\n", "line 3 has '1.5' .* another decimal mark"),
        ("x;y;z\n1 250,5;2 250,5;3 250,5\n1,5;2;3\n", "line 2 has '1 250,5'"),
        ("x y z\n1.5 2.5\n1 2 3\n", "line 2 has 2 columns"),
        ("x\ty\tz\n650\t2\t3\n1.250\t2\t3\n", "line 3 has '1.250' .* may mean 1250 or 1.25"),
        ("x\ty\tz\n1 250\t2 250\t3\n", "line 2 has '1 250'"),
        ("#a = 1.0\n1 2 3\n#a = 0.5\n4 5 6\n", "the comment '#a = 0.5' below its first row"),
        ("1 2 3\n# Units: positions in kpc/h\n", "below its first row"),
        ("1.5,,3.5\n1,2,3\n", "line 1 has ''"),
        (BODY + "90.125000 90.250000 90.5", "line 81 has no line end, and its last number, 90.5,"),
    ],
)
def test_text_that_has_two_is_refused(read, contents, cause):
    with pytest.raises(InputError, match=cause):
        read(contents)


def test_the_reader_of_large_tables_loses_no_row_either(read, monkeypatch):
    monkeypatch.setattr(text, "_LARGE", 0)
    np.testing.assert_array_equal(read(NAMED + "SUM-3,7,8,9\n")[-1], [7, 8, 9])
    with pytest.raises(InputError, match="line 8 has #REF!"):
        read(NAMED + "#REF!,7,8,9\n")
    with pytest.raises(InputError, match="below its first row"):
        read(f"# z = 0\n{BODY}# z = 1\n{BODY}")
