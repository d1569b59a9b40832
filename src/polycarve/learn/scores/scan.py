"""Finds where a new step or bend would gain most, from histograms of the gradient."""

from typing import NamedTuple

import numpy as np
from numba import types

from polycarve import simd
from polycarve.jit import kernel
from polycarve.learn.kernels import lanes
from polycarve.learn.kernels.lanes import WIDTH, aligned, exceeds, load, store

BINS = 32
STEP_ABOVE, STEP_BELOW, BEND_ABOVE, BEND_BELOW = range(4)
_SHARES = (1 - np.cos(np.pi * np.arange(1, BINS + 1) / BINS)) / 2  # finer in the tails
_GROUP = 16  # numbers that one instruction adds to a histogram
_TILE = 4 * WIDTH  # rows whose channels stay in the fastest cache
_load_group, _store_group, *_ = simd.accessors(simd.Vector(types.float32, _GROUP))


class Cuts(NamedTuple):
    """The best cut of each shape. Both arrays have shape (shapes, channels, covariates)."""

    gains: np.ndarray
    cuts: np.ndarray


def best_cuts(
    values: np.ndarray,
    which: np.ndarray,
    marks: np.ndarray,
    channels: np.ndarray,
    ridge: float,
    least: np.ndarray,
    has_slope: np.ndarray,
) -> Cuts:
    """Scan some covariates against each channel.

    Parameters
    ----------
    values : float32 ndarray of shape (any, rows)
    which : ndarray of shape (covariates,)
        The positions in `values` to scan.
    marks : ndarray
        Some rows, whose quantiles are the cuts to try.
    channels : float32 ndarray of shape (2, channels, rows)
        The gradient and the curvature of one output, within one gate.
    least : ndarray of shape (channels,)
        The curvature that a cut must leave on each side.
    has_slope : bool ndarray of shape (channels, covariates)
        The net can already fit a straight line there, so a bend gains only by bending.
    """
    _, count, rows = channels.shape
    width = -(-2 * count // _GROUP) * _GROUP
    ordered = np.sort(values.take(which[:, None] * rows + marks), axis=1)
    ends, means = np.zeros((2, len(which), BINS), np.float32)
    used, histograms = np.zeros(len(which), int), aligned(len(which) * BINS, width)
    _place_bins(ordered, _SHARES, ends, means, used)
    tile, codes = aligned(_TILE, width), aligned(1, WIDTH)
    _add_up(values, which, ends, used, channels.reshape(-1, rows), tile, codes, histograms)
    found = Cuts(*np.zeros((2, 4, count, len(which))))
    _search(histograms, ends, means, used, ridge, least, has_slope, found)
    return found


@kernel(_nrt=False)
def _place_bins(
    ordered: np.ndarray, shares: np.ndarray, ends: np.ndarray, means: np.ndarray, used: np.ndarray
) -> None:
    """End each bin between two different values, once it has its share of the sorted marks."""
    count = ordered.shape[1]
    for c in range(len(ordered)):
        b, first, summed = 0, 0, 0.0
        for i in range(count):
            summed += ordered[c, i]
            if i + 1 == count or (ordered[c, i + 1] > ordered[c, i] and i + 1 >= shares[b] * count):
                ends[c, b] = (ordered[c, i] + ordered[c, min(i + 1, count - 1)]) / 2
                means[c, b] = summed / (i + 1 - first)
                b, first, summed = b + 1, i + 1, 0.0
        used[c] = b


@kernel(uses=[lanes, simd], _nrt=False)
def _add_up(
    values: np.ndarray,
    which: np.ndarray,
    ends: np.ndarray,
    used: np.ndarray,
    channels: np.ndarray,
    tile: np.ndarray,
    codes: np.ndarray,
    histograms: np.ndarray,
) -> None:
    rows, groups = values.shape[1], tile.shape[1] // _GROUP
    for first in range(0, rows, _TILE):
        count = min(_TILE, rows - first)
        for k in range(len(channels)):
            for i in range(count):
                tile[np.uint64(i), k] = channels[k, np.uint64(first + i)]
        for c in range(len(which)):
            for start in range(0, count, WIDTH):
                x = load(values, (which[c] * rows + first + start) // WIDTH)
                code = x * 0.0
                for b in range(used[c] - 1):
                    code = code + exceeds(x, ends[c, b])
                store(codes, 0, code)
                for g in range(groups):
                    for lane in range(WIDTH):
                        place = (c * BINS + int(codes[0, lane])) * groups + g
                        own = _load_group(tile, (start + lane) * groups + g)
                        _store_group(histograms, place, _load_group(histograms, place) + own)


@kernel(_nrt=False)
def _search(
    histograms: np.ndarray,
    ends: np.ndarray,
    means: np.ndarray,
    used: np.ndarray,
    ridge: float,
    least: np.ndarray,
    has_slope: np.ndarray,
    found: Cuts,
) -> None:
    """A shape's gain is that of a Newton step, after a constant and any slope are projected out.

    `g` and `h` are sums of gradients and curvatures. A suffix says how often each was multiplied
    by the covariate, which is centred first.
    """
    count = len(has_slope)
    for c in range(len(used)):
        for k in range(count):
            all_g = all_gx = all_hx = all_hxx = 0.0
            all_h = 1e-30
            for b in range(used[c]):
                g, h, x = (
                    histograms[c * BINS + b, k],
                    histograms[c * BINS + b, count + k],
                    means[c, b],
                )
                all_g, all_gx, all_h = all_g + g, all_gx + g * x, all_h + h
                all_hx, all_hxx = all_hx + h * x, all_hxx + h * x * x
            centre = all_hx / all_h
            all_gx, all_hxx = all_gx - centre * all_g, max(all_hxx - centre * all_hx, 0.0) + ridge
            for is_below in range(2):
                g = gx = h = hx = hxx = 0.0
                for passed in range(used[c] - 1):
                    b = passed if is_below else used[c] - 1 - passed
                    own_g, own_h = histograms[c * BINS + b, k], histograms[c * BINS + b, count + k]
                    x, cut = means[c, b] - centre, ends[c, b - 1 + is_below]
                    g, gx, h = g + own_g, gx + own_g * x, h + own_h
                    hx, hxx, knot = hx + own_h * x, hxx + own_h * x * x, cut - centre
                    if min(h, all_h - h) < least[k]:
                        continue
                    for is_bend in range(2):
                        pull, curvature, level, slope = g, h, h, hx
                        if is_bend:
                            pull, curvature = gx - knot * g, hxx - 2 * knot * hx + knot * knot * h
                            level, slope = hx - knot * h, hxx - knot * hx
                        pull -= level * all_g / all_h
                        # The whole curvature breaks the tie in favour of a cut's smaller side.
                        curvature = 1.001 * curvature - level * level / all_h
                        if has_slope[k, c]:
                            pull -= slope * all_gx / all_hxx
                            curvature -= slope * slope / all_hxx
                        gain = pull * pull / (2 * (max(curvature, 0.0) + ridge))
                        shape = 2 * is_bend + is_below
                        if gain > found.gains[shape, k, c]:
                            found.gains[shape, k, c], found.cuts[shape, k, c] = gain, cut
