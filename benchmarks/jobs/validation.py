"""Measuring a model, and each row's reasons."""

from functools import partial

from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.model_selection import cross_val_score

import polycarve
from jobs import Job
from jobs.inputs import convert, labelled, net_of


def _evaluate(shape, rows):
    net, (X, y) = net_of(shape, "vote", 25), labelled(shape, rows)

    def peer():
        if not net.classes:
            return mean_squared_error(y, net.predict(X))
        chances = net.predict_proba(X)
        if len(net.classes) == 2:
            return roc_auc_score(y, chances[:, 1])
        return log_loss(y, chances, labels=net.classes)

    return partial(polycarve.evaluate, net, X, y), peer


def _of_rows(ask, combine, rows):
    net, X = net_of("tall", combine, 25), labelled("tall", rows)[0]
    return partial(ask, net, X), partial(net.predict, X)


def _refits(measure, rows):
    frame, y = labelled("tall", rows)
    X, model = convert(frame, "array"), polycarve.PolytopeClassifier(n_jobs=1, verbose=False)
    return partial(measure, model, X, y), partial(cross_val_score, model, X, y, cv=3)


def validation():
    """Validation"""
    for shape in ("tall", "numeric", "many classes"):
        yield Job(f"`evaluate`, {shape}", 20_000, "rows", "one metric", partial(_evaluate, shape))
    for ask in (polycarve.reason_codes, polycarve.PolytopeNet.contributions):
        for combine in ("first", "vote"):
            prepare = partial(_of_rows, ask, combine)
            yield Job(f"`{ask.__name__}`, `{combine}`", 20_000, "rows", "`predict`", prepare)
    for name, measure in {
        "`held_out_score`, 3 folds": partial(polycarve.held_out_score, folds=3),
        "`steadiness`, 3 resamples": partial(polycarve.steadiness, resamples=3),
    }.items():
        yield Job(name, 200, "rows", "cross_val_score", partial(_refits, measure))
