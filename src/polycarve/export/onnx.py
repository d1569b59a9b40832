"""A net as a batched ONNX graph of standard operators."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError, check_choice, require
from polycarve.export.onnx_graph import Graph
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.votes import check_points

OUTPUTS = ("label", "probabilities", "rule", "index")


def to_onnx(
    model: Any,
    *,
    inputs: Literal["matrix", "columns"] = "matrix",
    outputs: Sequence[str] = OUTPUTS[:3],
) -> Any:
    """Write a model as an ONNX graph.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    inputs : {"matrix", "columns"}
        "matrix" takes `X`, doubles of shape (rows, columns): NaN for missing, and a level's
        position, or -1 if unseen. "columns" takes one input of shape (rows,) for each used
        column, under its name: text for a category of text, with "" for missing, else doubles.
    outputs : sequence of {"label", "probabilities", "rule", "index"}
        As `predict`, `predict_proba`, `apply` and `predict_index` give them.

    Returns
    -------
    onnx.ModelProto
        Its metadata lists the columns, their levels and the classes.

    Examples
    --------
    >>> import numpy as np, onnxruntime, polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> session = onnxruntime.InferenceSession(polycarve.to_onnx(net).SerializeToString())
    >>> session.run(["label"], {"X": np.array([[31.0], [30.0]])})[0].tolist()
    ['hot', 'fine']
    """
    net = as_net(model)
    wanted = list(dict.fromkeys([outputs] if isinstance(outputs, str) else outputs))
    check_choice("form of ONNX input", inputs, ("matrix", "columns"))
    for word in wanted or [""]:
        check_choice("ONNX output", word, OUTPUTS)
    check_points(net, 2**52, "a double")
    graph = Graph(require("onnx", "onnx"), net)
    cells, position = graph.matrix() if inputs == "matrix" else graph.columns(wanted)
    sides, order = graph.planes(cells, position)
    results = (graph.first if net.combine == "first" else graph.vote)(sides, order)
    if "label" in wanted:
        labels = _labels(net)
        label = graph.node("Gather", labels, results["index"][0])
        results["label"] = label, labels.dtype, ["rows"]
    return graph.finish({word: results[word] for word in wanted})


def _labels(net: PolytopeNet) -> np.ndarray:
    labels = net.classes_
    if labels.dtype.kind == "O" and not all(isinstance(label, str) for label in labels):
        raise PolycarveError(
            "The classes fit no one type of tensor. Ask for the output 'index' instead of 'label'."
        )
    return labels
