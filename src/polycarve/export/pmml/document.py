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
from polycarve.export.comparison import Output, outputs_of
from polycarve.export.formulas.flat import FlatFormulas
from polycarve.export.formulas.nodes import Formula, Reference, apply
from polycarve.export.formulas.writing import Formulas
from polycarve.export.identifiers import free_prefix
from polycarve.export.lowering import lower
from polycarve.export.pmml.expressions import derived_fields, expression
from polycarve.export.pmml.fields import (
    data_field,
    data_type,
    element,
    mining_field,
    predicate,
    types,
)
from polycarve.export.pmml.scorecard import scorecard
from polycarve.model.arguments import class_index, whole_number
from polycarve.model.net import PolytopeNet, as_net

USUAL_REASONS = 4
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


class Document:
    """The parts of one document.

    Attributes
    ----------
    outputs : dict of Output to str
        Each output's name, which is not the usual one if a column has taken that.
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
        prefix = free_prefix("_", self._taken)  # of derived fields
        cells = {
            j: Reference(f"{prefix}level {j + 1}" if column.kind == "category" else column.name)
            for j, column in enumerate(net.columns)
        }
        self._formulas = Formulas(self.program)
        self._flat = FlatFormulas(self.program, cells, prefix)
        self.outputs: dict[Output, str] = {}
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
        schema = element("MiningSchema", *map(mining_field, columns))
        schema.append(element("MiningField", name=target, usageType="target"))
        model[:0] = [schema, outputs]
        model.insert(2, element("LocalTransformations", *derived_fields(self._flat, model)))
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

    def _field(self, output: Output) -> Reference:
        """Return the derived field of an output. That of the label holds the class's position."""
        formula = self._formulas.output(output, range(len(self.net.classes)))
        return self._flat.define(output.numbered, formula)

    def _output(self, output: Output, kind: str, *value: Element, **facts: object) -> Element:
        self.outputs[output] = self._free(output.name(self.net))
        facts = {"feature": "transformedValue"} | facts
        return element("OutputField", *value, name=self.outputs[output], **types(kind), **facts)

    def _outputs(self) -> Element:
        net, label, fields = self.net, Output("label"), []
        kind = data_type(net.classes)
        if self.plan:  # a scorecard predicts its points, so the label is derived
            labels = (element("Constant", text=name, dataType=kind) for name in net.classes)
            is_first = expression(apply("=", self._field(label), 0))
            choice = element("Apply", is_first, *labels, function="if")
            fields.append(self._output(label, kind, choice))
        elif net.classes:
            fields.append(self._output(label, kind, feature="predictedValue"))
        rule = "integer" if net.is_ordered else "string"
        for output in (output for output in outputs_of(net) if output != label):
            kind = rule if output.field == "rule" else "double"
            fields.append(self._output(output, kind, expression(self._field(output))))
        for k in range(self.reasons):
            reason = Output("reasons", k)
            fields.append(self._output(reason, "string", feature="reasonCode", rank=k + 1))
        return element("Output", *fields)

    # The three models, each with its target's field

    def _regression(self, target: str) -> tuple[Element, Element]:
        predictor = element(
            "NumericPredictor", name=self._field(Output("score")).name, coefficient=1
        )
        table = element("RegressionTable", predictor, intercept=0)
        field = element("DataField", name=target, **types("double"))
        return field, element("RegressionModel", table, functionName="regression")

    def _tree(self, target: str) -> tuple[Element, Element]:
        classes, chosen = self.net.classes, self._field(Output("label")).name
        nodes = (
            element("Node", predicate(chosen, "equal", k), score=label)
            for k, label in enumerate(classes)
        )
        values = (element("Value", value=label) for label in classes)
        root = element("Node", element("True"), *nodes)
        model = element("TreeModel", root, functionName="classification")
        return element("DataField", *values, name=target, **types(data_type(classes), True)), model

    def _scorecard(self, plan: ReasonCodes, target: str) -> tuple[Element, Element]:
        lead = self._field(Output("score"))
        total: Formula = lead if self._is_against_positive else apply("*", -1.0, lead)
        model = scorecard(plan, self._flat, total)
        return element("DataField", name=target, **types("double")), model
