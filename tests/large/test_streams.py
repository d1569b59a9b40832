import gzip
import os
import re
import resource
import signal
import tracemalloc
from operator import add
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polycarve
from polycarve import HeldBack, PolytopeClassifier, PolytopeRegressor, open_table, scan_table
from polycarve.large import source
from polycarve.large.parts import merge_pairwise
from polycarve.learn.data.sampling import ByClass

FIT = "fit table --target status --max-size 12 -o model.json"


def scanned(path, **options):
    return scan_table(open_table(path, target="status", **options))


def figure(text, name):
    return float(re.search(rf"  {name} +([\d.]+)", text)[1])


@pytest.mark.parametrize("count", [1, 2, 3, 7, 8, 21])
def test_merging_keeps_the_order(count):
    assert merge_pairwise(add, ([k] for k in range(count))) == list(range(count))


@pytest.mark.parametrize("by", ["debt", "job", "status"])
def test_the_first_pass_finds_what_memory_does(loans, folder, by):
    weights = (
        np.random.default_rng(1).integers(0, 4, loans.height) * (loans["job"] != "nurse").to_numpy()
    )
    table = loans.with_columns(w=weights).sort(by)
    found = scanned(folder(table, 12), weight="w")
    wanted = PolytopeClassifier().training_table(
        table.drop("status", "w"), table["status"], table["w"]
    )
    assert found.classes == wanted.classes
    assert found.class_rows.tolist() == np.bincount(wanted.target).tolist()
    assert found.class_weights.tolist() == np.bincount(wanted.target, wanted.weights).tolist()
    assert found.columns[2].levels == ("chef", "clerk")
    for mine, theirs in zip(found.columns, wanted.columns, strict=True):
        for name in ("name", "kind", "levels", "low", "high", "integer"):
            assert getattr(mine, name) == getattr(theirs, name)
        assert (mine.scale or 0) == pytest.approx(theirs.scale or 0, rel=0.02)
        assert mine.fill == pytest.approx(theirs.fill, abs=0.02 * (theirs.scale or 0))


def test_a_sample_keeps_a_rare_class_whole_and_weighs_as_the_table(loans, folder):
    rare = pl.when(pl.int_range(pl.len()) >= 11_990).then(pl.lit("lost")).otherwise("status")
    whole = scanned(folder(loans.with_columns(status=rare)))
    sample = whole.sample(ByClass.keeping(2_000, whole.class_rows), 0)
    assert (sample.labels == 1).sum() == 10 and 1_800 < sample.rows < 2_200
    assert np.bincount(sample.labels, sample.weights) == pytest.approx(whole.class_rows, rel=0.1)


@pytest.mark.parametrize("form", ["sorted", "gzip"])
def test_a_streamed_fit_learns_and_knows_its_rows(loans, folder, shell, form):
    path = {"sorted": "table", "gzip": "table.csv.gz"}[form]
    folder(loans.sort("status", "debt"))
    loans.write_csv("table.csv")
    Path("table.csv.gz").write_bytes(gzip.compress(Path("table.csv").read_bytes(), 1))
    out = shell(FIT.replace("table", path))
    held = int(re.search(r"one split, ([\d,]+) rows", out)[1].replace(",", ""))
    assert 1_050 < held < 1_350 and f"{12_000 - held:,} of 12,000 rows" in out
    assert figure(out, "accuracy") > 98
    net = polycarve.load("model.json")
    assert net == net.recount(loans, loans["status"])
    in_memory = PolytopeClassifier(max_size=1).fit(loans.drop("status"), loans["status"])
    assert net.training.fingerprint == in_memory.net_.training.fingerprint
    assert (net.training.rows, net.training.target) == (12_000, "status")
    assert "These are the training rows" in shell(f"score model.json {path}")


def test_threads_do_not_change_the_model(loans, folder, shell):
    folder(loans)
    assert "fitted on all 12,000 rows" in shell(f"{FIT} --folds 0 --jobs 1 --combine vote")
    alone = Path("model.json").read_bytes()
    assert "Held-out" not in shell(f"{FIT} --folds 0 --jobs 3 --combine vote")
    assert Path("model.json").read_bytes() == alone


def test_starting_rules_may_name_levels_that_the_table_lacks(loans, folder, shell):
    folder(loans)
    Path("start.txt").write_text('1. "late" if job in {"chef", "actor"}\notherwise "paid"\n')
    assert figure(shell(f"{FIT} --init start.txt --fixed 1"), "accuracy") > 98
    assert "actor" in polycarve.load("model.json").rules()


def test_the_labels_of_held_out_rows_never_reach_the_rules(loans, folder, shell):
    table = HeldBack(scanned(folder(loans, name="probe")))
    seen = table.sample(ByClass.keeping(loans.height, table.class_rows), 0)
    held = ~np.isin(loans["debt"], seen.read(0))
    assert 0.08 < held.mean() < 0.12
    status = loans["status"].to_numpy().copy()
    status[held] = np.random.default_rng(0).permutation(status[held])
    folder(loans), folder(loans.with_columns(status=pl.Series(status, dtype=pl.String)), 5, "mixed")
    assert figure(shell(FIT), "accuracy") > 98
    first = polycarve.load("model.json")
    assert figure(shell(FIT.replace("table", "mixed")), "accuracy") < 58
    assert (polycarve.load("model.json").predict(loans) == first.predict(loans)).mean() > 0.99


def test_copies_do_not_flatter_the_score(folder, shell):
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(rng.normal(size=(600, 8))).with_columns(status=rng.integers(2, size=600))
    out = shell(f"fit {folder(pl.concat([noise] * 10))} --target status --max-size 64")
    assert figure(out, "accuracy") < 68


def test_a_table_of_few_different_rows_is_learned_whole(folder, shell):
    bits = np.random.default_rng(0).integers(2, size=(9_000, 3))
    table = pl.DataFrame(bits).with_columns(status=bits[:, 0] ^ bits[:, 1])
    assert figure(shell(f"fit {folder(table, 3)} --target status"), "accuracy") == 100


def test_a_persons_rows_stay_on_one_side(folder, shell):
    rng = np.random.default_rng(0)
    who, own = rng.integers(300, size=9_000), rng.normal(size=(300, 3))
    table = pl.DataFrame(own[who]).with_columns(
        visit=who, reading=rng.normal(size=9_000), status=rng.integers(2, size=300)[who]
    )
    out = shell(f"fit {folder(table)} --target status --group visit")
    assert "one split by visit" in out and figure(out, "accuracy") < 70


def test_with_a_time_the_latest_rows_are_held_back(loans, folder, shell):
    day = np.random.default_rng(0).integers(1000, size=loans.height)
    status = np.where((loans["debt"].to_numpy() > 5) ^ (day >= 900), "late", "paid")
    folder(loans.with_columns(day=day, status=status))
    out = shell(f"{FIT} --time day")
    assert "the latest by day" in out and figure(out, "accuracy") < 10


def test_a_number_is_streamed_in_python_and_in_the_shell(loans, folder, shell):
    noise = np.random.default_rng(1).normal(size=loans.height)
    cost = 2 * (pl.col("debt") - 5).abs() - 3 * (pl.col("job") == "chef") - 40 + noise
    table = loans.with_columns(status=cost)
    out = shell(f"fit {folder(table.sort('status'))} --target status -o model.json")
    assert "linear model" in out and figure(out, "RMSE") < 1.1
    assert "These are the training rows" in shell("score model.json table")
    shell("fit table --target status --folds 0 -o model.json")
    model = PolytopeRegressor().fit("table", "status")
    assert model.net_ == polycarve.load("model.json")
    low, high = model.predict_interval(table).T
    assert ((low < table["status"].to_numpy()) & (table["status"].to_numpy() < high)).mean() == (
        pytest.approx(0.9, abs=0.03)
    )


def test_a_scanned_table_is_passed_alone_to_its_own_kind_of_estimator(loans, folder):
    table = scanned(folder(loans))
    with pytest.raises(polycarve.PolycarveError, match="Pass it alone"):
        PolytopeClassifier().fit(table, loans["status"])
    with pytest.raises(polycarve.PolycarveError, match="not read for regression"):
        PolytopeRegressor().fit(table)
    with pytest.raises(polycarve.PolycarveError, match="Fit on this table first"):
        HeldBack(table).score(polycarve.parse_rules('"late" if debt > 5\notherwise "paid"'))


@pytest.mark.parametrize("damage", ["cut", "column", "type", "infinite"])
def test_a_bad_file_is_named_and_the_earlier_model_stays(loans, folder, shell, damage):
    folder(loans, 20)
    bad, part = Path("table/part-6.parquet"), loans.head(50)
    if damage == "cut":
        bad.write_bytes(bad.read_bytes()[:-200])
    elif damage == "column":
        part.rename({"debt": "owed"}).write_parquet(bad)
    else:
        part.with_columns(debt=pl.lit("x" if damage == "type" else np.inf)).write_parquet(bad)
    Path("model.json").write_text("earlier")
    assert "part-6.parquet" in shell(FIT, 1)
    assert Path("model.json").read_text() == "earlier"


def test_an_interrupt_leaves_the_earlier_model(loans, folder, shell, monkeypatch):
    folder(loans)
    Path("model.json").write_text("earlier")
    draw = source._draw

    def interrupting(chance, seed, part, key):
        if key[0] == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return draw(chance, seed, part, key)

    monkeypatch.setattr(source, "_draw", interrupting)
    assert "interrupted" in shell(FIT, 130)
    assert Path("model.json").read_text() == "earlier"
    assert sorted(os.listdir()) == ["model.json", "table"]


def test_a_full_disk_leaves_the_earlier_model(loans, folder, shell, monkeypatch):
    folder(loans)
    Path("model.json").write_text("earlier")
    save, limits = polycarve.PolytopeNet.save, resource.getrlimit(resource.RLIMIT_FSIZE)

    def with_little_room(net, path):
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
        try:
            save(net, path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    monkeypatch.setattr(polycarve.PolytopeNet, "save", with_little_room)
    assert "too large" in shell(FIT, 1)
    assert Path("model.json").read_text() == "earlier"
    assert sorted(os.listdir()) == ["model.json", "table"]


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"w": 0}, "--weight w", "weight is zero"),
        ({"status": pl.int_range(pl.len()) // 10}, "--task classification", "1,000"),
        ({"status": 1.5}, "--task regression", "constant"),
    ],
)
def test_a_useless_target_is_refused(loans, folder, shell, change, flags, message):
    folder(loans.with_columns(**change))
    assert message in shell(f"{FIT} {flags}", 1)


def test_score_does_not_depend_on_the_files(loans, folder, shell):
    Path("rules.txt").write_text('1. "late" if debt > 6 (p = 0.9)\notherwise "paid" (p = 0.6)\n')
    shell("rules rules.txt -o model.json")
    loans.write_parquet("one.parquet")
    command = "score model.json {} --target status --rules"
    out = shell(command.format(folder(loans.sort("status"), 7)))
    assert out == shell(command.format("one.parquet"))
    right = ((loans["debt"] > 6) == (loans["status"] == "late")).mean()
    assert figure(out, "accuracy") == round(100 * right, 2)


def test_a_fit_in_memory_adds_about_one_table_at_most():
    X = np.random.default_rng(0).normal(size=(400_000, 12))
    y, model = X[:, 0] > X[:, 1], PolytopeClassifier(max_size=6)
    model.fit(X[:5_000], y[:5_000])
    tracemalloc.start()
    try:
        model.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * X.nbytes
    finally:
        tracemalloc.stop()
