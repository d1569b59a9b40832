"""From a table to a design: its features, its distinct rows, and the rows that runs hold out."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from polycarve.learn.design import PARTS, Design
from polycarve.learn.features import Feature, make_feature, read_features
from polycarve.learn.options import Options
from polycarve.learn.screening import MAX_TERMS, choose_terms
from polycarve.learn.search import count_runs
from polycarve.learn.table import Table
from polycarve.learn.twins import Twins
from polycarve.model.parts import Term
from polycarve.tables.fingerprint import row_hashes


def search_design(table: Table, options: Options, needed: Collection[Term]) -> Design:
    """Return the design on which to compare models. Every run may use the `needed` terms.

    Of thousands of terms, some fit any labels. So where they are screened, each run screens them
    again without its held-out rows, or those would vouch for terms that they helped to choose.
    """
    (terms,) = choose_terms(table, table.weights[None], needed)
    features = {term: make_feature(table, term) for term in terms}
    if len(terms) < MAX_TERMS:
        return make_design(table, list(features.values()), options)
    part = _deal(_hashes(read_features(table, list(features.values())), options.seed), table.labels)
    runs = np.arange(count_runs(table.rows, MAX_TERMS, options.size, options.ranking))
    own = choose_terms(table, table.weights * (part != runs[:, None]), needed)
    features |= {term: make_feature(table, term) for term in chain(*own) if term not in features}
    design = make_design(table, list(features.values()), options, part)
    return replace(design, screened=[[features[term] for term in terms] for terms in own])


def make_design(
    table: Table, features: Sequence[Feature], options: Options, part: np.ndarray | None = None
) -> Design:
    """Merge equal rows and scramble them, so that their order and repetition cannot matter."""
    values = read_features(table, features)
    group = _hashes(values, options.seed)
    keys = (group >> np.uint64(10) << np.uint64(10)) + table.labels.astype(np.uint64)
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    weight = np.bincount(merged, table.weights) * options.class_weights[table.labels[first]]
    if weight.any():  # a class of no weight is left out
        first, weight = first[weight > 0], weight[weight > 0]
    else:
        weight += 1
    # Repeats are evidence, up to a point; the unit of the weights is not.
    mean = weight.mean()
    weight *= np.clip(mean, 1, 10) / mean
    points, fixed = None, options.fixed
    if fixed and fixed.combine == "vote":
        points = (fixed.point_scale * fixed.points(table.frame)[first].T).astype(np.float32, "C")
    label = table.labels[first]
    part = _deal(group[first], label) if part is None else part[first]
    design = Design(
        values.take(first, axis=1), label, weight, len(table.classes), features, part, points
    )
    if options.terms > 1:
        units = {
            f: feature.scale
            for f, feature in enumerate(features, 1)
            if feature.term.kind == "value" and feature.term.column not in options.signs
        }
        design.twins = Twins.among(design.values, units)
    return design


def _hashes(values: np.ndarray, seed: int) -> np.ndarray:
    return row_hashes((row.astype(float) for row in values[1:]), np.full(values.shape[1], seed))


def _deal(hashes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each row a part. Equal rows stay together, and each class is spread evenly."""
    distinct, group = np.unique(hashes, return_inverse=True)
    least = np.full(len(distinct), labels.max())
    np.minimum.at(least, group, labels)
    return least.argsort(kind="stable").argsort()[group] % PARTS
