"""A report as one page of HTML that needs no other file."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

from biastui.present.parts import Paragraph, Part, Row, Table
from biastui.present.plots import plain_label
from biastui.present.sections import SECTION_OF, SECTIONS
from biastui.present.view import View

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 66rem; margin: 2rem auto;
padding: 0 1rem } h2 { border-bottom: 1px solid #d0d7de; margin-top: 2.5rem } nav a { margin-right:
1rem } figure { margin: 1rem 0 } img { max-width: 100%; zoom: 0.6 } code { background: #f3f5f7;
padding: 0.1em 0.3em; font-size: 0.85em; overflow-wrap: anywhere } summary { cursor: pointer;
font-weight: 600 } table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric:
tabular-nums } caption { text-align: left; font-weight: 600; white-space: nowrap } th {
border-bottom: 1px solid #57606a } th, td { padding: 0.15rem 0.7rem } .left { text-align: left }
.right { text-align: right } dt { font-weight: 600 } dd { margin: 0 0 0.5rem } """


def _row(tag: str, cells: Row, labels: int) -> str:
    sides = ("left" if place < labels else "right" for place in range(len(cells)))
    entries = (
        f'<{tag} class="{side}">{escape(str(cell))}</{tag}>'
        for cell, side in zip(cells, sides, strict=True)
    )
    return f"<tr>{''.join(entries)}</tr>"


def part_html(part: Part) -> str:
    """A table or a paragraph. Lists of facts and of intervals are drawn only in a terminal."""
    match part:
        case str():
            return f"<p>{escape(part)}</p>"
        case Paragraph():
            return part_html(part.lead + part.text)
        case Table():
            title = f"<caption>{escape(part.title)}</caption>" if part.title else ""
            head = _row("th", [" ".join(each.split()) for each in part.headings], part.labels)
            body = "".join(_row("td", row, part.labels) for row in (*part.rows, *part.footer))
            return f"<table>{title}{head}{body}</table>"
    raise TypeError(f"a page cannot show {type(part).__name__}")


@dataclass(frozen=True)
class Entry:
    """What the page keeps of a view: a report may have too many to hold whole."""

    name: str
    label: str
    is_default: bool
    html: str


def entry_of(view: View, picture: bytes) -> Entry:
    """A view with its PNG, caption, tables and command."""
    swept = [choice for choice in view.choices if choice.sweeps]
    label = ", ".join(f"{plain_label(choice.label)} {choice.value}" for choice in swept)
    data, caption = base64.b64encode(picture).decode(), escape(view.caption)
    return Entry(
        view.name,
        label,
        all(choice.value == choice.default for choice in swept),
        f'<figure><img alt="{caption}" src="data:image/png;base64,{data}">'
        f"<figcaption>{caption}</figcaption></figure>{''.join(map(part_html, view.tables))}"
        f"<p><code>{escape(view.command)}</code></p>",
    )


def _list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(item)}</li>" for item in items) + "</ul>"


def _sections(entries: Sequence[Entry]) -> Iterator[str]:
    for section, within in groupby(entries, lambda entry: SECTION_OF[entry.name]):
        yield f'<h2 id="{section}">{section.capitalize()}</h2>'
        for name, alike in groupby(within, lambda entry: entry.name):
            yield f"<h3>{escape(SECTIONS[section].views[name])}</h3>"
            for entry in alike:
                summary = f"<summary>{escape(entry.label)}</summary>"
                opening = "<details open>" if entry.is_default else "<details>"
                yield f"{opening}{summary}{entry.html}</details>" if entry.label else entry.html


def page(
    title: str,
    summary: Iterable[Part],
    notes: Sequence[str],
    entries: Sequence[Entry],
    facts: Mapping[str, str],
    papers: Sequence[str],
) -> str:
    """The result's tables and notes, every view, how it was made, and what to cite."""
    links = ["result", *dict.fromkeys(SECTION_OF[entry.name] for entry in entries), "provenance"]
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width">',
            f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1><nav>",
            *(f'<a href="#{link}">{link.capitalize()}</a>' for link in links),
            '</nav><h2 id="result">Result</h2>',
            *map(part_html, summary),
            *(["<h3>Notes</h3>", _list(notes)] if notes else []),
            *_sections(entries),
            '<h2 id="provenance">Provenance</h2><dl>',
            *(f"<dt>{escape(name)}</dt><dd>{escape(fact)}</dd>" for name, fact in facts.items()),
            "</dl><h3>Papers to cite</h3>",
            _list(papers),
            "</html>\n",
        ]
    )
