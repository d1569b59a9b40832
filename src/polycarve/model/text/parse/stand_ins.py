"""Which columns of a text must not be missing, because it does not say what they would count as."""

import re
from collections.abc import Sequence

from polycarve.model.outcomes import Sum
from polycarve.model.parts import Region, Structure
from polycarve.model.planes import is_level_set
from polycarve.model.terms import IsMissing, Term
from polycarve.model.text.parse.header import Declarations
from polycarve.model.text.parse.tokens import Statement

_PRINTED_WORDS = re.compile(
    r"\([\d,.e-]{1,30} rows?[,)]|\n# A number outside its range|\n# The class with the most points"
)


def is_old_printout(text: str, found: Sequence[Statement], header: Declarations) -> bool:
    """Say whether a text has the marks of printing, but is silent on missing cells.

    Earlier versions left the stand-ins out when all were 0. A text printed now always has them.
    """
    given = header.given
    stated = any(column.fill is not None for column in header.columns.values())
    if stated or "missing" in given or "required" in given:
        return False
    return (
        ("classes" in given and any(statement.is_numbered for statement in found))
        or ("columns" in given and found[0].is_heading and given["columns"].line > found[1].line)
        or bool(_PRINTED_WORDS.search(text))
    )


def needing_stand_ins(net: Structure) -> set[int]:
    """Return the columns whose amounts some rule may read on a row that lacks them.

    A number is safe behind `x is not missing`, and after an ordered rule for `x is missing`.
    Before that rule, it is safe in the rules that a 0 passes by.
    """
    needing: set[int] = set()
    passing_by: set[int] = set()
    settled: set[int] = set()
    for region in (*net.regions, net.default):
        missing = {
            terms[0].input.column: fires
            for p, fires in region.conditions
            if is_level_set(net.planes[p])
            and len(terms := net.planes[p].terms) == 1
            and isinstance(terms[0].input, IsMissing)
            and not net.columns[terms[0].input.column].ordered  # its level may be unseen too
        }
        read = _amounts([term for p, _ in region.conditions for term in net.planes[p].terms])
        read = read.union(*(_unscored(net, part) for part in region.sums))
        read -= settled | {j for j, fires in missing.items() if not fires}
        refused = _refused_at_zero(net, region)
        needing |= read - refused
        passing_by |= read & refused
        if net.is_ordered and len(region.conditions) == 1:
            settled |= {j for j, fires in missing.items() if fires}
    return needing | (passing_by - settled)


def _refused_at_zero(net: Structure, region: Region) -> set[int]:
    """Return the numbers whose 0 fails one of a region's conditions, whatever the other cells."""
    return {
        terms[0].input.column
        for p, fires in region.conditions
        if len(terms := net.planes[p].terms) == 1
        and terms[0].input.is_number
        and fires != (net.planes[p].threshold < 0)
    }


def _amounts(terms: Sequence[Term]) -> set[int]:
    return {term.input.column for term in terms if not term.input.is_indicator}


def _unscored(net: Structure, part: Sum) -> set[int]:
    """Return the amounts that a sum reads, but for those with `missing +30` and nothing else."""
    scored = {term.input.column for term in part.terms if isinstance(term.input, IsMissing)}
    read = _amounts(part.terms) - scored
    for plane, _, above in part.ramps:
        terms, threshold = net.planes[plane]
        is_flat_at_zero = len(terms) == 1 and (threshold >= 0 if above else threshold <= 0)
        read |= _amounts(terms) - scored if is_flat_at_zero else _amounts(terms)
    return read
