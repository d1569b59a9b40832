"""The estimator as scikit-learn and its users see it."""

import datetime
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from samples import mixed_table, wedge
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from polycarve import PolycarveError, PolytopeClassifier, PolytopeRegressor, parse_rules
from polycarve.model.file.saving import to_json


@parametrize_with_checks([PolytopeClassifier(12), PolytopeRegressor(12)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_search_and_pickle():
    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), PolytopeClassifier())
    search = GridSearchCV(pipeline, {"polytopeclassifier__max_size": [2, 12]}, cv=2).fit(X, y)
    assert search.best_params_ == {"polytopeclassifier__max_size": 12}
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()
    assert cross_val_score(PolytopeClassifier(12), X, y, cv=2).mean() > 0.88


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize(("size", "classes"), [(1, 2), (2, 2), (4, 2), (20, 2), (3, 6), (24, 6)])
def test_size_is_kept_and_the_text_is_the_model(combine, size, classes):
    X, y = mixed_table(500, classes)
    model = PolytopeClassifier(size, combine).fit(X, y)
    sizes = [entry.size for entry in model.path_]
    assert model.net_.size <= size and sizes == sorted(set(sizes)) and sizes[-1] <= size
    assert all(entry.net.size <= entry.size for entry in model.path_)
    assert (parse_rules(model.net_.rules()).predict(X) == model.predict(X)).all()
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


def test_every_container_gives_one_model():
    X, y = mixed_table(400)
    expected = to_json(PolytopeClassifier(24).fit(X, y).net_)
    shuffled = X.astype({"job": pd.CategoricalDtype(["nurse", "none", "clerk", "chef"])})
    polars = pl.DataFrame(X.astype(object).where(X.notna(), None).to_dict("list"))
    for table in (shuffled, X.convert_dtypes(), polars):
        assert to_json(PolytopeClassifier(24).fit(table, y).net_) == expected
    dense, labels = wedge(400)
    dense[np.abs(dense) < 0.5] = 0
    nets = [
        PolytopeClassifier(24).fit(t, labels).net_ for t in (dense, scipy.sparse.csr_array(dense))
    ]
    assert to_json(nets[0]) == to_json(nets[1])


@pytest.mark.parametrize(
    "labels",
    [
        [10, -3],
        ["10", "9"],
        [True, False],
        [2.0, 1.0],
        [b"x", b"y"],
        [datetime.date(2020, 1, 2), datetime.date(2019, 1, 2)],
    ],
)
def test_labels_come_back_as_they_were_given(labels):
    X = (np.arange(40.0) + 10 * (np.arange(40) >= 20))[:, None]
    y = [labels[0]] * 20 + [labels[1]] * 20
    predicted = PolytopeClassifier().fit(X, y).predict(X).tolist()
    assert predicted == y and type(predicted[0]) is type(y[0])


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_bytes_do_not_depend_on_threads_or_order(combine):
    X, y = mixed_table(3000)
    expected = to_json(PolytopeClassifier(32, combine, n_jobs=1).fit(X, y).net_)
    assert to_json(PolytopeClassifier(32, combine, n_jobs=3).fit(X[::-1], y[::-1]).net_) == expected


@pytest.mark.slow
def test_bytes_do_not_depend_on_the_hash_seed(tmp_path):
    X, y = mixed_table(1000)
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    code = (
        "import pandas, polycarve; X = pandas.read_csv('t.csv'); y = X.pop('y');"
        "print(polycarve.PolytopeClassifier(32).fit(X, y).net_.rules(full=True))"
    )
    command = [sys.executable, "-c", code]
    texts = {
        subprocess.check_output(command, cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": s})
        for s in "12"
    }
    assert len(texts) == 1


def test_zero_weight_leaves_the_row_out():
    X, y = mixed_table(600)
    weights = np.arange(600) % 3
    X.loc[weights == 0, ["job", "age"]] = "never seen", 95
    kept = weights > 0
    with_zeros = PolytopeClassifier(24).fit(X, y, sample_weight=weights)
    without = PolytopeClassifier(24).fit(X[kept], y[kept], sample_weight=weights[kept])
    assert to_json(with_zeros.net_) == to_json(without.net_)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_weights_hardly_matters(unit):
    X, y = wedge(3000)
    model = PolytopeClassifier(16).fit(X[:1000], y[:1000], sample_weight=np.full(1000, unit))
    assert model.score(X[1000:], y[1000:]) > 0.97


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_class_weight_and_threshold_favour_the_rare_class(combine):
    X, y = mixed_table(3000, rare=True)
    plain = PolytopeClassifier(32, combine).fit(X, y).predict(X)[y == 1].mean()
    weighted = PolytopeClassifier(32, combine, class_weight="balanced").fit(X, y)
    assert weighted.predict(X)[y == 1].mean() > plain + 0.3
    cut = PolytopeClassifier(32, combine, threshold=0.12).fit(X, y)
    assert (cut.predict(X) == (cut.predict_proba(X)[:, 1] >= 0.12)).all()
    assert cut.predict(X)[y == 1].mean() > plain + 0.2 and cut.net_.size <= 32


@pytest.mark.slow
def test_progress_is_shown_and_an_interrupt_stops_the_fit():
    code = (
        "import numpy as np, polycarve; X = np.random.default_rng(0).normal(size=(30000, 40));"
        "polycarve.PolytopeClassifier(4000, 'vote', verbose=True).fit(X, X[:, :30].argmax(axis=1))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as fit:
        shown = b""
        while b"size" not in shown:
            more = fit.stderr.read1()
            assert more, shown
            shown += more
        fit.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in fit.communicate(timeout=60)[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_size": 0}, "max_size is 0"),
        ({"max_terms": 1.5}, "max_terms is 1.5"),
        ({"combine": "votes"}, "combine must be"),
        ({"threshold": 2}, "between 0 and 1"),
        ({"n_jobs": "two"}, "n_jobs must be"),
        ({"monotonic_cst": {"agee": 1}}, "Did you mean 'age'"),
        ({"monotonic_cst": {"job": 1}}, "is a category"),
        ({"monotonic_cst": [1]}, "one entry for each"),
        ({"class_weight": {7: 2}}, "no class 7"),
        ({"positive": 7}, "no class 7"),
        ({"outcomes": "labels"}, "outcomes must be"),
        ({"points_to_double": 0}, "above 0"),
        ({"whole_points": True, "combine": "first"}, "one or the other"),
        ({"max_bytes": 10}, "No model fits"),
        ({"fixed": [1]}, "Give `init` as well"),
        ({"init": "1 if height > 2\notherwise 0"}, "'height', which the table lacks"),
        ({"init": "1 if age > 2\notherwise 0", "fixed": [2]}, "no rule 2"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(PolycarveError, match=message):
        PolytopeClassifier(**options).fit(*mixed_table(50))


def test_bad_tables_are_named():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    with pytest.raises(PolycarveError, match="continuous"):
        PolytopeClassifier().fit(X, X["mean area"])
    with pytest.raises(PolycarveError, match="empty"):
        PolytopeClassifier().fit(X[:0], y[:0])
    with pytest.warns(UserWarning, match="no label, left out: 1"):
        PolytopeClassifier(2).fit(X, y.where(y.index != 3))
    X.loc[7, "mean area"] = np.inf
    with pytest.raises(PolycarveError, match="'mean area' has an infinite value in row 7"):
        PolytopeClassifier().fit(X, y)
