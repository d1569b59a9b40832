"""Flat formulas as PMML's expressions and derived fields."""

from xml.etree.ElementTree import Element

from polycarve.export.formulas.flat import FlatFormulas
from polycarve.export.formulas.nodes import COMPARISONS, Apply, Formula, Reference, apply
from polycarve.export.pmml.fields import element, level_position, types

_FUNCTIONS = {
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    "=": "equal",
    "missing": "isMissing",
    "join": "concat",
}
_KINDS = {"join": "string", "trim": "string"}
_KINDS |= dict.fromkeys((*COMPARISONS, "and", "or", "missing"), "boolean")


def expression(formula: Formula) -> Element:
    """Write a flat formula."""
    match formula:
        case Reference(name):
            return element("FieldRef", field=name)
        case Apply("trim", (text,)):
            return expression(apply("trimBlanks", apply("replace", text, " +", " ")))
        case Apply(operation, arguments):
            function = _FUNCTIONS.get(operation, operation)
            return element("Apply", *map(expression, arguments), function=function)
        case float() | int():
            return element("Constant", text=repr(float(formula)), dataType="double")
    return element("Constant", text=formula or " ", dataType="string")  # empty would be missing


def derived_fields(flat: FlatFormulas, model: Element) -> list[Element]:
    """Return the fields that a model's element needs. Plain bins leave some formulas unread."""
    net, fields, kinds = flat.program.net, {}, {}
    for j in (j for j in net.used_columns if net.columns[j].kind == "category"):
        fields[flat.cells[j].name] = level_position(net.columns[j])
    for reference, formula in flat.defined.items():
        fields[reference.name] = expression(formula)
        if isinstance(formula, Apply) and formula.operation in _KINDS:
            kinds[reference.name] = _KINDS[formula.operation]
    read = _names_in(model)
    for name in reversed(fields):
        read |= _names_in(fields[name]) if name in read else set()
    return [
        element("DerivedField", value, name=name, **types(kinds.get(name, "double")))
        for name, value in fields.items()
        if name in read
    ]


def _names_in(part: Element) -> set[str | None]:
    """Return the names of the fields that an element reads, among other names."""
    return {inner.get("field", inner.get("name")) for inner in part.iter()}
