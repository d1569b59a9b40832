"""A net as an HTML table, for notebooks."""

from html import escape

from polycarve.model.parts import Structure
from polycarve.model.text.spelling import format_condition, format_outcome, format_support

_NOWRAP = "; white-space: nowrap"


def _row(tag: str, *cells: str) -> str:
    styles = _NOWRAP, "", "", _NOWRAP  # the rule's number and its counts stay on one line
    pairs = zip(cells, styles, strict=True)
    inner = "".join(f'<{tag} style="text-align: left{more}">{cell}</{tag}>' for cell, more in pairs)
    return f"<tr>{inner}</tr>"


def to_html(net: Structure) -> str:
    """Return a table with one row a rule. The user's text stays text."""
    voting = net.combine == "vote"
    rows = []
    for number, region in (*enumerate(net.regions, 1), (0, net.default)):
        conditions = [f"<code>{escape(format_condition(net, c))}</code>" for c in region.conditions]
        when = "<br>and ".join(conditions) or ("always" if number or voting else "otherwise")
        outcome, support = format_outcome(net, region), format_support(net, region)
        rows.append(_row("td", str(number or ""), when, escape(outcome), escape(support)))
    how = "the most points win" if voting else "the first rule that holds decides"
    head = _row("th", "Rule", "If", "Points" if voting else "Class", "Support")
    # The classes stop MathJax from reading a name between two dollar signs as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<caption>PolytopeNet of size {net.size}: {how}</caption>"
        f"<thead>{head}</thead><tbody>{''.join(rows)}</tbody></table>"
    )
