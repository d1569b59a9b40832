"""Measure four classic claims about threshold networks, and draw the figures of docs/claims.md."""

import argparse
import time
from functools import cache
from itertools import cycle, product
from pathlib import Path

import claim_charts as charts
import numpy as np
from claim_shapes import checkerboard, sample, stripes, triangles, two_spirals
from measuring import table
from threadpoolctl import threadpool_limits

from polycarve import cover
from polycarve.circuits import BackpropClassifier, banded_net

POINTS, EPOCHS = 256, 400
TUNING_SEEDS = range(1000, 1008)  # never among the measured ones
SETTINGS = list(product([0.01, 0.03, 0.1, 0.3], [0.5, 1, 2, 4], [False, True]))
NETS = {
    "fixed": {"gates": "fixed"},
    "partly freed": {"gates": "partly"},
    "free, from gates": {"gates": "free", "start": "gates"},
    "free, from random": {"gates": "free", "start": "random"},
}
PROBLEMS = {  # the shape, its regions, and the planes of each
    "quadrant XOR": (checkerboard(2), 2, 2),
    "1 triangle": (triangles(1), 1, 3),
    "2 triangles": (triangles(2), 2, 3),
    "3 triangles": (triangles(3), 3, 3),
}
SHAPES = {"stripes": stripes, "checkerboard": checkerboard(4), "4 triangles": triangles(4)}
SIZES = [32, 64, 128, 256, 512]
SIMPLICES = [1, 2, 4, 6, 9]
WIDTHS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]


def fit(data, layers, setting, seed, **options):
    options |= zip(("learning_rate", "sharpness", "harden"), setting, strict=True)
    return BackpropClassifier(layers, max_epochs=EPOCHS, random_state=seed, **options).fit(*data)


def solved(model):
    return model.errors_[-1] == 0


@cache
def problem(name, seed):
    return sample(PROBLEMS[name][0], POINTS, seed)


def best_setting(train):
    """Return the setting with the fewest epochs for each success; without one, fewest errors."""

    train = cache(train)

    def cost(setting, seeds):
        models = [train(setting, seed) for seed in seeds]
        wins = sum(map(solved, models))
        epochs = sum(model.n_iter_ for model in models)
        return epochs / wins if wins else np.inf, sum(model.errors_.min() for model in models)

    finalists = sorted(SETTINGS, key=lambda setting: cost(setting, TUNING_SEEDS[:2]))[:8]
    return min(finalists, key=lambda setting: cost(setting, TUNING_SEEDS))


@cache
def tuned(name, layers, net):
    return best_setting(lambda s, seed: fit(problem(name, seed), layers, s, seed, **NETS[net]))


def runs(name, layers, net, seeds):
    setting = tuned(name, layers, net)
    return [fit(problem(name, seed), layers, setting, seed, **NETS[net]) for seed in seeds]


def fixed_gates(seeds, images):
    rows, measured = [], {}
    for spare, (name, (_, regions, planes)) in product((1, 3), PROBLEMS.items()):
        layers = (spare * regions * planes, spare * regions)
        for net in NETS:
            models = runs(name, layers, net, range(3 * seeds))
            times = [1e3 * model.cpu_time_ for model in models if solved(model)]
            total = 1e3 * sum(model.cpu_time_ for model in models)
            median, each = (np.median(times), total / len(times)) if times else (np.nan, np.inf)
            measured[spare, name, net] = 1 - len(times) / len(models), median, each
        cells = (measured[spare, name, net] for net in NETS)
        text = [f"{a:.0%}, {b:.1f}, {c:.1f}" if a < 1 else "100%" for a, b, c in cells]
        ratio = measured[spare, name, "free, from random"][2] / measured[spare, name, "fixed"][2]
        rows.append([name, layers, *text, f"{ratio:.1f}" if np.isfinite(ratio) else "no success"])
    title = "Share of failures, median ms of the successes, and ms for each success:"
    table(title, ["Problem", "Units", *NETS, "Random ÷ fixed, for each success"], rows)
    charts.fixed_gates(measured, list(PROBLEMS), list(NETS), images / "claim-fixed-gates.png")


def trained_layers(depth, width):
    return (width,) if depth == 2 else (3 * width, width)


@cache
def width_setting(depth):
    def train(setting, seed):
        layers = trained_layers(depth, 24 if depth == 2 else 6)
        return fit(sample(SHAPES["checkerboard"], 128, seed), layers, setting, seed)

    return best_setting(train)


def least_units(data, depth, seed, known):
    """Return the units of the first net, going up from `known` units, that trains to no error."""
    for width in WIDTHS if depth == 2 else WIDTHS[:8]:
        layers = trained_layers(depth, width)
        if sum(layers) + 1 >= known and solved(fit(data, layers, width_setting(depth), seed)):
            return sum(layers) + 1
    return np.inf


def units_needed(samples, seed, nested):
    """Return the units of the two constructions and the two trained nets, for each sample."""
    found, trained = [], [0, 0]
    for data in samples:
        net = cover(*data, max_planes=3, ordered=False, random_state=seed)
        built = banded_net(*data, random_state=seed).units
        trained = [least_units(data, 2 + k, seed, trained[k] if nested else 0) for k in (0, 1)]
        found.append([built, len(net.planes) + len(net.regions) + 1, *trained])
    return found


def layers_and_units(seeds, images):
    panels = {}
    for name, shape in SHAPES.items():
        found = [units_needed((sample(shape, n, s) for n in SIZES), s, True) for s in range(seeds)]
        panels[name] = SIZES, np.array(found)
    series = ([sample(triangles(k), POINTS, s) for k in SIMPLICES] for s in range(seeds))
    found = [units_needed(samples, s, False) for s, samples in enumerate(series)]
    panels[f"triangles, {POINTS} points"] = SIMPLICES, np.array(found)
    rows = []
    for name, (steps, units) in panels.items():
        for net, medians in zip(charts.DEPTHS, np.median(units, axis=0).T, strict=True):
            with np.errstate(invalid="ignore", divide="ignore"):
                slope = np.log(medians[-1] / medians[-3]) / np.log(steps[-1] / steps[-3])
            cells = [f"{m:g}" if np.isfinite(m) else "> 65" for m in medians]
            rows.append([name, net, *cells, f"{slope:.2f}" if np.isfinite(slope) else ""])
    table("Median units, by points:", ["Shape", "Net", *SIZES, "Exponent"], rows[:-4])
    table(
        "Median units, by triangles:", ["Net", *SIMPLICES, "Exponent"], [r[1:] for r in rows[-4:]]
    )
    charts.units(panels, images / "claim-units.png")


def time_to_solve(name, sizes, setting, seed):
    """Return the ms that fixed nets of these sizes take, one after another, until one succeeds."""
    total = 0.0
    for attempt, layers in zip(range(40), cycle(sizes)):
        model = fit(problem(name, seed), layers, setting, 100 * seed + attempt, gates="fixed")
        total += 1e3 * model.cpu_time_
        if solved(model):
            return total
    return np.inf


def knowing_the_size(seeds, images):
    changed, probe = 0, np.random.default_rng(0).random((10_000, 2))
    for seed, name in product(range(seeds), PROBLEMS):
        net = fit(problem(name, seed), (6, 2), (0.1, 2, True), seed).net_
        changed += (net.widen(0, 5).widen(1, 3).predict(probe) != net.predict(probe)).sum()
    print(f"\nLabels changed by idle units: {changed} of {seeds * len(PROBLEMS) * len(probe):,}.")

    ladder = [
        (r * p, r) for r, p in [(1, 2), (1, 3), (2, 2), (2, 3), (3, 3), (4, 4), (6, 4), (8, 5)]
    ]
    times = {}
    for name, (_, regions, planes) in PROBLEMS.items():
        exact, roomy = (regions * planes, regions), (3 * regions * planes, 3 * regions)
        plans = {
            "the right size": ([exact], exact),
            "three times that": ([roomy], roomy),
            "search upwards": (ladder, roomy),
            "guess 12 × 5": ([(60, 12)], (60, 12)),
        }
        for plan, (sizes, tuned_on) in plans.items():
            setting = tuned(name, tuned_on, "fixed")
            found = [time_to_solve(name, sizes, setting, seed) for seed in range(2 * seeds)]
            times[name, plan] = np.array(found)
    rows = [[name, *(f"{np.median(times[name, p]):.1f}" for p in plans)] for name in PROBLEMS]
    table("Median ms to zero error, restarts included:", ["Problem", *plans], rows)
    charts.sizes(times, list(PROBLEMS), list(plans), images / "claim-sizes.png")


def spirals(seeds, images):
    X, y = two_spirals()
    calls = {"cover(X, y)": {}, "cover(X, y, ordered=False)": {"ordered": False}}
    calls["cover(X, y, 3, ordered=False)"] = {"ordered": False, "max_planes": 3}
    rows, shown = [], {}
    for call, options in calls.items():
        nets = [cover(X, y, random_state=seed, **options) for seed in range(seeds)]
        errors = sum((net.predict(X) != y).sum() for net in nets)
        counts = np.array([[len(net.planes), len(net.regions)] for net in nets]).T
        rows.append(
            [f"`{call}`", errors, *(f"{np.median(c):g} ({min(c)} to {max(c)})" for c in counts)]
        )
        shown[call] = nets[0]
    table("Median (range) over the seeds:", ["Call", "Errors", "Planes", "Regions"], rows)
    charts.spirals(X, y, shown, images / "claim-spirals.png")


def main():
    claims = {1: fixed_gates, 2: layers_and_units, 3: knowing_the_size, 4: spirals}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--claims", type=int, nargs="+", choices=claims, default=list(claims))
    parser.add_argument(
        "--seeds", type=int, default=20, help="claim 1 takes three times this, claim 3 twice"
    )
    parser.add_argument("--images", type=Path, default=Path(__file__).parents[1] / "docs/images")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    args.images.mkdir(parents=True, exist_ok=True)
    fit(problem("1 triangle", 0), (3, 1), SETTINGS[0], 0)  # loads the kernel before any timing
    with threadpool_limits(1):
        for number in args.claims:
            began = time.process_time()
            print(f"\n## Claim {number}")
            claims[number](args.seeds, args.images)
            print(f"\n({time.process_time() - began:.0f} CPU seconds)")


if __name__ == "__main__":
    main()
