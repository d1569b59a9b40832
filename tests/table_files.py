"""A small table with a column of each kind, and ways to save and read files in tests."""

import csv
import io
import warnings

import numpy as np
import polars as pl

from polycarve.files.matching import ModelSource
from polycarve.files.options import FileOptions
from polycarve.files.read import read_table
from polycarve.files.series import as_series
from polycarve.files.training import TrainingSource
from polycarve.tables.encode import decode, encode


def shop(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    amount = rng.normal(2000, 2500, rows).round(2)
    return pl.DataFrame(
        {
            "amount": pl.Series(amount).scatter([3], None),
            "age": rng.integers(18, 80, rows),
            "city": rng.choice(["New York", "Málaga", "niño, el", "O'Fallon"], rows),
            "zip": rng.choice(["01234", "90210"], rows),
            "churn": np.where(amount > 2000, "yes", "no"),
        }
    )


def as_csv(rows, separator=",", **marks):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **marks}).writerows(rows)
    return text.getvalue()


def save(folder, content, name="t.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def noted(function, *args, **options):
    """Return a call's result, and its notes as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*args, **options)
    return result, "\n".join(str(warning.message.args[0]) for warning in caught)


def read(path, **options):
    return noted(read_table, path, **options)


def train(path, target="y", **options):
    return noted(lambda: TrainingSource(path, FileOptions(target=target, **options)).read())


def prepared(X, y, groups=None, task="classification", **options):
    """Return the table that an estimator with these options would learn from, and the notes."""
    from polycarve.estimators.inputs import training_table

    return noted(training_table, X, y, groups=groups, task=task, params=options)


def names(table):
    return [column.name for column in table.columns]


def rows_of(table):
    """Return a training table's features as its model will see them."""
    matrix = encode(table.columns, table.frame)
    return [tuple(decode(table.columns, row).values()) for row in matrix]


def cells_of(table, name):
    return [row[names(table).index(name)] for row in rows_of(table)]


def batch_rows(batch):
    """Return a streamed batch's features and target."""
    columns = [as_series(cells) for cells in (*batch.frame.data, *batch.target.data)]
    return list(zip(*columns, strict=True))


def for_model(path, net, labels="no", **options):
    return noted(lambda: ModelSource(path, net, FileOptions(**options), labels).read())


def first_rows(part):
    return batch_rows(next(part.read()))
