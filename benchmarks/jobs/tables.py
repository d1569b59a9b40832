"""Fitting and predicting, by the shape of the table and the interface."""

from functools import partial

from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from jobs import Job
from jobs.inputs import SHAPES, convert, labelled, net_of, tree_for
from polycarve import PolytopeClassifier, PolytopeRegressor

CASES = [("tall", interface) for interface in ("array", "pandas", "Polars")] + [
    ("numeric", "array"),
    ("wide", "array"),
    ("wide", "pandas"),
    ("wide", "Polars"),
    ("sparse", "sparse"),
    ("many classes", "array"),
    ("many levels", "pandas"),
    ("many levels", "Polars"),
    ("many missing", "pandas"),
]


def _coded(shape, estimator):
    """The peers take no text, so their time includes turning it into codes."""
    if shape != "many levels":
        return estimator
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return make_pipeline(
        make_column_transformer((codes, [0, 1, 2, 3]), remainder="passthrough"), estimator
    )


def _fit(shape, interface, options, rows):
    frame, y = labelled(shape, rows)
    X = convert(frame, interface)
    classes = SHAPES[shape][1]
    Ours = PolytopeClassifier if classes else PolytopeRegressor
    ours = Ours(n_jobs=1, verbose=False, **options)
    peer = _coded(shape, (LGBMClassifier if classes else LGBMRegressor)(n_jobs=1, verbose=-1))
    return partial(ours.fit, X, y), partial(peer.fit, X, y)


def fit():
    """Fitting"""
    cases = [(shape, interface, {}) for shape, interface in dict(reversed(CASES)).items()][::-1]
    cases += [(shape, "array", {"combine": "first"}) for shape in ("tall", "numeric")]
    cases += [("tall", "array", {"whole_points": True}), ("tall", "array", {"max_bytes": 400})]
    for shape, interface, options in cases:
        name = ", ".join([shape, interface, *(f"`{k}={v!r}`" for k, v in options.items())])
        rows = 200 if SHAPES[shape][0] > 100 or SHAPES[shape][1] > 10 else 500
        yield Job(name, rows, "rows", "LightGBM", partial(_fit, shape, interface, options))


def _predict(shape, interface, combine, method, rows):
    net = net_of(shape, combine, 25)
    frame, y = labelled(shape, 2000)
    peer = _coded(shape, tree_for(net.classes, max_leaf_nodes=(net.size + 2) // 3))
    peer.fit(convert(frame, interface), y)
    X = convert(labelled(shape, rows)[0], interface)
    return partial(getattr(net, method), X), partial(getattr(peer, method), X)


def predict():
    """Predicting"""
    cases = [(*case, "vote", "predict") for case in CASES]
    cases += [("tall", "array", "first", "predict")]
    cases += [("many classes", "array", combine, "predict_proba") for combine in ("first", "vote")]
    for few in (True, False):
        for case in cases[:3] if few else cases:
            shape, interface, combine, method = case
            rows = 1 if few else 2000 if SHAPES[shape][0] > 100 else 20_000
            name = f"`{method}`, `{combine}`, {shape}, {interface}"
            yield Job(name, rows, "rows", "tree", partial(_predict, *case))
