"""Runs a PMML document on PMML4S, an independent evaluator, through its package pypmml."""

import json
import shutil
import sys
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, require
from polycarve.evaluation.reason_codes import LEAST_COST, ReasonCodes, Wording
from polycarve.export.cells import table_cells
from polycarve.export.comparison import Check, compare, gather, model_answers, rows_to_check
from polycarve.export.pmml.document import Document, to_pmml
from polycarve.export.pmml.fields import cell_type
from polycarve.export.running import run_in_folder
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net

Records = list[dict[str, Any]]

# In a process of its own, which takes the Java machine with it when it ends.
_DRIVER = """
import json, pathlib, pypmml

pypmml.PMMLContext.getOrCreate(gateway="jpype")  # the default one opens a port
model = pypmml.Model.fromFile(str(pathlib.Path("model.pmml").resolve()))
answers = model.predict(pathlib.Path("rows.json").read_text("utf-8"))
pathlib.Path("answers.json").write_text(answers, "utf-8")
"""


def check_pmml(
    model: Any,
    X: Any,
    reasons: int | None = None,
    wording: Wording | None = None,
    against: Any = None,
) -> Check:
    """Run `to_pmml` on `X` in PMML4S, which needs Java, and compare it with the model."""
    document = Document(as_net(model), reasons, wording, against)
    text, version = document.text(), require("pypmml", "pmml").__version__
    if not shutil.which("java"):
        raise PolycarveError("The check needs java. Put it on the PATH.")
    files = {"model.pmml": text, "rows.json": json.dumps(as_records(document.net, X))}
    (answers,) = run_in_folder(files, [[sys.executable, "-c", _DRIVER]], ["answers.json"])
    return compare_records(document, X, json.loads(answers), f"PMML4S {version}")


def as_records(net: PolytopeNet, X: Any) -> Records:
    """Return a table as an evaluator takes it: numbers as doubles, and levels as they are."""
    cells = table_cells(net, X, lambda _, numbers: numbers)
    for column in (net.columns[j] for j in net.used_columns):
        if cell_type(column) == "string":
            cells[column.name] = [None if x is None else str(x) for x in cells[column.name]]
    rows = range(len(rows_to_check(net, X)))
    return [{name: own[i] for name, own in cells.items()} for i in rows]


def compare_records(document: Document, X: Any, answers: Records, engine: str) -> Check:
    """Compare an evaluator's outputs for each row of `X` with the model's, reasons included."""
    net, rows = document.net, rows_to_check(document.net, X)
    columns = {own: [row.get(name) for row in answers] for own, name in document.outputs.items()}
    wanted = model_answers(net, rows)
    if document.plan and document.reasons:
        wanted = wanted._replace(reasons=document.plan.choose(X, document.reasons))
    found = gather(net, wanted, engine, columns)
    ours, theirs = wanted.reasons, found.reasons
    if document.plan and ours is not None and theirs is not None:
        # PMML4S repeats the last reason where they run out.
        theirs[:, 1:][theirs[:, 1:] == theirs[:, :-1]] = None
        are_tied = _differ_only_in_ties(document.plan, rows, ours, theirs)
        ours[are_tied] = theirs[are_tied]
    return compare(net, rows, found, wanted=wanted)


def _differ_only_in_ties(
    plan: ReasonCodes, rows: np.ndarray, ours: np.ndarray, theirs: np.ndarray
) -> np.ndarray:
    """Say for each row whether both lists, of shape (rows, count), name equally costly columns."""
    costs = np.pad(plan.costs(rows), [(0, 0), (0, 1)])  # the last column is for no reason
    columns = {text: k for k, words in enumerate(plan.words) for text in words}
    column_of = np.vectorize(lambda text: columns.get(text, -1), [int])
    mine, other = (np.take_along_axis(costs, column_of(part), axis=1) for part in (ours, theirs))
    are_equal = (ours == theirs) | (
        (column_of(ours) != column_of(theirs)) & (abs(mine - other) < LEAST_COST)
    )
    return np.asarray(are_equal.all(axis=1))


TARGET = Target(to_pmml, check_pmml, ("reasons", "wording", "against"))
