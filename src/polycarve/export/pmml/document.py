"""A net as a PMML document.

Derived fields do the arithmetic in the net's own order, so labels and scores are exact. The model
element on top of them is a `Scorecard` for two classes with points, a `RegressionModel` for a
number, and otherwise a `TreeModel` with a node for each class.
"""

import re
from typing import Any
from xml.etree.ElementTree import Element, indent, tostring

from polycarve import __version__
from polycarve.errors import PolycarveError
from polycarve.evaluation.reason_codes import MAX_REASONS, ReasonCodes, Wording
from polycarve.export.formulas.outputs import number_outputs
from polycarve.export.formulas.writing import RULE, Cell, Formula, Formulas, Named, apply
from polycarve.export.lowering import lower
from polycarve.export.pmml.fields import (
    data_field,
    data_type,
    element,
    level_position,
    predicate,
    types,
)
from polycarve.export.pmml.scorecard import scorecard
from polycarve.model.arguments import class_index, whole_number
from polycarve.model.net import PolytopeNet, as_net

USUAL_REASONS = 4
_FUNCTIONS = {
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "<": "lessThan",
    "<=": "lessOrEqual",
    "=": "equal",
    "missing": "isMissing",
    "join": "concat",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_pmml(
    model: Any, reasons: int | None = None, wording: Wording | None = None, against: Any = None
) -> str:
    """Write a model as PMML 4.4.

    Its outputs are `label`, `probability(CLASS)`, `score` and `rule`, or for a number `value` and
    `rule`. A scorecard of two classes is a `Scorecard`, which also gives `reason_1` and so on.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    reasons : int, optional
        How many reasons a scorecard gives; by default 4.
    wording, against
        As in `reason_codes`.

    Returns
    -------
    str

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> "<TreeModel" in polycarve.to_pmml(net)
    True
    """
    return Document(as_net(model), reasons, wording, against).text()


def _fields_in(part: Element) -> set[str | None]:
    """Return the names of the fields that an element reads, among other names."""
    return {inner.get("field", inner.get("name")) for inner in part.iter()}


class Document:
    """The parts of one document.

    Attributes
    ----------
    outputs : dict of str to str
        Each output's usual name, and the one that it has here if a column has taken that.
    plan : ReasonCodes or None
        For a scorecard.
    """

    def __init__(
        self,
        net: PolytopeNet,
        reasons: int | None = None,
        wording: Wording | None = None,
        against: Any = None,
    ) -> None:
        self.net, self.program = net, lower(net)
        self._taken = {column.name for column in net.columns}
        # Derived fields start with more underscores than any column does.
        underscores = (len(name) - len(name.lstrip("_")) for name in self._taken)
        self._prefix = "_" * (1 + max(underscores, default=0))
        self.formulas = Formulas(self.program, self._prefix)
        self.outputs: dict[str, str] = {}
        self.plan, self.reasons = None, 0
        if self.program.answer == "margin" and not net.is_ordered and net.used_columns:
            self.plan = ReasonCodes.of(net, wording, against)
            self._is_against_positive = against is None or class_index(net, against) == net.positive
            given = USUAL_REASONS if reasons is None else reasons
            self.reasons = min(whole_number("The count of reasons", given), MAX_REASONS)
        elif (reasons, wording, against) != (None, None, None):
            raise PolycarveError(
                "PMML has reason codes only for a scorecard: two classes, and points that add up. "
                "Leave out the options for reasons, or fit with combine='vote' (--combine vote)."
            )

    def text(self) -> str:
        """Return the XML."""
        net = self.net
        outputs = self._outputs()
        named = net.training.target if net.training else None
        target = self._free("points" if self.plan else named or "target")
        if self.plan:
            field, model = self._scorecard(self.plan, target)
        else:
            field, model = self._regression(target) if net.is_regressor else self._tree(target)
        columns = [net.columns[j] for j in net.used_columns]
        schema = element("MiningSchema", *(element("MiningField", name=c.name) for c in columns))
        schema.append(element("MiningField", name=target, usageType="target"))
        model[:0] = [schema, outputs]
        model.insert(2, element("LocalTransformations", *self._derived_fields(model)))
        application = element("Application", name="polycarve", version=__version__)
        fields = [*map(data_field, columns), field]
        root = element(
            "PMML",
            element("Header", application, description=f"A model of size {net.size}"),
            element("DataDictionary", *fields, numberOfFields=len(fields)),
            model,
            xmlns="http://www.dmg.org/PMML-4_4",
            version="4.4",
        )
        indent(root, "  ")
        xml = tostring(root, "unicode").replace("\r", "&#13;")
        if found := _NOT_IN_XML.search(xml):
            raise PolycarveError(
                f"A name, level or class holds the character {found[0]!r}, which XML cannot carry. "
                "Remove it from the table and fit again."
            )
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}\n'

    def _free(self, name: str) -> str:
        """Return a field name that is not taken yet, and take it."""
        name = name.lstrip("_") or "target"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    # Expressions

    def _cell_name(self, j: int) -> str:
        column = self.net.columns[j]
        return f"{self._prefix}level {j + 1}" if column.kind == "category" else column.name

    def _expression(self, formula: Formula) -> Element:
        if isinstance(formula, Cell | Named):
            name = formula.name if isinstance(formula, Named) else self._cell_name(formula.column)
            return element("FieldRef", field=name)
        if isinstance(formula, str):
            return element("Constant", text=formula, dataType="string")
        if isinstance(formula, int | float):
            return element("Constant", text=repr(float(formula)), dataType="double")
        function = _FUNCTIONS.get(formula.operation, formula.operation)
        return element("Apply", *map(self._expression, formula.arguments), function=function)

    def _derived_fields(self, model: Element) -> list[Element]:
        categories = (j for j in self.net.used_columns if self.net.columns[j].kind == "category")
        expressions = {self._cell_name(j): level_position(self.net.columns[j]) for j in categories}
        expressions |= {name: self._expression(f) for name, f in self.formulas.defined.items()}
        # Plain bins leave some formulas unread.
        read = _fields_in(model)
        for name in reversed(expressions):
            read |= _fields_in(expressions[name]) if name in read else set()
        listing = () if self.net.is_ordered else (f"{self._prefix}{RULE}",)
        fields = []
        for name, expression in (item for item in expressions.items() if item[0] in read):
            is_text = name.partition(" part ")[0] in listing
            kind = "string" if is_text else "double"
            fields.append(element("DerivedField", expression, name=name, **types(kind)))
        return fields

    def _output(self, name: str, kind: str, *expression: Element, **attributes: object) -> Element:
        self.outputs[name] = self._free(name)
        attributes = {"feature": "transformedValue"} | attributes
        return element(
            "OutputField", *expression, name=self.outputs[name], **types(kind), **attributes
        )

    def _outputs(self) -> Element:
        net, formulas, fields = self.net, self.formulas, []
        if self.plan:  # a scorecard predicts its points, so the label is derived
            kind = data_type(net.classes)
            labels = (element("Constant", text=label, dataType=kind) for label in net.classes)
            is_first = self._expression(apply("=", formulas.label(), 0.0))
            choice = element("Apply", is_first, *labels, function="if")
            fields.append(self._output("label", kind, choice))
        elif net.classes:
            fields.append(self._output("label", data_type(net.classes), feature="predictedValue"))
        for name, formula in number_outputs(formulas).items():
            fields.append(self._output(name, "double", self._expression(formula)))
        rule = self._expression(formulas.rule())
        if not net.is_ordered:
            spaced = element("Apply", rule, *map(self._expression, (" +", " ")), function="replace")
            rule = element("Apply", spaced, function="trimBlanks")
        fields.append(self._output("rule", "integer" if net.is_ordered else "string", rule))
        for rank in range(1, self.reasons + 1):
            fields.append(self._output(f"reason_{rank}", "string", feature="reasonCode", rank=rank))
        return element("Output", *fields)

    # The three models, each with its target's field

    def _regression(self, target: str) -> tuple[Element, Element]:
        predictor = element("NumericPredictor", name=self.formulas.points(0).name, coefficient=1)
        table = element("RegressionTable", predictor, intercept=0)
        field = element("DataField", name=target, **types("double"))
        return field, element("RegressionModel", table, functionName="regression")

    def _tree(self, target: str) -> tuple[Element, Element]:
        classes, chosen = self.net.classes, self.formulas.label().name
        nodes = (
            element("Node", predicate(chosen, "equal", k), score=label)
            for k, label in enumerate(classes)
        )
        values = (element("Value", value=label) for label in classes)
        root = element("Node", element("True"), *nodes)
        model = element("TreeModel", root, functionName="classification")
        return element("DataField", *values, name=target, **types(data_type(classes), True)), model

    def _scorecard(self, plan: ReasonCodes, target: str) -> tuple[Element, Element]:
        (lead,) = self.formulas.scores()
        total = lead if self._is_against_positive else apply("*", -1.0, lead)
        model = scorecard(plan, self.formulas, total, self._expression)
        return element("DataField", name=target, **types("double")), model
