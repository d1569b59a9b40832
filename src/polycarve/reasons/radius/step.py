"""Compiled: one step of a walk. It bounds a row's distance, and moves towards what sets that."""

import numpy as np

from polycarve.jit import kernel
from polycarve.reasons.radius import geometry, leads, levers, margins
from polycarve.reasons.radius.geometry import Levers, Points, Rules
from polycarve.reasons.radius.leads import Standing, add_up, first_loss, prepare
from polycarve.reasons.radius.levers import push
from polycarve.reasons.radius.margins import Margins, measure, part, plane_in_the_way


@part
def _nearest_label(rules: Rules, where: Margins, label: int) -> tuple[float, int, float]:
    bound, rule = np.inf, -1
    for r in range(len(rules.labels)):
        if rules.labels[r] != label and where.flips[r] < bound:
            bound, rule = where.flips[r], r
    return bound, rule, 0.0


@part
def _nearest_loss(
    rules: Rules,
    points: Points,
    levers: Levers,
    where: Margins,
    row: Standing,
    cells: np.ndarray,
    contests: np.ndarray,
    gradient: np.ndarray,
) -> tuple[float, int, float]:
    """Return the least of `first_loss` over the contests, with its gradient in `gradient`.

    An ordered rule gives another answer only to a row that both reaches it and loses by its sums.
    """
    bound, rule, need = np.inf, -1, 0.0
    cases, deciding = len(where.flips) if rules.is_ordered else 1, int(np.argmin(where.flips))
    for case in range(cases):
        only = (deciding + case) % cases if rules.is_ordered else -1
        entry = where.flips[only] if rules.is_ordered else 0.0
        if entry >= bound:
            continue
        add_up(points, where, only, row)
        for contest in contests:
            loss, flipped, fall = first_loss(
                rules, points, levers, where, row, cells, contest, bound
            )
            if max(loss, entry) < bound:
                bound, rule, need = max(loss, entry), only if entry > loss else flipped, fall
                for i in range(len(gradient)):
                    gradient[i] = row.falling[i]
    return bound, rule, need


@kernel(uses=[geometry, leads, levers, margins])
def take_step(
    rules: Rules,
    points: Points,
    levers: Levers,
    X: np.ndarray,
    inputs: np.ndarray,
    complete: np.ndarray,
    labels: np.ndarray,
    contests: np.ndarray,
    overshoot: float,
) -> np.ndarray:
    """Return each row's bound, and move the row in `X`, of shape (rows, columns), in place.

    `inputs` has shape (rows, inputs), and `contests` (rows, contests). `complete` says which rows
    have no absent cell. A move goes further than it must by the share `overshoot`.
    """
    planes, n_rules = len(rules.thresholds), len(rules.own.starts) - 1
    by_plane, by_rule = np.empty((3, planes)), np.empty((2, n_rules))
    where = Margins(by_plane[0], by_plane[1], by_plane[2], by_rule[0], by_rule[1])
    outputs, features = points.sizes.shape
    events = 1 + len(points.ramped) + (0 if rules.is_ordered else n_rules)
    row = Standing(
        np.empty(features),
        np.empty((outputs, features)),
        np.empty(outputs),
        np.empty(outputs),
        np.empty(inputs.shape[1]),
        np.empty(events),
        np.empty(events, np.int64),
        np.empty(1, np.int64),
    )
    bounds, gradient = np.empty(len(X)), np.empty(inputs.shape[1])
    for i in range(len(X)):
        measure(rules, rules.rates_if_complete if complete[i] else rules.rates, inputs[i], where)
        if len(rules.labels):
            bounds[i], rule, need = _nearest_label(rules, where, labels[i])
        else:
            prepare(points, levers, where, inputs[i], row)
            bounds[i], rule, need = _nearest_loss(
                rules, points, levers, where, row, X[i], contests[i], gradient
            )
        if bounds[i] == np.inf:
            continue
        if rule >= 0:
            p = plane_in_the_way(rules, where, rule)
            sign, need = -np.sign(where.sides[p]), abs(where.excess[p]) + 2 * where.errors[p]
            gradient[:] = 0.0
            for e in range(rules.planes.starts[p], rules.planes.starts[p + 1]):
                gradient[rules.planes.places[e]] += sign * rules.planes.weights[e]
        push(levers, gradient, need * (1 + overshoot) + 1e-300, inputs[i], X[i])
    return bounds
