"""`polycarve optimise`: find the best row that has a class, or a number in a range."""

import argparse
import json

from polycarve.cli import note
from polycarve.cli.export_constraints import CONSTRAINT_FLAGS, add_constraint_options
from polycarve.cli.table_options import add_table_options, read_for_model
from polycarve.export.optimisation.solving import optimise
from polycarve.model.loading import load

NO_ROW = 3  # the exit status where no row is found


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = (
        "Example: polycarve optimise mix.json --range 40.. --interval 0.9 --bounds age=28 "
        f"--minimize cement=0.11 --minimize slag=0.06. With no row, the exit status is {NO_ROW}."
    )
    add = parser.add_argument
    add("model", help="a model file or rule text")
    add("--class", dest="label", metavar="LABEL", help="the class that the row must get")
    add("--fractions", action="store_true", help="let whole-number columns take fractions")
    add("--time-limit", type=float, default=60.0, metavar="SECONDS", help="(default: 60)")
    add("--json", action="store_true", help="print JSON")
    add_constraint_options(parser, "the problem (repeat a flag for each column)")
    add_table_options(parser, "predict")


def run(args: argparse.Namespace) -> int:
    """Print the best row, or the restrictions that conflict."""
    net, given = load(args.model), vars(args)
    options = {"label": args.label}
    for flag, (word, read) in CONSTRAINT_FLAGS.items():
        if given[flag] not in (None, []):
            options[word] = read(net, given[flag]) if read else given[flag]
    if args.hull:
        options["hull"] = read_for_model(args.hull, net, args).features
    elif net.data_polytope is None and not args.extrapolate:
        note("This model does not know where its data lay, so only --bounds limit the row.")
    optimum = optimise(net, time_limit=args.time_limit, fractions=args.fractions, **options)
    print(json.dumps(optimum.to_dict(), indent=2, ensure_ascii=False) if args.json else optimum)
    return 0 if optimum else NO_ROW
