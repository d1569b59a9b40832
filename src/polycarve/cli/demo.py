"""`polycarve demo`: the main job on the Wisconsin breast cancer data that scikit-learn ships."""

import argparse

from polycarve.cli import fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="MODEL.json", help="where to save the model")


def run(args: argparse.Namespace) -> None:
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from polycarve import PolytopeClassifier

    fit.check_writable(args.output)
    data = load_breast_cancer()
    names = [name.replace(" ", "_") for name in data.feature_names]
    labels = pl.Series("diagnosis", data.target_names[data.target])
    frame = pl.DataFrame(data.data, names, orient="row")
    table = PolytopeClassifier().training_table(frame, labels)
    print(
        f"Breast Cancer Wisconsin (Diagnostic): {len(labels)} samples, {len(names)} measurements "
        "of cell nuclei.\nLearning a scorecard. The first run also compiles the learner.\n",
        flush=True,
    )
    defaults = argparse.ArgumentParser()
    fit.add_arguments(defaults)
    fit.fit_table(table, defaults.parse_args(["demo"], args))
    print("\nOn your own table: polycarve fit table.csv --target COLUMN -o model.json")
