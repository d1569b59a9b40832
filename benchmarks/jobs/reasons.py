"""Explanations, pictures and pages."""

from functools import partial

import numpy as np
from sklearn.inspection import permutation_importance

import polycarve
from jobs import Job
from jobs.inputs import convert, labelled, net_of, tree_beside
from polycarve import audit, plot
from polycarve.plot.canvas import detached_axes, render
from polycarve.report import report, tour

ASKED = 5  # rows


def _by_row(ask, shape, combine, rules):
    net, rows = net_of(shape, combine, rules), labelled(shape, ASKED)[0].to_dicts()
    return lambda: [ask(net, row) for row in rows], lambda: [net.predict(row) for row in rows]


def _raise_by_one(net, row):
    return polycarve.counterfactual(net, row, (net.predict(row)[0] + 1, None))


def _audit(ask, combine, rules):
    net = net_of("tall", combine, rules)
    return partial(ask, net), partial(polycarve.to_lp, net, 1, "training")


def _distance(shape, combine, rows):
    net, X = net_of(shape, combine, 25), labelled(shape, rows)[0]
    return partial(polycarve.distance, net, X), partial(net.sides, X)


def _overview(shape, rows):
    net, (frame, y) = net_of(shape, "first", 25), labelled(shape, rows)
    X = convert(frame, "array")
    tree = tree_beside(net, X[:1000], y[:1000])
    peer = partial(permutation_importance, tree, X, y, n_repeats=1)
    return partial(polycarve.overview, net, X, y), peer


def reasons():
    """Explanations"""
    questions = {
        "`explain`": lambda net, row: str(polycarve.explain(net, row)),
        "`counterfactual`": polycarve.counterfactual,
        "`distance`, exact": partial(polycarve.distance, exact=True),
    }
    cases = [("tall", "first", 20), ("many levels", "first", 20), ("tall", "vote", 5)]
    for name, ask in questions.items():
        for shape, combine, rules in cases:
            prepare = partial(_by_row, ask, shape, combine)
            yield Job(f"{name}, `{combine}`, {shape}", rules, "rules", "`predict`", prepare)
    higher = partial(_by_row, _raise_by_one, "numeric", "vote")
    yield Job("`counterfactual`, `vote`, numeric", 5, "rules", "`predict`", higher)
    audits = {
        "always": lambda net: audit.always(net, 1, "x0 > 2 and x1 > 2"),
        "ignores": lambda net: audit.ignores(
            net, net.columns[net.planes[0].terms[0].input.column].name
        ),
        "agree": lambda net: audit.agree(net, net.drop_rule(len(net.regions))),
        "never_fires": lambda net: audit.never_fires(net, len(net.regions)),
    }
    for name, ask in audits.items():
        for combine, rules in ("first", 20), ("vote", 5):
            prepare = partial(_audit, ask, combine)
            yield Job(f"`audit.{name}`, `{combine}`", rules, "rules", "`to_lp`", prepare)
    for shape, combine, rows in [
        ("tall", "first", 5000),
        ("tall", "vote", 5000),
        ("many classes", "vote", 500),
    ]:
        prepare = partial(_distance, shape, combine)
        yield Job(f"`distance`, `{combine}`, {shape}", rows, "rows", "`sides`", prepare)
    for shape, rows in ("tall", 20_000), ("wide", 200):
        peer = "permutation_importance"
        yield Job(f"`overview`, {shape}", rows, "rows", peer, partial(_overview, shape))


def _scatter():
    """The floor of any picture: Matplotlib alone, with 1,000 points."""
    ax = detached_axes()
    ax.scatter(*np.random.default_rng(0).normal(size=(2, 1000)))
    return render(ax, "png")


def _picture(draw, *arguments):
    return lambda: render(draw(*arguments, ax=detached_axes()), "png"), _scatter


def _of_net(draw, combine, rules):
    return _picture(draw, net_of("flat", combine, rules))


def _of_rows(draw, rows):
    return _picture(draw, net_of("tall", "vote", 25), *labelled("tall", rows))


def _page(make, shape, combine, rows):
    return partial(make, net_of(shape, combine, 25), *labelled(shape, rows)), _scatter


def pictures():
    """Pictures and pages"""
    for draw, combine, rules in [
        (plot.regions, "first", 50),
        (plot.regions, "vote", 10),
        (plot.cells, "first", 5),
        (plot.network, "first", 5),
    ]:
        name = f"`plot.{draw.__name__}`, `{combine}`"
        yield Job(name, rules, "rules", "scatter plot", partial(_of_net, draw, combine))
    for name, draw in {
        "regions": plot.regions,
        "rule": lambda net, X, y, ax: plot.rule(net, 1, X, y, ax=ax),
        "calibration": plot.calibration,
        "roc": plot.roc,
        "shape": lambda net, X, y, ax: plot.shape(net, "x0", X, ax=ax),
        "counterfactual": lambda net, X, y, ax: plot.counterfactual(net, 0, {"x0": 2}, X, y, ax=ax),
    }.items():
        yield Job(f"`plot.{name}`", 20_000, "rows", "scatter plot", partial(_of_rows, draw))
    for shape, combine, rows in [
        ("tall", "vote", 20_000),
        ("numeric", "vote", 20_000),
        ("wide", "first", 500),
        ("many classes", "vote", 5000),
    ]:
        prepare = partial(_page, report, shape, combine)
        yield Job(f"`report`, `{combine}`, {shape}", rows, "rows", "scatter plot", prepare)
    prepare = partial(_page, lambda net, X, y: tour(X, y, net), "tall", "first")
    yield Job("`tour`, tall", 20_000, "rows", "scatter plot", prepare)
