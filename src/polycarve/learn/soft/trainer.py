"""Fits a soft net's weights to some rows, and measures what the loss thinks of each part."""

import mmap
from dataclasses import dataclass

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.kernels import items, newton
from polycarve.learn.kernels.lanes import WIDTH
from polycarve.learn.kernels.lbfgs import descend
from polycarve.learn.kernels.loss import HESSIANS, Array, Buffers, Packed, soft_loss
from polycarve.learn.pool import stop_if_asked
from polycarve.learn.soft.net import Item, SoftNet
from polycarve.learn.soft.rows import SoftRows
from polycarve.learn.soft.settings import Settings, falling_shares
from polycarve.learn.tuning import SoftLoss

# Counts under which a single plane is a logistic regression that fires for the second class.
_PURE_SIDES = 1e6 * np.array([[1, 1], [0, 1], [1, 0]])
_CANCELLING = 1000  # only the gap between twins needs a weight this large


@dataclass(frozen=True)
class Measurement:
    """The loss at one soft net, and its derivatives. It lasts until the trainer's next one."""

    loss: float
    packed: Packed
    parent: Array  # (items,)
    start: Array  # (items + 1,): where each item's entries of `theta` start
    theta: Array  # (weights,): the planes' biases and non-zero weights
    places: tuple[Array, Array]  # the item and the feature of each
    ridge: Array  # (items, 1 + features): the penalty on every possible weight
    cells: Array
    buffers: Buffers

    @property
    def n_weights(self) -> Array:
        """Each item's number of weights, with its bias."""
        return self.start[1:] - self.start[:-1]

    def bias_hessians(self) -> Array:
        """Return the loss's second derivative by each item's bias."""
        slots = self.buffers.slots
        by_slot = self.buffers.hessians[: slots.max(initial=-1) + 1].sum(axis=1, dtype=float)
        return np.append(by_slot, 0)[slots].sum(axis=1)

    def inverse_hessians(self) -> Array:
        """Return the planes' inverse Hessians, flattened and end to end."""
        buffers, (_, features), ridge = self.buffers, self.places, self.ridge[self.places]
        return newton.invert_hessians(
            self.cells, buffers.hessians, buffers.slots, self.start, features, ridge
        )

    def preconditioner(self) -> Array:
        """Return the inverse Hessians for a descent, in which a plane on twins can also steepen.

        Its weights nearly cancel, so float32 hides the curvature along them. That is the bias's
        Hessian times the sum's mean square near the plane: the logistic distribution's variance.
        """
        inverses, steep = self.inverse_hessians(), np.abs(self.theta) > _CANCELLING
        if not steep.any():
            return inverses
        along, ridge = np.pi**2 / 3 * self.bias_hessians(), self.ridge[self.places]
        for i in set(self.places[0][steep].tolist()):
            own, at = slice(*self.start[i : i + 2]), (self.n_weights[:i] ** 2).sum()
            w = self.theta[own]
            curvature = along[i] + ridge[own] @ w**2 + 1
            inverses[at : at + len(w) ** 2] += np.outer(w, w).ravel() / curvature
        return inverses


class SoftTrainer:
    """Some weighted rows in blocks, ready for descent."""

    def __init__(self, rows: SoftRows, weights: Array, settings: Settings, seed: int) -> None:
        self.rows, self.settings, self.blocks = rows, settings, rows.blocks(weights)
        self.class_weights = np.bincount(rows.labels, weights, rows.n_classes)
        self.random = np.random.default_rng(seed)
        self._class_shares = self.class_weights / (self.class_weights.sum() or 1)
        self._pages = [np.zeros((0, WIDTH), np.float32)] * 3

    def empty_net(self) -> SoftNet:
        """Return the net with no planes."""
        return SoftNet.of(self.rows.features, [Item(0, self.class_weights)])

    def regroup(self, places: Array) -> None:
        """Put the rows in a new order within their classes, so that a block's rows go one way."""
        _, weights, labels, rows = self.blocks
        places = places[labels[places // WIDTH].astype(np.uint16).argsort(kind="stable")]
        self.blocks = self.rows.lay_out(rows[places], weights.ravel()[places], labels)

    def measure(self, net: SoftNet, loss: SoftLoss, wanted: int = HESSIANS) -> Measurement:
        """Pass over the rows once, and fill the `wanted` buffers of `kernels.loss`."""
        stop_if_asked()
        ridge = np.full(net.weights.shape, float(loss.ridge))
        ridge[:, 0] = 0  # a bias is free
        if not self.settings.linear:
            self.rows.twins.discount(net.weights, ridge)
        start, item, feature = items.pack(net.weights, net.is_leaf)
        (skip, parent), theta = net.links(), net.weights[item, feature]
        values = self._leaf_values(net, loss)
        packed = Packed(skip, start.view(np.uint64), feature.astype(np.uint32), values)
        buffers = self._blank_buffers(*net.counts.shape)
        value = soft_loss(self.blocks, packed, theta, np.empty(len(theta)), buffers, wanted)
        return Measurement(
            value, packed, parent, start, theta, (item, feature), ridge, self.blocks.cells, buffers
        )

    def optimise(self, net: SoftNet, loss: SoftLoss, steps: int = tuning.DESCENT_STEPS) -> None:
        """Recount the leaves and move the weights downhill, in place."""
        while True:
            at = self.measure(net, loss)
            net.counts = at.buffers.counts
            packed = at.packed._replace(leaf_values=self._leaf_values(net, loss))
            tolerance = tuning.DESCENT_TOLERANCE + tuning.DESCENT_RELATIVE_TOLERANCE * abs(at.loss)
            ridge, inverses = at.ridge[at.places], at.preconditioner()
            descend(self.blocks, packed, at.theta, at.buffers, ridge, inverses, steps, tolerance)
            net.weights[at.places] = at.theta
            if not (self.settings.monotonic and (wrong := net.weights * self.rows.signs < 0).any()):
                return
            net.weights[wrong] = 0

    def _leaf_values(self, net: SoftNet, loss: SoftLoss) -> Array:
        counts = net.counts
        if self.settings.linear and counts.shape == _PURE_SIDES.shape:
            counts = _PURE_SIDES
        elif self.settings.monotonic:
            counts = counts + 1e-3
            counts[net.is_leaf] = falling_shares(counts[net.is_leaf])
        floors = loss.floor * self._class_shares
        return items.leaf_values(counts, float(loss.sharpness), floors, float(loss.temperature))

    def _blank_buffers(self, n_items: int, n_classes: int) -> Buffers:
        """Return buffers whose large arrays are reused, as fresh pages cost more than a pass."""
        n_blocks = len(self.blocks.labels)
        if len(self._pages[0]) < n_items * n_blocks:
            # Mapped pages cost nothing until touched, and go back to the system when dropped.
            size = 2 * n_items * n_blocks * WIDTH * 4  # bytes, with room for the net to double
            maps = (mmap.mmap(-1, size, access=mmap.ACCESS_COPY) for _ in range(3))
            self._pages = [np.frombuffer(page, np.float32).reshape(-1, WIDTH) for page in maps]
        gradients, hessians, leaves = self._pages
        slots, counts = np.full((n_items, n_blocks), -1), np.zeros((n_items, n_classes))
        costs = np.zeros(n_items), np.zeros(n_items)
        return Buffers(gradients, hessians, slots, leaves[:n_blocks], counts, *costs)
