"""Reads an exported LP or MPS file into HiGHS, and asks which rows it admits."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, require
from polycarve.export.optimisation.program import input_names
from polycarve.model.parts import Structure


def read_lp(text: str) -> Any:
    """Return a quiet `highspy.Highs` that holds the text of an LP or MPS file."""
    highspy = require("highspy", "optimise")
    highs = highspy.Highs()
    highs.silent()
    with tempfile.TemporaryDirectory(prefix="polycarve-") as folder:
        path = Path(folder, "model.mps" if text.endswith("ENDATA\n") else "model.lp")
        path.write_text(text, "utf-8")
        if highs.readModel(str(path)) == highspy.HighsStatus.kError:
            raise PolycarveError("HiGHS cannot read the file. Narrow the bounds and export again.")
    return highs


class Admission:
    """Fixes an LP file's inputs at encoded rows."""

    def __init__(self, text: str, net: Structure, rows: np.ndarray) -> None:
        self._highs = highs = read_lp(text)
        self.engine = f"HiGHS {highs.version()}"
        lp, keys = highs.getLp(), {name: key for key, name in input_names(net).items()}
        inputs = {k: keys[name] for k, name in enumerate(lp.col_names_) if name in keys}
        self._positions = np.array(list(inputs), np.int32)
        self._values = np.empty((len(rows), len(inputs)))
        low, high, kinds = lp.col_lower_, lp.col_upper_, lp.integrality_
        covered = np.zeros(rows.shape, bool)  # whether the file can express each cell
        for values, (k, (role, j, level)) in zip(self._values.T, inputs.items(), strict=True):
            cells = rows[:, j]
            if role == "value":
                whole = bool(kinds) and int(kinds[k]) != 0
                values[:] = np.nan_to_num(cells, nan=min(max(0, low[k]), high[k]))
                fits = (low[k] <= cells) & (cells <= high[k])
                covered[:, j] |= fits & (cells % 1 == 0) if whole else fits
            else:
                values[:] = np.isnan(cells) if role == "missing" else cells == level
                covered[:, j] |= values == 1
        # The rules may fix a level's binary, and fixing it anew must not undo that.
        ends = (np.array(bounds)[self._positions] for bounds in (low, high))
        self._barred = (np.clip(self._values, *ends) != self._values).any(axis=1)
        self.within_bounds = np.flatnonzero(covered.all(axis=1))

    def admits(self, row: int) -> bool:
        """Say whether the constraints can hold with the inputs fixed at this row."""
        if self._barred[row]:
            return False
        values = self._values[row]
        self._highs.changeColsBounds(len(values), self._positions, values, values)
        self._highs.run()
        return self._highs.modelStatusToString(self._highs.getModelStatus()) == "Optimal"

    def prediction(self) -> float:
        """Return the number that a regressor's file gives the row that it last admitted."""
        return self._highs.getSolution().col_value[self._highs.getColByName("prediction")[1]]
