"""A net as one C source that computes in doubles, exactly as Python does."""

import re
from itertools import accumulate

from polycarve.export.c import double_templates as templates
from polycarve.export.c.text import Names, comment, kind_of, string, table
from polycarve.export.imperative import Syntax, write_functions
from polycarve.export.lowering import lower
from polycarve.model.parts import Structure

_TYPES = {
    "real": "double ",
    "whole": "int ",
    "nothing": "void ",
    "reals": "const double *",
    "buffer": "double *",
    "flags": "unsigned char *",
}


def write_doubles(net: Structure, name: str) -> str:
    """Return the source, with `name` as the prefix of every identifier."""
    program, names = lower(net), Names(net, name)
    features = kind_of(program) | ({"levels"} if names.levels else set())
    pieces = write_functions(program, _syntax(name))
    pieces.pop("held", None)  # C has its own, which lets NaN through under any flags
    functions = list(map(_mark_unused, pieces.values()))
    flags = 1 if program.is_ordered else len(net.regions) + 1  # C has no empty arrays
    entries = names.fill(templates.ENTRIES, features, inputs=len(program.inputs) + 1, flags=flags)
    declared, labels = names.label_tables()
    body = [names.fill(templates.GUARDS), *_helpers(names, functions), *functions, entries, labels]
    if names.levels:
        body += _level_lookup(names)
    return names.source(
        f"A polycarve model of size {net.size}. It predicts exactly as in Python.",
        "#include <float.h>\n#include <limits.h>",
        names.fill(templates.DECLARATIONS, features, labels=declared).strip(),
        body,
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


def _code(source: str) -> str:
    return re.sub(r"(?s)/\*.*?\*/", "", source)


def _mark_unused(function: str) -> str:
    """Tell the compiler which parameters a function has no use for, so that it does not warn."""
    head, _, body = function.partition("\n")
    code = _code(body)
    parameters = re.findall(r"(\w+)[,)]", head)
    unused = [word for word in parameters if not re.search(rf"\b{word}\b", code)]
    return "\n".join([head, *(f"    (void){word};" for word in unused), body])


def _helpers(names: Names, functions: list[str]) -> list[str]:
    """Return the helpers that the functions call, and those that these call."""
    needed: list[str] = []
    code = _code("".join(functions))
    for word, template in reversed(templates.HELPERS.items()):
        if f"{names.name}_{word}(" in code:
            needed.insert(0, names.fill(template))
            code += needed[0]
    return needed


def _level_lookup(names: Names) -> list[str]:
    columns = names.net.columns
    starts = accumulate((len(column.levels) for column in columns), initial=0)
    texts = (string(str(level)) for column in columns for level in column.levels)
    return [
        table("static const char *const", f"{names.name}_level_texts", texts),
        table("static const long", f"{names.name}_level_starts", starts),
        names.fill(templates.LEVEL),
    ]
