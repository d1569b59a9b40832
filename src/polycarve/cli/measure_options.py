"""The flags for groups, costs, thresholds and reason codes, which several commands share."""

import argparse
import json
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from polycarve.cli import note
from polycarve.errors import PolycarveError

if TYPE_CHECKING:
    from polycarve.model.net import PolytopeNet

_MOST_WORDING_BYTES = 2**24


def add_costs_option(parser: Any, purpose: str) -> None:
    """Add `--costs`. Its value suits the `costs` of `evaluate`."""
    parser.add_argument(
        "--costs",
        type=_costs,
        metavar="CLASS=COST",
        help=f"the cost of mislabelling a row of a class, such as bad=5; others cost 1. 5:1 is a "
        f"missed positive row to a false alarm. {purpose}",
    )


def add_measure_options(parser: argparse.ArgumentParser) -> None:
    """Add `--by` and `--costs`."""
    parser.add_argument(
        "--by",
        metavar="COLUMN",
        help="also measure each group or period of this column, which need not be a feature",
    )
    add_costs_option(parser, "Prices each cut-off")


def _costs(text: str) -> dict[str, float] | tuple[float, ...]:
    try:
        if "=" not in text:
            miss, alarm = map(float, text.replace(",", ":").split(":"))
            return miss, alarm
        costs, name = {}, ""
        for piece in text.split(","):  # a piece with no cost is the start of a name with a comma
            label, equals, cost = (name + piece).rpartition("=")
            name = "" if equals else f"{cost},"
            if equals:
                costs[label.strip()] = float(cost)
        if not name:
            return costs
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give costs such as bad=5,good=1 or 5:1, not {text!r}")


def add_threshold_options(parser: argparse.ArgumentParser) -> None:
    """Add `--threshold` and `--positive`, for a model that has been fitted."""
    add = parser.add_argument
    add("--threshold", type=float, metavar="P", help="give the positive class from probability P")
    add("--positive", metavar="CLASS", help="the class in question (default: the model's own)")


def threshold_class(net: "PolytopeNet", threshold: float | None, positive: str | None) -> Any:
    """Return the class that `--threshold` is for, if it is given, and say which that is."""
    from polycarve.model.arguments import class_index

    if threshold is None and positive is None:
        return None
    if net.is_regressor:
        flag = "--positive" if threshold is None else "--threshold"
        raise PolycarveError(f"This model predicts a number, so {flag} has no meaning for it.")
    if threshold is None:
        raise PolycarveError("--positive only says what --threshold applies to. Add that.")
    if not 0 < threshold < 1:
        raise PolycarveError(f"--threshold must lie between 0 and 1, not {threshold:g}.")
    if positive is None and len(net.classes) != 2:
        raise PolycarveError(f"The model has {len(net.classes)} classes. Name one with --positive.")
    label = net.classes[net.positive if positive is None else class_index(net, positive)]
    note(f"Rows get {label!r} wherever its probability is at least {threshold:.4g}.")
    return label


def with_threshold(
    net: "PolytopeNet", threshold: float | None, positive: str | None
) -> "PolytopeNet":
    """Return the net to measure. Of two classes, `positive` is the one that tables speak of."""
    if positive is not None and len(net.classes) == 2:
        net, positive = net.with_positive(positive), None
    label = threshold_class(net, threshold, positive)
    return net if threshold is None else net.with_cutoff(threshold, label)


def add_reason_options(parser: Any) -> None:
    """Add `--reasons`, `--wording` and `--against`."""
    parser.add_argument(
        "--reasons", type=int, metavar="N", help="add the N columns that cost a row most points"
    )
    add_wording_options(parser)


def add_wording_options(parser: Any) -> None:
    """Add `--wording` and `--against`."""
    add = parser.add_argument
    add("--wording", metavar="FILE", help="your own reason for each column, in TOML or JSON")
    add(
        "--against",
        metavar="CLASS",
        help="the unfavourable class, which the reasons explain (default: the positive one)",
    )


def read_wording(path: str | None) -> dict[str, Any] | None:
    """Read texts by column name from a JSON object, or from TOML lines of `column = "text"`."""
    if path is None:
        return None
    with Path(path).open("rb") as file:
        data = file.read(_MOST_WORDING_BYTES + 1)
    if len(data) > _MOST_WORDING_BYTES:
        raise PolycarveError(f"{path} is over 16 MB. Give --wording a line for each column.")
    try:
        text = data.decode("utf-8-sig")
        return json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PolycarveError(
            f"Cannot read the wording in {path}: {error}. "
            'Give UTF-8 lines such as: income = "Income is too low for this loan"'
        ) from None
