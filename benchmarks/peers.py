"""The models that polycarve is compared with. Each returns its size and its test predictions."""

import re

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def predictions(model, X):
    """Return probabilities of shape (rows, classes), or numbers of shape (rows,)."""
    return getattr(model, "predict_proba", model.predict)(X)


def as_numbers(rows):
    """Return the training and test rows, standardised, filled and one-hot encoded."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return encoder.fit_transform(rows.X), encoder.transform(rows.X_test)


def as_categories(rows):
    """Return the training and test frames with their text as pandas categories."""
    text = dict.fromkeys(rows.X.select_dtypes(exclude="number"), "category")
    return rows.X.astype(text), rows.X_test.astype(text)


def linear(rows):
    """A lasso, or for many classes a ridge, with its penalty cross-validated."""
    X, X_test = as_numbers(rows)
    if rows.classes:
        lasso = LogisticRegression(l1_ratio=1, solver="liblinear", tol=0.003, random_state=0)
        model = lasso if rows.classes == 2 else LogisticRegression(max_iter=200)
        strengths = {"C": [0.03, 0.1, 0.3, 1, 10]}
        folds = KFold(3)
        search = GridSearchCV(model, strengths, scoring=_less_log_loss, cv=folds)
        model = search.fit(X, rows.y).best_estimator_
    else:
        model = LassoCV(cv=3).fit(X, rows.y)
    return np.count_nonzero(model.coef_) + np.size(model.intercept_), predictions(model, X_test)


def log_loss(y, probabilities, classes):
    """A class that the training rows lack, like any other, gets at least one in a million."""
    given = (probabilities * (y[:, None] == classes)).sum(axis=1)
    return -np.log(np.maximum(given, 1e-6)).mean()


def _less_log_loss(model, X, y):
    return -log_loss(y, model.predict_proba(X), model.classes_)


def boosting_machine(rows, bags=2):
    """interpret's explainable boosting machine. Its default is 14 bags, which is slow."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    Model = ExplainableBoostingClassifier if rows.classes else ExplainableBoostingRegressor
    model = Model(outer_bags=bags, n_jobs=1).fit(rows.X, rows.y)
    return sum(scores.size for scores in model.term_scores_), predictions(model, rows.X_test)


def cubist(rows):
    """Cubist with its defaults. A test counts 2 toward its size, and a coefficient 1."""
    import pandas as pd
    from cubist import Cubist

    X, X_test = (pd.DataFrame(part).add_prefix("x") for part in as_numbers(rows))
    spread = rows.y.std()  # Cubist keeps few decimals
    model = Cubist(random_state=0).fit(X, rows.y / spread)
    tests = re.findall(r'^type="[123]"', model.model_, re.MULTILINE)
    return 2 * len(tests) + model.model_.count("coeff="), model.predict(X_test) * spread


def lightgbm(rows):
    """LightGBM, with its rounds picked on a sixth of the rows: its default 100 overfit."""
    from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping

    (X, X_test), y = as_categories(rows), rows.y
    Model = LGBMClassifier if rows.classes else LGBMRegressor
    check = np.arange(len(y)) % 6 == 0
    if rows.classes:
        check &= np.isin(y, y[~check])

    def stopped(leaf_rows):
        model = Model(n_estimators=1000, learning_rate=0.05, n_jobs=1, verbose=-1)
        model.set_params(min_child_samples=leaf_rows)
        stop = [early_stopping(30, verbose=False)]
        return model.fit(X[~check], y[~check], eval_set=[(X[check], y[check])], callbacks=stop)

    # Small leaves help a regression on few rows, but make probabilities too sure.
    leaf_sizes = (20,) if rows.classes else (3, 20)
    model = min(map(stopped, leaf_sizes), key=lambda m: min(m.best_score_["valid_0"].values()))
    model.set_params(n_estimators=model.best_iteration_).fit(X, y)
    trees = model.booster_.dump_model()["tree_info"]
    return sum(3 * tree["num_leaves"] - 2 for tree in trees), predictions(model, X_test)
