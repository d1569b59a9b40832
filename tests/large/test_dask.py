import os
import signal
import socket
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from polycarve import PolycarveError, PolytopeClassifier, PolytopeRegressor

FIT = "fit table --target status --max-size 12 -o model.json"


@pytest.fixture(scope="module")
def cluster():
    addresses = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", protocol="tcp://", **addresses
    ) as running:
        yield running


@pytest.fixture
def frame(loans):
    return dd.from_pandas(loans.to_pandas(), npartitions=6)


def fit(frame, **options):
    return PolytopeClassifier(max_size=12, **options).fit(
        frame.drop(columns="status"), frame.status
    )


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_a_frame_gets_lazy_answers_with_its_index(frame, combine):
    model, whole = fit(frame, combine=combine), frame.compute()
    assert model.feature_names_in_.tolist() == ["debt", "income", "job", "age"]
    in_memory = PolytopeClassifier(max_size=1).fit(whole.drop(columns="status"), whole.status)
    assert model.net_.training.fingerprint == in_memory.net_.training.fingerprint
    assert model.score(frame, frame.status) == pytest.approx(model.score(whole, whole.status))
    assert model.score(whole, whole.status) > 0.97
    some = frame.map_partitions(lambda part: part.loc[2_501:])  # the first partition is empty
    for method in (model.predict, model.predict_proba, model.decision_function, model.apply):
        answer = method(some)
        assert dask.is_dask_collection(answer)
        assert answer.compute().index.equals(whole.index[2_501:])
        np.testing.assert_array_equal(answer.compute().to_numpy(), method(whole)[2_501:])
    assert model.predict_proba(frame).columns.tolist() == ["late", "paid"]
    with pytest.raises(PolycarveError, match="lacks the model's column 'debt'"):
        model.predict(frame.drop(columns="debt"))


def test_labels_and_weights_may_be_cut_in_any_way():
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(6_000, 3)), rng.integers(0, 3, 6_000)
    y, lazy = (X[:, 0] > X[:, 1]).astype(int), da.from_array(X, (1_700, 2))
    series = dd.from_pandas(pd.Series(y), npartitions=3)
    models = [
        PolytopeClassifier(max_size=6).fit(lazy, labels, weights)
        for labels, weights in [
            (y, w.tolist()),
            (da.from_array(y[:, None], 1_000), da.from_array(w, 999)),
            (series, w),
        ]
    ]
    assert models[0].net_ == models[1].net_ == models[2].net_
    model = models[0]
    assert model.net_.training.rows == np.count_nonzero(w) and model.score(lazy, y) > 0.98
    assert model.predict_proba(lazy).shape == (6_000, 2)
    unsized = lazy[lazy[:, 2] > 0]
    for method in (model.predict, model.predict_proba):
        np.testing.assert_array_equal(method(lazy).compute(), method(X))
        np.testing.assert_array_equal(method(unsized).compute(), method(X[X[:, 2] > 0]))
    assert PolytopeClassifier(max_size=6).fit(X, series).score(X, y) > 0.98


def test_parquet_that_dask_reads_keeps_rows_and_labels_together(loans, folder):
    frame = dd.read_parquet(folder(loans.sort("status"), 12))
    frame = frame[(frame.status == "late") | (frame.debt > 1)].categorize(["job"])
    assert fit(frame).score(frame, frame.status) > 0.97


def test_columns_are_treated_as_in_memory(frame):
    frame = frame.assign(day=pd.Timestamp("2020-01-01"), text=frame.debt.round(2).astype(str))
    frame = frame.assign(income=frame.income.mask(frame.debt > 8, -99999))
    with pytest.warns(UserWarning) as lazy_notes:
        lazy = fit(frame).net_
    with pytest.warns(UserWarning) as notes:
        whole = fit(frame.compute()).net_
    assert [str(note.message) for note in lazy_notes] == [str(note.message) for note in notes]
    kinds = [[(c.name, c.kind, c.special) for c in net.columns] for net in (lazy, whole)]
    assert kinds[0] == kinds[1] and lazy.columns[1].special == (-99999,)


def test_a_series_is_matched_by_its_index(loans):
    table = loans.to_pandas().sample(frac=1, random_state=0)
    X, y = table.drop(columns="status"), table.status
    lazy = dd.from_pandas(X, npartitions=4)  # this sorts the rows
    model = PolytopeClassifier(12).fit(lazy, y)
    assert model.score(X, y) > 0.97
    for labels in (y, y.sort_index(), dd.from_pandas(y, npartitions=3)):
        assert model.score(lazy, labels) == pytest.approx(model.score(X, y))
    unsorted = dd.from_pandas(X, npartitions=4, sort=False)
    assert model.score(unsorted, y.sort_index()) == pytest.approx(model.score(X, y))
    repeated = y.set_axis(y.index // 2)
    with pytest.raises(PolycarveError, match="index of y does not match"):
        model.fit(dd.from_pandas(X.set_axis(repeated.index), npartitions=4), repeated)


def test_a_number_is_fitted_with_groups_and_gets_lazy_intervals(frame):
    X = frame.drop(columns="status")
    y = 3 * X.debt - (X.income - 5).abs() + np.sin(1000 * X.debt)
    model = PolytopeRegressor().fit(X, y, groups=X.age.fillna(0))
    whole = X.compute()
    assert model.score(X, y) == pytest.approx(model.score(whole, y.compute()))
    assert model.score(X, y) > 0.99
    bounds = model.predict_interval(X, 0.8).compute()
    assert bounds.columns.tolist() == ["lower", "upper"]
    np.testing.assert_array_equal(bounds, model.predict_interval(whole, 0.8))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: (f[["debt"]], f.status[f.debt > 1]), "Take both from one frame"),
        (lambda f: (f[["debt"]], np.zeros(5)), "12000 rows and y has 5"),
        (lambda f: (f[["debt"]], f.status.where(f.debt < 0)), "no labels"),
        (lambda f: (f[["debt"]] / 0, f.status), "infinite"),
        (lambda f: (f[["debt"]], f.status, -f.debt), "0 or more"),
        (lambda f: (f.debt, f.status), "rows and columns"),
        (lambda f: (f[["debt"]], f[["job", "status"]]), "several columns"),
    ],
)
def test_bad_collections_are_refused(frame, change, message):
    with pytest.raises(PolycarveError, match=message):
        PolytopeClassifier().fit(*change(frame))


@pytest.mark.slow
def test_the_shell_gives_the_same_on_a_cluster(loans, folder, shell, cluster):
    folder(loans)
    remote = f" --scheduler {cluster.scheduler_address}"
    printed, saved = shell(FIT), Path("model.json").read_bytes()
    assert shell(FIT + remote) == printed and Path("model.json").read_bytes() == saved
    for command in ("score model.json table", "predict model.json table --rule --keep debt"):
        assert shell(command + remote) == shell(command)
    bad = Path("table/part-3.parquet")
    data = bad.read_bytes()
    bad.write_bytes(data[:4] + bytes(20_000) + data[20_004:])  # only a worker gets this far
    assert "part-3.parquet" in shell("score model.json table" + remote, 1)


def test_a_scheduler_that_is_not_there_is_named(loans, folder, shell, monkeypatch):
    monkeypatch.setattr("polycarve.large.cluster._CONNECT_SECONDS", 0.3)
    folder(loans)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"scheduler at '{address}'" in shell(f"{FIT} --scheduler {address}", 1)


@pytest.mark.slow
def test_neither_the_number_of_workers_nor_a_killed_one_changes_the_model(frame, cluster, tmp_path):
    reads, parent = tmp_path / "reads", os.getpid()

    def die_in_the_third_pass(partition):
        if os.getpid() != parent and partition.index[0] == 4_000:
            with reads.open("a") as log:
                log.write(f"{os.getpid()}\n")
            if len(reads.read_text().split()) == 4:
                os.kill(os.getpid(), signal.SIGKILL)
        return partition

    wanted = fit(frame).net_
    with Client(cluster) as client:
        assert fit(frame.map_partitions(die_in_the_third_pass, meta=frame._meta)).net_ == wanted
        workers = reads.read_text().split()
        assert len(workers) >= 6 and workers[3] not in workers[4:]
        client.retire_workers(list(client.nthreads())[1:])
        assert fit(frame).net_ == wanted
