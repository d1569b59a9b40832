"""An integer program as one C source: constant tables, and the loop that walks them."""

import math
from collections.abc import Iterator

from polycarve.export.c import integer_templates as templates
from polycarve.export.c.layout import Field, Layout
from polycarve.export.c.rounding import SUM_LIMIT
from polycarve.export.c.scaling import HIGHEST, InputScale, Scaling
from polycarve.export.c.text import Constants, comment, table

_ODDS_UNIT = 2**30  # odds of 1, as the C's probabilities hold them
_PROBABILITY_UNIT = 65535
_LAG_BITS = 33  # of the difference between two classes' points and handicaps


def write_integers(layout: Layout, name: str, title: str) -> str:
    """Return the source. `title` goes into the comment at its top."""
    tables, counts = layout.tables, layout.counts
    net, scaling = tables.program.net, tables.scaling
    names = Constants(net, name)
    extra_fields = _extra_fields(layout)
    end = len(tables.steps)
    features = set(layout.features)
    features |= {"slots"} if tables.slots else set()
    features |= {"steps"} if end else set()
    features |= {"fired"} if "add_rule" in extra_fields else set()

    # A field is read at `i`, except that the steps' tables share one numbering.
    tests_end = counts["cut"] + counts["test"]
    starts = {"cut": 0, "test": counts["cut"], "add": tests_end}
    indexes = {word: f"step - {start}" if start else "step" for word, start in starts.items()}
    parts: dict[str, object] = {
        word: _read(names, word, field, (indexes | {"class": "k"}).get(word.split("_")[0], "i"))
        for word, field in (layout.fields | extra_fields).items()
    }
    for word in {"excess", "test", "add"} & features:
        constant, first, count = (parts[f"{word}_{f}"] for f in ("constant", "first", "count"))
        call = f"{name}_sum(slots, {constant},\n{' ' * 16}(unsigned){first}, (unsigned){count})"
        parts[f"{word}_sum"] = call if counts["term"] else constant
    parts |= {f"{word}_records": count for word, count in counts.items()}
    declared, labels = names.label_tables()
    parts |= {
        "answer": "int32_t" if net.is_regressor else "int",
        "lacks": " || ".join(_lacks(names, j) for j in net.required_columns),
        "no_answer": f"{names.upper}_RAW_MISSING" if net.is_regressor else -1,
        "start": layout.start,
        "cut_end": counts["cut"],
        "test_end": tests_end,
        "end": end,
        "slots": len(tables.slots),
        "first_excess": counts["amount"] + counts["match"],
        "positive": net.positive,
        "negative": 1 - net.positive,
        "cutoff": tables.cutoff,
        "point_shift": tables.point_shift,
        "lowest": scaling.lowest,
        "scaling": "\n".join(_macros(names, scaling)),
        "encode": "".join(f"    {line}\n" for line in _encoding(names, scaling)),
        "labels": declared,
    }

    def filled(template: str) -> str:
        return names.fill(template, features, **parts)

    def extras(*pieces: str) -> str:
        text = "\n\n".join(filter(None, pieces))
        return text and f"#ifdef {names.upper}_EXTRAS\n{text}\n#endif"

    body = [
        filled(templates.FLASH),
        _arrays(names, layout.fields),
        extras(_arrays(names, extra_fields)),
        filled(templates.MAIN),
        filled(templates.RAW) if "raw" in features else "",
        extras(filled(templates.EXTRAS), labels),
    ]
    return names.source(title, "#include <stdint.h>", filled(templates.DECLARATIONS), body)


def _lacks(names: Constants, j: int) -> str:
    """Test whether a row would need the stand-in that column `j` does not have."""
    test = "< 0" if names.net.columns[j].ordered else f"== {names.upper}_MISSING"
    return f"row[{names.columns[j]}] {test}"


def _read(names: Constants, word: str, field: Field, index: str) -> str:
    """Return the expression that gives a field of the record at `index`."""
    if field.stride is None:
        return f"{names.upper}_READ({field.c_type}, {names.name}_{word}[{index}])"
    first = field.values[0]
    if field.stride:
        return f"({field.c_type})((int)({index}) + {first})" if first else f"(int)({index})"
    return str(first) if first >= 0 else f"({first})"


def _arrays(names: Constants, fields: dict[str, Field]) -> str:
    place = f" {names.upper}_FLASH"
    return "\n".join(
        table(f"static const {field.c_type}", f"{names.name}_{word}", field.values, place)
        for word, field in fields.items()
        if field.stride is None
    )


def _extra_fields(layout: Layout) -> dict[str, Field]:
    """Return the tables that only the extras read."""
    program, fields = layout.tables.program, {}
    if not program.is_ordered and any(layout.rules_of_adds.values):
        fields["add_rule"] = layout.rules_of_adds
    if "label" in layout.features:
        shares = (share for result in program.results for share in result.probabilities)
        fields["rule_share"] = Field(tuple(round(_PROBABILITY_UNIT * share) for share in shares))
    if "odds" in layout.features:
        per_point = program.net.point_scale * 2.0**-layout.tables.point_shift
        # A class's offset is a handicap in whole points, and a factor on its odds for the rest.
        gaps = [max(program.offsets) - offset for offset in program.offsets]
        handicaps = [int(min(gap / per_point, SUM_LIMIT)) if per_point else 0 for gap in gaps]
        priors = (math.exp(per_point * h - gap) for h, gap in zip(handicaps, gaps, strict=True))
        decays = (math.exp(-per_point * 2**bit) for bit in range(_LAG_BITS))
        fields["class_handicap"] = Field(tuple(handicaps))
        fields["bit_decay"] = Field(tuple(round(_ODDS_UNIT * decay) for decay in decays))
        fields["class_prior"] = Field(tuple(max(round(_ODDS_UNIT * p), 1) for p in priors))
    return fields


def _macros(names: Constants, scaling: Scaling) -> Iterator[str]:
    """State each used number's scale, with a macro for whole readings."""
    upper = names.upper
    for j in names.net.used_columns:
        (shift, zero), word = scaling.scales[j], names.words[j]
        if scaling.columns[j].kind != "number":
            continue
        spanned = ((zero + end) * 2.0**-shift for end in (scaling.lowest, HIGHEST))
        low, high = scaling.ranges.get(j, spanned)
        codes = scaling.codes(j)
        note = "".join(f"; the code {code:g} is the input {to}" for code, to in codes.items())
        yield comment(f"{word}: steps of {2.0**-shift:.6g} from {low:.6g} to {high:.6g}{note}")
        yield f"#define {upper}_SHIFT_{word} ({shift})"
        yield f"#define {upper}_ZERO_{word} ({zero})"
        if 0 <= shift <= 30:
            steps = f"(int64_t)(x) * {2**shift}"
        elif -60 <= shift < 0:
            steps = f"(((int64_t)(x) + {2 ** (-shift - 1)}) >> {-shift})"
        else:
            continue
        whole = {int(code): to for code, to in codes.items() if code % 1 == 0 and abs(code) < 2**32}
        tests = "".join(f"(int64_t)(x) == {code} ? {to} : " for code, to in whole.items())
        scaled = f"{upper}_CLAMP({steps} - {upper}_ZERO_{word})"
        scaled = f"((int16_t)({tests}{scaled}))" if tests else scaled
        yield f"#define {upper}_INPUT_{word}(x) {scaled}"


def _encoding(names: Constants, scaling: Scaling) -> Iterator[str]:
    """Write the statements that scale the cells that are not inputs as they stand."""
    for j, constant in enumerate(names.columns):
        cell, (shift, zero) = f"row[{constant}]", scaling.scales[j]
        if scaling.scales[j] != InputScale():
            yield f"{cell} = {names.name}_input(values + {constant}, {2.0**shift!r}, {zero}.0);"
        for code, reserved in scaling.codes(j).items():
            test = f"{cell} != {names.upper}_MISSING && values[{constant}] == {float(code)!r}"
            yield f"if ({test}) {cell} = {reserved};"
