"""XML elements, and those that say how PMML reads a column's cells."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

from polycarve.export.cells import MISSING, NUMBER_GAPS, level_numbers, padded_texts
from polycarve.export.lowering import missing_numbers
from polycarve.tables.schema import UNSEEN, Column, Level


def element(tag: str, *children: Element, text: object = None, **attributes: object) -> Element:
    """Make an element, whose text and attributes may be numbers and truths too."""
    made = Element(tag, {word: _spelt(value) for word, value in attributes.items()})
    made.extend(children)
    made.text = None if text is None else _spelt(text)
    return made


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def predicate(field: str, operator: str, value: object) -> Element:
    """Compare a field with a constant."""
    return element("SimplePredicate", field=field, operator=operator, value=value)


def types(kind: str, is_category: bool = False) -> dict[str, str]:
    """Return the attributes of a field of this data type."""
    is_amount = kind == "double" and not is_category
    return {"optype": "continuous" if is_amount else "categorical", "dataType": kind}


def data_type(levels: Sequence[Level]) -> str:
    """Return PMML's type for some levels or classes."""
    kinds = {type(level) for level in levels}
    if kinds == {int} and all(abs(int(level)) < 2**31 for level in levels):
        return "integer"
    return "boolean" if kinds == {bool} else "double" if kinds == {float} else "string"


def cell_type(column: Column) -> str:
    """Return the type in which a column's cells are read. Text also takes numbers and truths."""
    is_number = column.kind == "number" or data_type(column.levels) == "double"
    return "double" if is_number else "string"


def spellings(column: Column) -> dict[Any, int]:
    """Return the cells that a category knows, each with its level's position or `MISSING`."""
    return level_numbers(column) if cell_type(column) == "double" else padded_texts(column)


def data_field(column: Column) -> Element:
    """Declare a column. Other text among numbers is invalid, and never taken for missing."""
    known = spellings(column) if column.kind == "category" else {}
    gaps = [cell for cell, code in known.items() if code == MISSING]
    if cell_type(column) == "double":
        gaps += (*NUMBER_GAPS, *column.spelling.missing)
        gaps += missing_numbers(column)
    values = [element("Value", value=cell, property="missing") for cell in dict.fromkeys(gaps)]
    if column.required:  # once its levels are listed, any other is invalid
        values += [element("Value", value=cell) for cell in known if cell not in gaps]
    kinds = types(cell_type(column), column.kind == "category")
    field = element("DataField", *values, name=column.name, **kinds)
    if unit := ("days since 1970-01-01" if column.date else column.spelling.time_unit):
        field.set("displayName", f"{column.name}, in {unit}")
    return field


def mining_field(column: Column) -> Element:
    """Name a column as an input. A row that lacks a required cell is invalid."""
    treatment = {"missingValueTreatment": "returnInvalid"} if column.required else {}
    return element("MiningField", name=column.name, **treatment)


def level_position(column: Column) -> Element:
    """Return the expression that turns a category's cell into its level's position."""
    rows = (
        element("row", element("cell", text=cell), element("position", text=code))
        for cell, code in spellings(column).items()
        if code != MISSING
    )
    return element(
        "MapValues",
        element("FieldColumnPair", field=column.name, column="cell"),
        element("InlineTable", *rows),
        outputColumn="position",
        dataType="double",
        defaultValue=UNSEEN,
    )
