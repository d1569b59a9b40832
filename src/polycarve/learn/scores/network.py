"""The model while it is being learnt: a sparse network with one hidden layer.

A unit is a gate times a plane's sum, or times its positive part. Each output is a weighted sum of
units. That one form covers everything on a card:

    constant   no gate     the constant covariate
    term       no gate     one covariate
    step       a gate      the constant covariate
    bend       no gate     max(one covariate - knot, 0)
    ramp       any gate    max(sum of covariates - threshold, 0)
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from polycarve.learn.scores.space import CONSTANT, Gate, Space

_UNIT = np.dtype([("lead", "i4"), ("sign", "f4"), ("is_ramp", "i4"), ("depth", "i4")])
_TEST = np.dtype([("covariate", "i4"), ("cut", "f4"), ("side", "f4")])


class Unit(NamedTuple):
    """A hidden unit. Its plane gives the `lead` covariate the fixed weight `sign`.

    Only a ramp has other weights in its plane. Fixing one keeps the output's weight from being
    traded against them.
    """

    gate: Gate = ()
    lead: int = CONSTANT
    sign: float = 1.0
    is_ramp: bool = False


class Wiring(NamedTuple):
    """A network's structure, as the kernels read it.

    The links of unit `u` into its plane start at `starts[2 * u]`, and those to outputs at
    `starts[2 * u + 1]`. The gates' tests follow one another in the order of the units.
    """

    units: np.ndarray
    tests: np.ndarray
    starts: np.ndarray
    endpoint: np.ndarray


class Links(NamedTuple):
    """The weighted links of some units. Every field has shape (links,).

    `endpoint` is an output if `is_output`, and otherwise a covariate in the unit's plane.
    """

    unit: np.ndarray
    is_output: np.ndarray
    endpoint: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, links: Sequence[tuple[int, bool, int, float]]) -> "Links":
        """Make the arrays from one tuple for each link."""
        flat = np.fromiter(chain.from_iterable(links), float, 4 * len(links))
        unit, is_output, endpoint, weights = flat.reshape(-1, 4).T
        return cls(unit.astype(np.intp), is_output > 0, endpoint.astype(np.intp), weights.copy())

    def take(self, which: np.ndarray) -> "Links":
        """Return some of the links."""
        return Links(*(field[which] for field in self))


@dataclass(frozen=True, eq=False)
class Network:
    """Units, and their links in the order of `Wiring`. Every unit has a link to an output."""

    space: Space
    units: tuple[Unit, ...]
    links: Links

    @cached_property
    def wiring(self) -> Wiring:
        """The structure, without the weights."""
        units = [(lead, sign, is_ramp, len(gate)) for gate, lead, sign, is_ramp in self.units]
        tests = [(c, cut, side) for unit in self.units for c, cut, side in unit.gate]
        places = 2 * self.links.unit + self.links.is_output
        # Unsigned, so that the kernels need not allow for positions that count from the end.
        starts = places.searchsorted(np.arange(2 * len(units) + 1)).astype(np.uint32)
        return Wiring(
            np.fromiter(units, _UNIT), np.fromiter(tests, _TEST), starts, self.links.endpoint
        )

    @cached_property
    def used_covariates(self) -> np.ndarray:
        """The positions of the covariates that it reads."""
        units, tests, _, endpoint = self.wiring
        read = np.concatenate([units["lead"], tests["covariate"], endpoint[~self.links.is_output]])
        return np.flatnonzero(np.bincount(read))

    @cached_property
    def drifting_columns(self) -> set[int]:
        """The columns that get no limits, because it reads their gap; see `Covariate`."""
        used = (self.space.covariates[c] for c in self.used_covariates)
        return {t.input.column for c in used if c.drifts for t in c.terms}

    @cached_property
    def is_ramp(self) -> np.ndarray:
        """Which units are ramps or bends."""
        return self.wiring.units["is_ramp"] > 0

    @cached_property
    def is_base(self) -> np.ndarray:
        """Which units have no gate but a base's, and are no ramps: the constants and the terms."""
        bases = set(self.space.bases)
        return np.array([not unit.is_ramp and unit.gate in bases for unit in self.units], bool)

    @cached_property
    def is_rule(self) -> np.ndarray:
        """Which units count toward `max_regions`."""
        return (self.wiring.units["depth"] > 0) & ~self.is_base

    @cached_property
    def is_constant(self) -> np.ndarray:
        """Which links are a base's constants."""
        return (self.is_base & (self.wiring.units["lead"] == CONSTANT))[self.links.unit]

    @cached_property
    def link_sizes(self) -> np.ndarray:
        """What each link adds to the size."""
        units, links = self.wiring.units, self.links
        scaled = np.where(units["is_ramp"], CONSTANT, units["lead"])[links.unit]
        sizes = self.space.term_sizes[np.where(links.is_output, scaled, links.endpoint)]
        is_levelled = self.is_ramp & self.space.has_ends[units["lead"]]  # by a second ramp
        return sizes + (links.is_output & is_levelled[links.unit])

    @cached_property
    def _gate_starts(self) -> Counter[Gate]:
        """How many units' gates start with each run of tests. Such a run is stored once."""
        return Counter(u.gate[: k + 1] for u in self.units for k in range(len(u.gate)))

    def unit_size(self, unit: Unit, is_own: bool) -> int:
        """Return what a unit adds to the size beside its links, if it is the net's own or new."""
        size = int(self.space.term_sizes[unit.lead]) if unit.is_ramp else 0
        for k, test in enumerate(unit.gate):
            if self._gate_starts[unit.gate[: k + 1]] == is_own:
                size += self.space.test_sizes[test.covariate]
        return size

    @cached_property
    def size(self) -> int:
        """The size of the finished net. Rounding may still make it smaller."""
        units, space = self.wiring.units, self.space
        leads = space.term_sizes[units["lead"]] @ units["is_ramp"]
        gates = sum(space.test_sizes[start[-1].covariate] for start in self._gate_starts)
        return int(self.link_sizes.sum() + leads + gates)

    def with_weights(self, weights: np.ndarray) -> "Network":
        """Return the same structure with other weights."""
        other = Network(self.space, self.units, Links(*self.links[:3], weights))
        other.__dict__.update(self.__dict__ | {"links": other.links})  # keeps what is cached
        return other

    def extended(self, units: Sequence[Unit], links: Links) -> tuple["Network", np.ndarray]:
        """Return the net with more units and links, and where its links were, the new ones last."""
        joined = Links(*map(np.concatenate, zip(self.links, links, strict=True)))
        order = (2 * joined.unit + joined.is_output).argsort(kind="stable")
        return Network(self.space, (*self.units, *units), joined.take(order)), order

    def keeping(self, kept: np.ndarray) -> tuple["Network", np.ndarray]:
        """Return the net with some of its links, and which remain once idle units have gone."""
        links = self.links
        is_used = np.bincount(links.unit[kept & links.is_output], minlength=len(self.units)) > 0
        kept = kept & is_used[links.unit]
        links = links._replace(unit=(is_used.cumsum() - 1)[links.unit]).take(kept)
        units = tuple(unit for unit, used in zip(self.units, is_used, strict=True) if used)
        return Network(self.space, units, links), kept

    def dense(self, n_outputs: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights as matrices of shapes (units, covariates) and (units, outputs)."""
        units, links = self.wiring.units, self.links
        planes = np.zeros((len(units), len(self.space.covariates)))
        outputs = np.zeros((len(units), n_outputs))
        planes[np.arange(len(units)), units["lead"]] = units["sign"]
        for matrix, which in ((planes, ~links.is_output), (outputs, links.is_output)):
            matrix[links.unit[which], links.endpoint[which]] = links.weights[which]
        return planes, outputs

    @property
    def is_monotonic(self) -> bool:
        """Whether every link has its required sign."""
        return bool((self.links.weights * self.required_signs() >= 0).all())

    def required_signs(self) -> np.ndarray:
        """Return the sign that each link needs for the score to be monotonic.

        It is 0 for either, and NaN if neither will do. Each unit is monotonic by itself.
        """
        signs, links = self.space.signs, self.links
        if not self.space.is_constrained:
            return np.zeros(len(links.unit))
        of_units = np.zeros(len(self.units))
        for u, unit in enumerate(self.units):
            wanted = {signs[test.covariate] * test.side for test in unit.gate}
            wanted = (wanted | {signs[unit.lead] * unit.sign}) - {0}
            of_units[u] = np.nan if len(wanted) > 1 else sum(wanted)
        outputs = np.bincount(links.unit, links.weights * links.is_output, len(self.units))
        in_planes = signs[links.endpoint] * np.sign(outputs)[links.unit]
        return np.where(links.is_output, of_units[links.unit], in_planes)


def constants_only(space: Space, outputs: Sequence[int]) -> Network:
    """Return the network that gives each base a constant of 0 for some outputs."""
    units = tuple(Unit(gate) for gate in space.bases) if len(outputs) else ()
    links = [(u, True, k, 0.0) for u in range(len(units)) for k in outputs]
    return Network(space, units, Links.of(links))
