"""A net as an HTML table, for notebooks."""

from html import escape

from polycarve.model.parts import Structure
from polycarve.model.text.layout import text_lines


def _cell(text: str, style: str = "") -> str:
    return f'<td style="text-align: left; {style}">{escape(text)}</td>'


def to_html(net: Structure) -> str:
    """Return a table with one row for each line of the text. The user's text stays text."""
    rows = [
        _cell(line.label or str(line.rule or ""), "white-space: nowrap")
        + _cell(line.text, f"font-family: monospace; padding-left: {0.5 + 2 * line.depth}em")
        + _cell(" ".join(line.note))
        for line in text_lines(net, brief=True)
        if line.phrases
    ]
    # The classes stop MathJax from reading a name between two dollar signs as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>PolytopeNet of size {net.size}</caption>"
        f"<tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table>"
    )
