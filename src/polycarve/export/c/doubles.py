"""A net as one C source that computes in doubles, exactly as Python does."""

from itertools import accumulate
from typing import Any

from polycarve.export.c import double_templates as templates
from polycarve.export.c.text import Constants, comment, string, table
from polycarve.export.cells import level_texts
from polycarve.export.imperative import TYPES, Syntax, write_functions
from polycarve.export.lowering import lacking_codes, lower
from polycarve.export.templates import features_of
from polycarve.model.parts import Structure

_TYPES = TYPES | {"reals": "const double *", "buffer": "double *", "flags": "unsigned char *"}


def write_doubles(net: Structure, name: str) -> str:
    """Return the source, with `name` as the prefix of every identifier."""
    program, names = lower(net), Constants(net, name)
    features = features_of(program) | ({"levels"} if names.levels else set())
    declared, labels = names.label_tables()
    body = names.fill(
        templates.BODY,
        features,
        functions="\n\n".join(write_functions(program, _syntax(name)).values()),
        inputs=len(program.inputs) + 1,
        flags=1 if program.is_ordered else len(net.regions) + 1,  # C has no empty arrays
        lacks=" || ".join(test for j in net.required_columns for test in _lacks(names, j)),
        level_tables=_level_tables(names),
    )
    return names.source(
        f"A polycarve model of size {net.size}. It predicts exactly as in Python.",
        "#include <float.h>\n#include <limits.h>",
        names.fill(templates.DECLARATIONS, features, labels=declared).strip(),
        [body, labels],
    )


def _syntax(name: str) -> Syntax:
    return Syntax(
        function="static inline {result}{name}({parameters}) {{",
        table=lambda kind, word, items: table(f"static const {_TYPES[kind].strip()}", word, items),
        is_missing=f"{name}_missing({{}})",
        exp=f"{name}_exp({{}})",
        types=_TYPES,
        name=f"{name}_{{}}",
        equals=f"{name}_is({{}}, {{}})",
        true="1",
        false="0",
        times=f"{name}_times({{}}, {{}})",
        add=f"{{0}} = {name}_plus({{0}}, {{1}})",
        comment=comment,
    )


def _lacks(names: Constants, j: int) -> list[str]:
    """Return the tests of whether a row needs the stand-in that column `j` does not have."""
    cell, codes = f"row[{names.columns[j]}]", lacking_codes(names.net.columns[j])
    return [f"{names.name}_missing({cell})", *(f"{cell} == {float(code)!r}" for code in codes)]


def _level_tables(names: Constants) -> str:
    known = [level_texts(column) if column.levels else {} for column in names.net.columns]
    tables: dict[tuple[str, str], list[Any]] = {
        ("char *const", "texts"): [string(text) for own in known for text in own],
        ("long", "codes"): [code for own in known for code in own.values()],
        ("long", "starts"): list(accumulate(map(len, known), initial=0)),
    }
    return "\n".join(
        table(f"static const {kind}", f"{names.name}_level_{word}", items)
        for (kind, word), items in tables.items()
    )
