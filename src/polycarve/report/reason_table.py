"""How often each reason code is given."""

from collections import Counter

from polycarve.evaluation.reason_codes import ReasonCodes
from polycarve.evaluation.results import Heading, ResultTable
from polycarve.evaluation.tally import WeightedRows
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level
from polycarve.tables.frames import Encoded

_REASONS = 4  # a row, as a letter usually gives


def reason_table(net: PolytopeNet, codes: ReasonCodes, refused: WeightedRows) -> ResultTable:
    """Count the reasons of rows that are given the unfavourable class."""
    name = format_level(net.classes[codes.against])
    first, among = Counter[str](), Counter[str]()
    given, shares = codes.choose(Encoded(refused.cells), _REASONS), refused.weights
    for reasons, weight in zip(given, shares / shares.sum(), strict=True):
        first[reasons[0]] += weight
        among.update(dict.fromkeys(filter(None, reasons), weight))
    order = sorted(among, key=lambda reason: (first[reason], among[reason]), reverse=True)
    headings = (
        Heading("reason", "reason"),
        Heading("first", "first", ".1%", "The share of those rows whose main reason it is."),
        Heading("among", f"among the first {_REASONS}", ".1%", "The share that are given it."),
    )
    about = (
        f"A row's reasons are the columns that push it furthest towards {name}, in words for a "
        f"letter. The table counts them over the rows that are given {name}."
    )
    found = tuple({"reason": r, "first": float(first[r]), "among": among[r]} for r in order)
    notes = () if found else (f"No row is given {name} for a reason in its columns.",)
    return ResultTable("Reason codes", about, headings, found, notes)
