"""An integer program as C arrays, and the flash and RAM that it takes on a Cortex-M0.

Each field of a table is an array of the narrowest type. A field that is the same in every record,
or that counts up, needs no array; the compiler then also drops the code that it makes idle.
"""

from collections.abc import Iterable
from typing import NamedTuple

from polycarve.export.c.rounding import WholeSum
from polycarve.export.c.scaling import Scaling
from polycarve.export.c.steps import Add, Cut, IntegerProgram, Test
from polycarve.export.templates import features_of

# The bytes of Thumb code that each feature adds with gcc 12 at -Os: the least that bound a thousand
# random nets, and a margin in "always". The tests check the bound on other nets.
_CODE_BYTES = {
    "always": 32,
    "amount": 60,
    "match": 42,
    "excess": 28,
    "cut": 28,
    "test": 16,
    "add": 49,
    "highest": 52,
    "ordered": 29,
    "reading": 115,
    "rescaled": 41,
    "coarse": 26,
    "code": 54,
}
_BYTES_PER_ARRAY = 9  # its address, the instructions that read it, and padding
_BYTES_PER_WIDE_NUMBER = 4  # a constant that does not fit into an instruction
_BYTES_PER_REQUIRED = 24  # the test for a missing cell that has no stand-in
_FRAME_BYTES = 128  # saved and spilled registers, from `predict_raw` down


class Field(NamedTuple):
    """One number for each record of a table."""

    values: tuple[int, ...]

    @property
    def stride(self) -> int | None:
        """0 if the values are all the same, 1 if they count up, and None if they need an array."""
        first = self.values[0]
        fitting = (s for s in (0, 1) if all(v == first + s * k for k, v in enumerate(self.values)))
        return next(fitting, None)

    @property
    def width(self) -> int:
        """The bytes of the narrowest type that holds every value."""
        low, high = min(self.values), max(self.values)
        bits = high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1
        return 1 if bits <= 8 else 2 if bits <= 16 else 4

    @property
    def c_type(self) -> str:
        """That type's name."""
        return f"{'u' if min(self.values) >= 0 and self.width < 4 else ''}int{8 * self.width}_t"

    @property
    def flash(self) -> int:
        """The bytes that it takes, with the code that reads it."""
        if self.stride is None:
            return self.width * len(self.values) + _BYTES_PER_ARRAY
        return 0 if 0 <= self.values[0] < 256 else _BYTES_PER_WIDE_NUMBER


class Layout:
    """The tables that `m_predict` and `m_predict_raw` read.

    Attributes
    ----------
    fields : dict of str to Field
        By `table_field`, such as `cut_low`.
    counts : dict of str to int
        The records in each table. The steps are numbered through the cuts, the tests and the adds,
        and the numbers after those end the walk.
    features : set of str
        The kind of net, and the tables that have records. "raw" if whole readings are taken,
        "rescaled" if some are not inputs as they stand, and "coarse" if some lose low bits.
    """

    def __init__(self, tables: IntegerProgram) -> None:
        self.tables, self.features = tables, features_of(tables.program)
        self.fields: dict[str, Field] = {}
        self.counts: dict[str, int] = {}
        self._terms: list[dict[str, int]] = []
        self._firsts: dict[tuple[tuple[int, int], ...], int] = {}
        self._add("amount", (amount._asdict() for amount in tables.amounts))
        self._add("match", (match._asdict() for match in tables.matches))
        self._add("excess", (self._sum(e.sum) | {"shift": e.shift} for e in tables.excesses))
        self._add_steps()
        self._add("term", self._terms)
        if tables.program.answer == "label":
            self._add("rule", ({"class": result.label} for result in tables.program.results))
        self._add_readings(tables.scaling)

    @property
    def flash(self) -> int:
        """The most bytes of code and tables, without the extras."""
        code = sum(_CODE_BYTES.get(feature, 0) for feature in ("always", *self.features))
        code += _BYTES_PER_REQUIRED * len(self.tables.program.net.required_columns)
        return code + sum(field.flash for field in self.fields.values())

    @property
    def ram(self) -> int:
        """The most bytes of stack that a call takes. Nothing else is kept in RAM."""
        net = self.tables.program.net
        return 2 * len(net.columns) + 2 * len(self.tables.slots) + 4 * net.n_outputs + _FRAME_BYTES

    def _add(self, table: str, records: Iterable[dict[str, int]]) -> None:
        listed = list(records)
        self.counts[table] = len(listed)
        if listed:
            self.features.add(table)
            for name in listed[0]:
                self.fields[f"{table}_{name}"] = Field(tuple(record[name] for record in listed))

    def _sum(self, whole: WholeSum) -> dict[str, int]:
        """Return a sum's fields. Sums with the same terms share them."""
        if whole.terms not in self._firsts:
            self._firsts[whole.terms] = len(self._terms) if whole.terms else 0
            self._terms += [{"slot": slot, "weight": weight} for slot, weight in whole.terms]
        first = self._firsts[whole.terms]
        return {"constant": whole.constant, "first": first, "count": len(whole.terms)}

    def _add_steps(self) -> None:
        steps = self.tables.steps
        order = sorted(
            range(len(steps)), key=lambda k: ((Cut, Test, Add).index(type(steps[k])), -k)
        )
        numbers = {position: number for number, position in enumerate(order)}

        def number(position: int) -> int:
            return numbers[position] if position >= 0 else len(steps) - 1 - position

        records: dict[str, list[dict[str, int]]] = {"cut": [], "test": [], "add": []}
        for step in (steps[position] for position in order):
            if isinstance(step, Add):
                links = {"output": step.output, "next": number(step.next)}
                records["add"].append(self._sum(step.sum) | links)
                continue
            links = {"yes": number(step.yes), "no": number(step.no)}
            if isinstance(step, Cut):
                records["cut"].append(step._asdict() | links)
            else:
                records["test"].append(self._sum(step.sum) | links)
        for table, listed in records.items():
            self._add(table, listed)
        self.start = number(self.tables.start)
        adds = (step for position in order if isinstance(step := steps[position], Add))
        self.rules_of_adds = Field(tuple(add.rule for add in adds))

    def _add_readings(self, scaling: Scaling) -> None:
        """Add what turns whole readings into inputs, unless a column's range is past 32 bits."""
        used = self.tables.program.net.used_columns
        readings = [{"column": j} | _whole_scale(*scaling.scales[j]) for j in used]
        if any(abs(r["origin"]) >= 2**31 or r["shift"] < -30 for r in readings):
            return
        self.features.add("raw")
        if any(r["shift"] or r["origin"] for r in readings):
            self.features.add("rescaled")
            self.features |= {"coarse" for reading in readings if reading["shift"] < 0}
        else:
            readings = [{"column": j} for j in used]
        self._add("reading", readings)
        codes = [(j, code, to) for j in used for code, to in scaling.codes(j).items()]
        whole = [(j, int(code), to) for j, code, to in codes if code % 1 == 0 and abs(code) < 2**31]
        self._add("code", ({"column": j, "reading": code, "input": to} for j, code, to in whole))


def _whole_scale(shift: int, zero: int) -> dict[str, int]:
    """Return a scale in a form that needs no 64-bit arithmetic.

    With a shift of 0 or more, the input is `(reading - origin << shift) - rest`. Otherwise it is
    the reading, shifted to the right and rounded, less the origin.
    """
    if shift <= 0:
        return {"shift": shift, "origin": zero, "rest": 0}
    origin = (zero + 2 ** (shift - 1)) >> shift
    # Past a shift of 17 every reading but the origin is clamped, so a greater one changes nothing.
    rest = min(max(zero - (origin << shift), -(2**15)), 2**15)
    return {"shift": min(shift, 17), "origin": origin, "rest": rest}
