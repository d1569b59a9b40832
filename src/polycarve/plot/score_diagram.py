"""A net whose rules give sums, as a diagram: its inputs, planes, rules and scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from polycarve.circuits.unfold import input_names, input_terms
from polycarve.model.net import PolytopeNet
from polycarve.plot import canvas, wiring
from polycarve.plot.rows import choose_row

_Unit = tuple[int, int]  # a layer, and a position in it
_INPUTS, _PLANES, _RULES, _SCORES = range(4)
_NOTE = "A rule that applies adds its constant, its terms and its ramps on planes to a score."


def score_diagram(net: PolytopeNet, row: Any, ax: Axes | None) -> Axes:
    """Draw the net, and light the planes that fire and the rules that apply on one row."""
    every = dict(zip((term.input for term in input_terms(net)), input_names(net), strict=True))
    read = [source for source in every if source in net.inputs]
    arcs = list(_arcs(net, {source: k for k, source in enumerate(read)}))
    wiring.check_arcs(len(arcs))
    inputs = [canvas.fit(every[source], 34) for source in read]
    target = (net.training and net.training.target) or "prediction"
    scores = [canvas.fit(name, 16, 2) for name in net.classes or [target]]
    names = {
        _PLANES: [str(p + 1) for p in range(len(net.planes))],
        _RULES: ["else" if net.is_ordered else "base", *map(str, range(1, len(net.regions) + 1))],
        _SCORES: scores,
    }
    lit = {layer: np.zeros(len(own)) for layer, own in names.items()}
    if row is not None:
        cells = choose_row(net, row, np.empty((0, len(net.columns))))[None]
        applied = net.apply(cells, encoded=True)[0]
        lit[_PLANES] = net.sides(cells, encoded=True)[0]
        lit[_RULES] = (
            np.arange(len(lit[_RULES])) == applied if net.is_ordered else np.r_[1, applied]
        )
        if not net.is_regressor:
            lit[_SCORES][net.predict_index(cells, encoded=True)[0]] = 1
        notes = (wiring.reading(net, source, cells[0]) for source in read)
        inputs = [name + note for name, note in zip(inputs, notes, strict=True)]
        points = zip(scores, net.points(cells, encoded=True)[0], strict=True)
        names[_SCORES] = [f"{name}: {wiring.number(value)}" for name, value in points]

    ax = wiring.blank(ax)
    places, pitches = wiring.layout(ax, [len(read), *map(len, names.values())])
    ends = np.array([[places[layer][k] for layer, k in arc[:2]] for arc in arcs])
    wiring.arcs(ax, ends, np.array([weight for *_, weight in arcs]), 0, False)
    wiring.inputs(ax, inputs, places[_INPUTS], pitches[_INPUTS])
    for layer, own in names.items():
        wiring.layer(ax, places[layer], pitches[layer], lit[layer], own, last=layer == _SCORES)
    wiring.name_layers(ax, enumerate(("inputs", "planes", "rules", "scores")))
    counts = canvas.counted(len(net.planes), "plane"), canvas.counted(len(net.regions), "rule")
    wiring.finish(ax, " and ".join(counts), row is not None, _NOTE)
    return ax


def _arcs(net: PolytopeNet, place: dict) -> Iterator[tuple[_Unit, _Unit, float]]:
    """Yield each arc's two ends and its weight. `place` gives each input's position."""
    for p, plane in enumerate(net.planes):
        for source, weight in plane.terms:
            yield (_INPUTS, place[source]), (_PLANES, p), weight
    for number, region in enumerate((net.default, *net.regions)):
        rule = _RULES, number
        for p, fires in region.conditions:
            yield (_PLANES, p), rule, 1 if fires else -1
        for part in region.sums:
            yield from (((_INPUTS, place[source]), rule, weight) for source, weight in part.terms)
            yield from (((_PLANES, ramp.plane), rule, ramp.weight) for ramp in part.ramps)
            yield rule, (_SCORES, part.output), 1 if part.terms or part.ramps else part.constant
