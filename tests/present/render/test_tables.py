"""One table through each renderer: numbers keep their values, and names stay text."""

from biastui.present.numbers import cell
from biastui.present.parts import Paragraph, Table
from biastui.present.render.csv import table_csv
from biastui.present.render.html import part_html
from biastui.present.render.latex import table_latex
from biastui.present.render.terminal import print_parts
from engine.estimates import Estimate

NAME = "=<b>[/x]$50%_&\\"
TABLE = Table(
    ["tracer", "linear\nbias", "density"],
    [[NAME, cell(Estimate(1.23456, 0.0321), mark="*"), cell(3.14159e-5, ".2g")]],
    title="Fits",
    footer=[["none", cell(float("nan")), cell(None)]],
)


def test_csv_has_unrounded_values_and_errors_and_no_formula():
    assert table_csv(TABLE).splitlines() == [
        "tracer,linear bias,linear bias error,density",
        f"'{NAME},1.23456,0.0321,3.14159e-05",
        "none,,,",
    ]


def test_latex_sets_numbers_as_mathematics_and_escapes_names():
    latex = table_latex(TABLE, "No factors\nof 1/2.")
    assert latex.startswith("% Fits\n% No factors of 1/2.\n\\begin{tabular}{lrr}")
    assert r"$<$b$>${[}/x]\$50\%\_\&\textbackslash{}" in latex
    assert r"& $1.235\pm0.032^*$ & $3.1\times10^{-5}$ \\" in latex


def test_html_escapes_names():
    assert '<td class="left">=&lt;b&gt;[/x]$50%_&amp;\\</td>' in part_html(TABLE)
    assert part_html(Paragraph("<i>", lead="<b>")) == "<p>&lt;b&gt;&lt;i&gt;</p>"


def test_a_terminal_gets_no_markup_or_control_and_a_line_is_not_wrapped(capsys):
    line = "a long path " * 30 + "ends"
    print_parts([TABLE, Paragraph("[red]:smile:\x1b[2J"), line])
    printed = capsys.readouterr().out
    assert all(each in printed for each in (NAME, "1.235±0.032*", "[red]:smile:[2J", line))
