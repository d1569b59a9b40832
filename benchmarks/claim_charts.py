"""The figures of claims.py."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter
from PIL import Image

from polycarve.atomic import atomic_open

COLOURS = ["#0072b2", "#56b4e9", "#e69f00", "#d55e00"]  # from Okabe and Ito's palette
DEPTHS = ["2 layers, built", "3 layers, built", "2 layers, trained", "3 layers, trained"]


def _panels(rows, columns, height, **options):
    figure = Figure((9, height), dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for ax in np.ravel(axes):
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        ax.grid(axis="y", color="0.9")
    return figure, axes


def _log_scale(ax):
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.tick_params(which="minor", labelleft=False)


def _save(figure, path, legend_from=None):
    if legend_from:
        entries = legend_from.get_legend_handles_labels()
        figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
    with atomic_open(path) as file:
        figure.savefig(file, format="png")
    small = Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    with atomic_open(path) as file:
        small.save(file, "png", optimize=True)


def _places(groups, k):
    return np.arange(len(groups)) + (k - 1.5) * 0.2


def fixed_gates(measured, problems, nets, path):
    figure, axes = _panels(2, 2, 4.8, sharex=True, sharey="row")
    titles = {1: "Just enough units", 3: "Three times as many"}
    for (top, bottom), (spare, title) in zip(axes.T, titles.items(), strict=True):
        _log_scale(top)
        for k, net in enumerate(nets):
            failures, _, each = np.array([measured[spare, name, net] for name in problems]).T
            places, some = _places(problems, k), np.isfinite(each)
            top.plot(places[some], each[some], "o", color=COLOURS[k])
            for place in places[~some]:
                top.plot(place, 0.97, "^", color=COLOURS[k], transform=top.get_xaxis_transform())
            bars = bottom.bar(places, failures, 0.19, color=COLOURS[k], label=net)
            bottom.bar_label(bars, [f"{100 * share:.0f}" for share in failures], fontsize=6.5)
        top.set_title(title)
        bottom.set_xticks(range(len(problems)), problems, fontsize=9)
    axes[0, 0].set_ylabel("ms for each success")
    axes[1, 0].set(ylabel="failures", ylim=(0, 1.1))
    axes[1, 0].yaxis.set_major_formatter(PercentFormatter(1))
    _save(figure, path, axes[1, 0])


def units(panels, path):
    figure, axes = _panels(1, len(panels), 3.4, sharey=True)
    for ax, (name, (steps, found)) in zip(axes, panels.items(), strict=True):
        ax.set_xscale("log")
        _log_scale(ax)
        quartiles = np.quantile(found, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")
        for k, net in enumerate(DEPTHS):
            low, _, high = quartiles[..., k]
            colour, style = COLOURS[0 if k % 2 else 3], "o-" if k < 2 else "s--"
            face = colour if k < 2 else "white"
            ax.plot(steps, np.median(found[..., k], 0), style, c=colour, mfc=face, ms=4, label=net)
            ax.fill_between(steps, low, high, color=colour, alpha=0.1, lw=0)
        ax.set_xticks(steps, map(str, steps), fontsize=9)
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set_title(name, fontsize=11)
        ax.set_xlabel("triangles" if ax is axes[-1] else "points")
    axes[0].set_ylabel("units")
    axes[0].set_yticks([5, 10, 20, 50, 100])
    _save(figure, path, axes[0])


def sizes(times, problems, plans, path):
    figure, ax = _panels(1, 1, 3.1)
    _log_scale(ax)
    for k, plan in enumerate(plans):
        found = [times[name, plan] for name in problems]
        low, middle, high = np.quantile(found, [0.25, 0.5, 0.75], axis=1, method="inverted_cdf")
        spread = middle - low, high - middle
        ax.errorbar(_places(problems, k), middle, spread, fmt="o", color=COLOURS[k], label=plan)
    for border in range(1, len(problems)):
        ax.axvline(border - 0.5, color="0.9", lw=1)
    ax.set_xticks(range(len(problems)), problems)
    ax.set_ylabel("ms to zero error")
    _save(figure, path, ax)


def spirals(X, y, nets, path):
    figure, axes = _panels(1, len(nets), 3.35)
    grid = np.stack(np.meshgrid(*[np.linspace(-7, 7, 700)] * 2), axis=-1)
    for ax, (call, net) in zip(axes, nets.items(), strict=True):
        labels = net.predict(grid.reshape(-1, 2)).reshape(grid.shape[:2])
        shades = ListedColormap(["#d6e9f5", "#f9ddc6"])
        ax.imshow(labels, shades, aspect="auto", origin="lower", extent=(-7, 7, -7, 7))
        ax.scatter(*X.T, s=7, c=np.where(y, COLOURS[3], COLOURS[0]))
        ax.set_title(f"{call}\n{len(net.planes)} planes, {len(net.regions)} regions", fontsize=10)
        ax.set_axis_off()
    _save(figure, path)
