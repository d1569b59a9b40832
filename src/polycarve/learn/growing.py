"""Adds planes, terms and votes where the loss would fall most."""

import numpy as np

from polycarve.learn import splits, terms
from polycarve.learn.lanes import WIDTH
from polycarve.learn.sketch import Sketch
from polycarve.learn.sweep import CURVES, SLOPES, TALLY
from polycarve.learn.trainer import Layer, Loss, Trainer

_SLOPE = 4.0  # of a new plane, for each scale of its feature
_DEEPEST_VOTE = 4
_LEAST_GAIN = 0.02  # in nats


def _cut(trainer: Trainer, feature: int, last_bin: int, side: int) -> np.ndarray:
    """Return a soft plane on one feature, or on the gap between twins."""
    design, width = trainer.design, len(trainer.signs)
    reads = (
        np.arange(width) == feature
        if feature < width
        else design.twins.weights(feature - width, width)
    )
    weights = side * _SLOPE * reads + 0.0
    weights[0] = -side * _SLOPE * float(design.bins.cuts[feature, last_bin]) or 1e-9
    return weights


def _entropy(counts: np.ndarray) -> np.ndarray:
    return -(counts * np.log((counts + 1e-9) / (counts.sum(-1, keepdims=True) + 1e-9))).sum(-1)


def add_planes(trainer: Trainer, sketch: Sketch, loss: Loss, count: int) -> Sketch:
    """Return the sketch with up to `count` more planes, each on one feature."""
    return (_add_regions if sketch.voting else _split_leaves)(trainer, sketch, loss, count)


def _split_leaves(trainer: Trainer, sketch: Sketch, loss: Loss, count: int) -> Sketch:
    home = trainer.homes(sketch, loss)
    n, classes = sketch.table.shape
    leaves = np.flatnonzero(sketch.leaves)
    blocks, limits = trainer.blocks, trainer.limits
    home = np.where(blocks.weight.ravel() > 0, home, n - 1).astype(np.uint16)
    rows = home.argsort(kind="stable")
    bounds = np.append(0, np.bincount(home, minlength=n)[leaves].cumsum())
    child, cuts, halves = splits.grow_trees(
        trainer.binned, rows, bounds, count, classes, trainer.cut_signs
    )
    if len(blocks.label) > 4 * classes:
        trainer.regroup(rows)
    # The purer half becomes the rule. The other may later fall through to the rules below.
    merit = (
        halves[:, :, -1]
        if limits.monotonic or (limits.family, classes) == ("linear", 2)
        else -_entropy(halves)
    )
    sides = (merit / (halves.sum(axis=2) + 1e-9)).argmax(axis=1).tolist()
    blank, items = np.zeros(sketch.weights.shape[1]), []
    node_of = dict(zip(leaves.tolist(), range(len(leaves)), strict=True))
    for i, depth in enumerate(sketch.depth.tolist()):
        pending = [(node_of[i], depth, sketch.table[i])] if i in node_of else []
        if not pending:
            items.append((depth, sketch.weights[i], sketch.table[i]))
        while pending:
            j, depth, counts = pending.pop()
            side = sides[j]
            if not child[j]:
                items.append((depth, blank, counts))
                continue
            items.append((depth, _cut(trainer, cuts[j, 0], cuts[j, 1], 2 * side - 1), counts))
            pending.append((child[j] + 1 - side, depth, halves[j, 1 - side]))
            pending.append((child[j] + side, depth + 1, halves[j, side]))
    return Sketch.of(items)


def _add_regions(trainer: Trainer, sketch: Sketch, loss: Loss, count: int) -> Sketch:
    _, points = trainer.survey(sketch, loss, TALLY).layers
    (n, classes), limits = sketch.table.shape, trainer.limits
    members = points.cells.reshape(-1, n, WIDTH)
    slopes, curves = points.slopes.reshape(classes, -1), points.curves.reshape(classes, -1)
    items = np.flatnonzero(sketch.depth[:-1] < _DEEPEST_VOTE - 1)
    items = trainer.random.permutation(items)[: 3 * count]
    targets, roots = np.ones(len(items), int), np.array([1])
    if classes > 2:
        unrest = np.einsum(
            "bil,kbl->ik", members[:, items], slopes.reshape(classes, -1, WIDTH) ** 2
        )
        targets, roots = unrest.argmax(axis=1), np.arange(classes)
    items, targets = np.append(items, np.full(len(roots), n - 1)), np.append(targets, roots)
    cuts, worth = splits.split_regions(
        trainer.binned, members, slopes, curves, items, targets, trainer.cut_signs, limits.monotonic
    )
    # Cuts of one region for one class overlap, so each counts for less than the one before.
    gains = worth[:, :, 0]
    ranks = np.argsort(np.argsort(-gains, axis=1, kind="stable"), axis=1)
    gains = (gains / (1 + ranks / 2)).ravel()
    best = np.argsort(-gains, kind="stable")[:count]
    chosen, features = np.divmod(best[gains[best] > _LEAST_GAIN], worth.shape[1])
    if not len(chosen) and n == 1 and worth.shape[1] > 2:
        # No cut helps by itself, as with XOR. A random plane gives the descent somewhere to go.
        sketch = sketch.take(np.array([0, 0]))
        sketch.weights[0, :5] = trainer.random.normal(size=len(trainer.signs))[:5]
        sketch.table[0] = np.arange(classes) == 1
    if not len(chosen):
        return sketch
    found = zip(features, *cuts[chosen, features].T, strict=True)
    weights = np.array([_cut(trainer, f, c, side) for f, c, side in found])
    votes = np.zeros((len(chosen), classes))
    votes[np.arange(len(chosen)), targets[chosen]] = np.clip(worth[chosen, features, 1], -2, 2) / 4
    above = items[chosen]
    places = np.minimum(above + 1, n - 1)
    depth = np.where(above == n - 1, 0, sketch.depth[above] + 1)
    order = np.lexsort((-depth, places))
    return Sketch(
        np.insert(sketch.depth, places[order], depth[order]),
        np.insert(sketch.weights, places[order], weights[order], axis=0),
        np.insert(sketch.table, places[order], votes[order], axis=0),
        voting=True,
    )


def add_terms(trainer: Trainer, sketch: Sketch, loss: Loss, count: int) -> None:
    """Give the planes, and the classes' points, up to `count` more terms in all."""
    survey = trainer.survey(sketch, loss, SLOPES | CURVES)
    planes, *rest = survey.layers
    limits = trainer.limits
    have, most = planes.counts, limits.terms
    room = np.minimum(4 + have // 3, min(count, planes.ridge.shape[1]))
    room = np.minimum(room, most + (most > 1) + 1 - have) * (have > 0)  # one spare allows a swap
    offers = [_offer(planes, trainer.signs, room)]
    classes = sketch.table.shape[1]
    if rest and classes > 2:
        room = np.full(classes, 2 + count // (2 * classes))
        barred = np.append(np.zeros(len(have) - 1), np.nan)  # only differences in the base count
        offers.append(_offer(rest[0], barred, room))
    merits = np.concatenate([merit.ravel() for *_, merit in offers])
    bar = max(np.sort(merits)[-min(count, len(merits))], _LEAST_GAIN)
    if classes == 2 and limits.family != "linear" and (limits.ranking or sketch.voting):
        # The best of many useless terms also gains something, but little where little is left.
        blank = (_entropy(trainer.counts) + 1) * (1 if sketch.voting else loss.temper)
        luck = np.minimum(planes.dispersions(), min(survey.value / blank, 1))
        bar = np.maximum(bar, luck[:, None] * np.log(planes.ridge.shape[1]))
    for layer, picks, gains, merit in offers:
        units, turns = np.nonzero(merit >= bar)
        layer.weights[units, picks[units, turns]] = 1e-3 * np.sign(gains[units, turns])


def _offer(
    layer: Layer, signs: np.ndarray, room: np.ndarray
) -> tuple[Layer, np.ndarray, np.ndarray, np.ndarray]:
    weights = np.ascontiguousarray(layer.weights)
    picks, gains = terms.propose_terms(
        layer.cells, layer.slopes, layer.curves, layer.where, weights, layer.ridge, signs, room
    )
    # A weak term that opens the way for a strong one counts as strong.
    merit = np.maximum.accumulate(np.abs(gains)[:, ::-1], axis=1)[:, ::-1]
    return layer, picks, gains, merit
