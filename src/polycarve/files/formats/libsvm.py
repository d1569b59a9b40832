"""The sparse text of libsvm."""

import io

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.formats.stored import Stored
from polycarve.files.limits import check_expanded
from polycarve.files.source import Loaded, TableFile


def read_libsvm(file: Stored) -> TableFile:
    """Read libsvm text. Index 3 is the column `x3`, and the label is `label`."""
    from sklearn.datasets import load_svmlight_file

    text = file.text()
    lines = [line.partition("#")[0].split(None, 1) for line in text.split("\n")]
    try:
        matrix, _ = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise PolycarveError(
            f"{file.name} is not valid libsvm text: {str(error)[:200].rstrip('.')}. "
            "Each line is a label and then index:value pairs, by rising index."
        ) from None
    check_expanded(matrix.shape[0], matrix.shape[1], file.name)
    first = 0 if (matrix.indices == 0).any() else 1
    names = [f"x{j}" for j in range(first, matrix.shape[1])]
    columns = map(pl.Series, matrix.toarray(order="F").T[first:])
    labels = pl.Series([line[0] for line in lines if line], dtype=pl.String)
    rows = np.flatnonzero([bool(line) for line in lines]) + 1
    source = Loaded(file.name, [*names, "label"], [*columns, labels], rows, typed=False)
    source.sparse, source.target = True, "label"
    return source
