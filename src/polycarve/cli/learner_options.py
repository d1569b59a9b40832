"""A flag for every option of the learner."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from polycarve.cli import note
from polycarve.cli.rules import read_model
from polycarve.errors import PolycarveError, suggest
from polycarve.tables.options import ESTIMATOR_OPTIONS
from polycarve.tables.schema import UNSEEN, Level, LevelIndex


def at_least(least: int) -> Callable[[str], int]:
    """Return a flag type for whole numbers from `least` up."""

    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"give a whole number from {least} up, not {text!r}")
        return int(text)

    return whole_number


def _rule_numbers(text: str) -> list[int]:
    return [at_least(1)(number.strip()) for number in text.split(",")]


def add_learner_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags. Each one's `dest` is the name of the estimator's parameter."""
    add = parser.add_argument_group("the learner").add_argument
    count: dict[str, Any] = {"type": at_least(1), "metavar": "N"}
    add("--max-size", **count, help="the most numbers that the model may store (default: chosen)")
    add("--max-terms", **count, help="the most terms in one condition; 1 gives single columns")
    add("--max-regions", **count, help="the most rules")
    add("--max-bytes", **count, help="the most flash that the model may take as integer C")
    add(
        "--combine",
        choices=("auto", "first", "vote"),
        help="first: the first rule that holds decides; vote: rules add points (default: "
        "whichever does better)",
    )
    add(
        "--outcomes",
        choices=("sums", "constant"),
        help="constant: a rule gives all its rows one answer, and never a formula (default: sums)",
    )
    add(
        "--whole-points",
        action="store_const",
        const=True,
        help="a card of tests with small whole points, to add up on paper",
    )
    add(
        "--positive",
        metavar="CLASS",
        help="of two classes, the one that points and --threshold speak of (default: the rarer)",
    )
    number: dict[str, Any] = {"type": float, "metavar": "POINTS"}
    add("--points-to-double", **number, help="so many more points double the odds (default: 20)")
    add("--base-score", **number, help="the points at even odds (default: 0)")
    add(
        "--class-weight",
        action="append",
        metavar="balanced|CLASS=W",
        help="weigh all classes equally, or give one a weight (repeat for more)",
    )
    add(
        "--threshold",
        type=float,
        metavar="P",
        help="give the positive class wherever its probability is at least P",
    )
    add(
        "--monotonic",
        dest="monotonic_cst",
        action="append",
        metavar="COLUMN=+1|-1",
        help="raising the column may only raise (+1) or lower (-1) the number, or the probability "
        "of --positive, or without that of the second class (repeat for more)",
    )
    add("--init", metavar="FILE", help="start from these rules: a model file or rule text")
    add("--fixed", type=_rule_numbers, metavar="1,2", help="the rules of --init to keep unchanged")
    add("--jobs", dest="n_jobs", type=int, metavar="N", help="the number of threads")
    add(
        "--seed",
        dest="random_state",
        type=at_least(0),
        default=0,
        metavar="N",
        help="the same seed and table give the same model file (default: 0)",
    )
    shown: dict[str, Any] = {"dest": "verbose", "action": "store_const"}
    add("--verbose", **shown, const=True, help="always show progress")
    add("--quiet", **shown, const=False, help="never show progress")


def make_learner(
    args: argparse.Namespace, columns: Sequence[str], classes: Sequence[Level], **given: Any
) -> Any:
    """Return the estimator that the flags describe: with no `classes`, a regressor.

    `given` options take the place of their flags. Flags not given keep the estimator's defaults.
    """
    from polycarve.estimators.classifier import PolytopeClassifier
    from polycarve.estimators.regressor import PolytopeRegressor

    learner = PolytopeClassifier() if classes else PolytopeRegressor()
    # The table's own flags have been applied in reading it.
    names = PolytopeClassifier().get_params().keys() - ESTIMATOR_OPTIONS
    options = {name: getattr(args, name) for name in sorted(names)} | given
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(options.keys() - learner.get_params()):
        flag = "--" + unknown[0].replace("_", "-")
        raise PolycarveError(
            f"{flag} has no meaning for a target that is a number. Leave it out, or pass "
            "--task classification."
        )
    if args.fixed and not args.init:
        raise PolycarveError("--fixed keeps rules of --init. Give --init as well.")
    if args.init:
        net, text = read_model(args.init)
        options["init"] = text or net  # as text, unstated fills take the table's medians
    if args.class_weight == ["balanced"]:
        options["class_weight"] = "balanced"
    elif args.class_weight:
        options["class_weight"] = _settings("--class-weight", args.class_weight, "class", classes)
    if args.monotonic_cst:
        signs = _settings("--monotonic", args.monotonic_cst, "column", columns)
        if not set(signs.values()) <= {-1, 0, 1}:
            raise PolycarveError("--monotonic takes COLUMN=+1 or COLUMN=-1.")
        options["monotonic_cst"] = {name: int(sign) for name, sign in signs.items()}
        _say_directions(options["monotonic_cst"], options.get("positive"), classes)
    return learner.set_params(**options)


def _say_directions(signs: dict[Level, int], positive: Any, classes: Sequence[Level]) -> None:
    from polycarve.estimators.base import directions_in_words  # loads scikit-learn

    k = 1 if positive is None else LevelIndex(classes).find(positive)
    if classes and (len(classes) != 2 or k == UNSEEN):
        return  # the fit will refuse these
    for sentence in directions_in_words(signs, classes[k] if classes else None):
        note(sentence)


def _settings(flag: str, given: list[str], what: str, known: Sequence[Level]) -> dict[Level, float]:
    """Read `NAME=NUMBER` pairs. A name may hold commas and equals signs."""
    index, settings = LevelIndex(known), {}
    for text in given:
        whole = index.find(text.rpartition("=")[0]) != UNSEEN
        for pair in [text] if whole else text.split(","):
            name, equals, number = pair.rpartition("=")
            try:
                value = float(number if equals else "")
            except ValueError:
                raise PolycarveError(f"{flag} takes {what.upper()}=NUMBER, not {pair!r}.") from None
            position = index.find(name if whole else name.strip())
            if position == UNSEEN:
                raise PolycarveError(f"{flag}: there is no {what} {name!r}. {suggest(name, known)}")
            settings[known[position]] = value
    return settings
