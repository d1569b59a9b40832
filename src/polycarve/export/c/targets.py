"""The two C targets: how to write each, and how to check it with a real compiler."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

from polycarve.export.c.compiler import run_c
from polycarve.export.c.doubles import write_doubles
from polycarve.export.comparison import Answers, Check, compare, rows_to_check
from polycarve.export.integer import QuantizedNet, quantize
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net

_INTEGER_TOLERANCE = 1e-4  # integer C gives probabilities in 65,535ths


def to_c(model: Any, name: str = "m") -> str:
    """Write a model as one C99 source, valid C++ too, with no dependency.

    It exports `m_predict(const double *row)`, whose result is an index into `classes_` and into
    `m_labels`, or the predicted number. A row holds every training column in order: NaN for
    missing, and a named constant for a level.

    Parameters
    ----------
    model : PolytopeNet, fitted estimator or QuantizedNet
        The result of `quantize` gives integer C, whose rows are `int16_t`.
    name : str
        The prefix of every identifier.

    Returns
    -------
    str

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> "int oven_predict(const double *row);" in polycarve.to_c(net, "oven")
    True
    """
    if isinstance(model, QuantizedNet):
        return model.to_c(name)
    return write_doubles(as_net(model), name)


def check_c(model: Any, X: Any, name: str = "m", command: Sequence[str] = ()) -> Check:
    """Compile `to_c` and run it on `X`. The default command is `$CC $CFLAGS`, or `cc -O2`.

    Integer C is compared with its `QuantizedNet`, which it must match on every row.
    """
    if isinstance(model, QuantizedNet):
        rows = model.transform(rows_to_check(model.original, X), encoded=True)
        return check_scaled(model, rows, name, command)
    net = as_net(model)
    rows = rows_to_check(net, X)
    return compare(net, rows, run_c(to_c(net, name), name, net, rows, command))


def check_scaled(
    small: QuantizedNet, rows: Any, name: str = "m", command: Sequence[str] = ()
) -> Check:
    """Check integer C on `int16` rows of shape (rows, columns)."""
    net = small.original
    found = run_c(small.to_c(name), name, net, rows, command)
    wanted = Answers(
        "the model",
        small.predict_index(rows, scaled=True) if net.classes else None,
        small.apply(rows, scaled=True),
        small.predict_proba(rows, scaled=True) if net.classes else None,
        small.points(rows, scaled=True) * 2.0**small.point_shift if net.gives_scores else None,
    )
    return compare(net, rows, found, _INTEGER_TOLERANCE, wanted)


def _write_integers(
    net: PolytopeNet, name: str = "m", bits: Literal[8, 16] = 16, data: Any = None
) -> str:
    return quantize(net, data, bits=bits).to_c(name)


def _again(net: PolytopeNet, data: Any, bits: Literal[8, 16]) -> QuantizedNet:
    with warnings.catch_warnings(action="ignore"):  # writing the source gives them
        return quantize(net, data, bits=bits)


def _check_integers(
    net: PolytopeNet, X: Any, name: str = "m", bits: Literal[8, 16] = 16, data: Any = None
) -> Check:
    return check_c(_again(net, X if data is None else data, bits), X, name)


def _describe_integers(
    net: PolytopeNet, name: str = "m", bits: Literal[8, 16] = 16, data: Any = None
) -> str:
    small = _again(net, data, bits)
    measured = [] if data is None else [small.summary()]
    return "\n  ".join([f"The integer model has {bits}-bit weights.", *measured, small.footprint()])


DOUBLES = Target(to_c, check_c, ("name",))
INTEGERS = Target(
    _write_integers, _check_integers, ("name", "bits", "data"), describe=_describe_integers
)
