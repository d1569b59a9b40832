import json
import math
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
from export_nets import (
    as_table,
    large_nets,
    numbers,
    one_rule,
    rows_for,
    slow,
    straining_nets,
    value,
)
from nets import random_net, reference_index, reference_points

from polycarve import PolycarveError, to_onnx
from polycarve.export.check import check_onnx
from polycarve.model.terms import IsLevel, IsMissing, Term
from polycarve.tables.schema import Column

NETS, LARGE = straining_nets(), large_nets()


def run(graph, **inputs):
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, inputs)


@pytest.mark.parametrize("inputs", ["matrix", "columns"])
@pytest.mark.parametrize("name", [*NETS, *slow(LARGE)])
def test_every_output_on_the_planes(name, inputs):
    net = (NETS | LARGE)[name]
    X = as_table(net, rows_for(net, 600 if net.size < 200 else 60))
    assert check_onnx(net, X, inputs).differences == ()


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_any_number_of_rows(combine, count):
    net = NETS[f"{combine} hostile"]
    rows = rows_for(net)[-500:][:count]
    (index,) = run(to_onnx(net, outputs=["index"]), X=rows)
    assert index.tolist() == [reference_index(net, row) for row in rows]


@pytest.mark.parametrize("name", ["card-number", "tree-number"])
def test_a_value_is_the_float_of_the_definition(name):
    net = NETS[name]
    rows = rows_for(net, 200)
    assert run(to_onnx(net), X=rows)[0].tolist() == [reference_points(net, row)[0] for row in rows]


def test_a_weight_that_is_1_as_a_float32_is_kept():
    net = one_rule(numbers(2), [value(0, 1.00000001), value(1, -1.0)], 0.0)
    assert run(to_onnx(net), X=np.array([[1e9, 1e9 + 5]]))[0].tolist() == ["yes"]


@pytest.mark.parametrize("classes", [(10, -3), ("z", "年"), (True, False), (0.1, 2.0)])
def test_labels_keep_their_type(classes):
    net = one_rule(numbers(3), map(value, range(3)), 0.6, classes)
    labels = run(to_onnx(net), X=np.array([[0.3, 0.2, 0.1], [0.1, 0.2, 0.3]]))[0].tolist()
    assert [(label, type(label)) for label in labels] == [(c, type(c)) for c in classes]


def test_columns_take_levels_as_they_are():
    columns = [Column("job", "category", levels=("a", "b")), Column("n", "category", levels=(7, 9))]
    terms = [Term(IsLevel(0, 1), 1.0), Term(IsMissing(0), 2.0)]
    net = one_rule(columns, [*terms, Term(IsLevel(1, 1), 1.0), Term(IsMissing(1), -2.0)], 1.5)
    job, n = np.array(["B ", "b", "c", "?", ""], object), np.array([9, 1, 9, 7, math.nan])
    labels = run(to_onnx(net, inputs="columns"), job=job, n=n)[0]
    assert labels.tolist() == ["yes", "no", "no", "yes", "no"]


def test_operators_are_standard_and_names_are_intact():
    net = NETS["first hostile"]
    graph = to_onnx(net)
    assert {node.domain for node in graph.graph.node} == {""}
    metadata = {entry.key: json.loads(entry.value) for entry in graph.metadata_props}
    assert metadata["columns"] == [column.name for column in net.columns]
    assert metadata["classes"] == list(net.classes)


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        (random_net(0), {"outputs": ["proba"]}, "probabilities"),
        (random_net(0), {"inputs": "frame"}, "matrix"),
        (replace(random_net(0), classes=(1, "a", 2)), {}, "'index'"),
        (one_rule([Column("label")], [value(0)], 0.0), {"inputs": "columns"}, "'label'"),
        (
            one_rule([Column("k", "category", levels=("",))], [Term(IsLevel(0, 0), 1.0)], 0.5),
            {"inputs": "columns"},
            "empty text",
        ),
    ],
)
def test_what_onnx_cannot_express_is_refused(net, options, message):
    with pytest.raises(PolycarveError, match=message):
        to_onnx(net, **options)
