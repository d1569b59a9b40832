"""The outputs by the names that a user sees, and the way back from them to `Answers`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polycarve.export.comparison import Answers, fired_matrix
from polycarve.export.formulas.writing import Formulas, Named
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Structure
from polycarve.tables.schema import LevelIndex


def _probability_names(net: Structure) -> list[str]:
    return [f"probability({label})" for label in net.classes]


def _score_names(net: Structure) -> list[str]:
    if net.is_regressor:
        return ["value"]
    return ["score"] if len(net.classes) == 2 else [f"score({label})" for label in net.classes]


def number_outputs(formulas: Formulas) -> dict[str, Named]:
    """Return the probabilities and the scores, or the predicted value."""
    names = _probability_names(formulas.net) + _score_names(formulas.net)
    return dict(zip(names, formulas.probabilities() + formulas.scores(), strict=True))


def read_outputs(net: PolytopeNet, output: Callable[[str], Sequence[Any]], engine: str) -> Answers:
    """Gather what an engine said. `output(name)` has an item for each row, or None for a gap."""

    def numbers(names: list[str]) -> np.ndarray:
        return np.array([output(name) for name in names], float).T

    rules = (
        numbers(["rule"])[:, 0]
        if net.is_ordered
        else [str(x or "").split() for x in output("rule")]
    )
    answers = Answers(
        None, fired_matrix(net, list(rules)), None, engine, score=numbers(_score_names(net))
    )
    if net.is_regressor:
        return answers
    labels = np.array(list(map(LevelIndex(net.classes).find, output("label"))))
    return answers._replace(label=labels, probabilities=numbers(_probability_names(net)))
