import numpy as np
import polars as pl
import pytest

from polycarve.cli import main


@pytest.fixture(autouse=True)
def short_tables_count_as_long(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polycarve.large.source.LONG", 5_000)
    monkeypatch.setattr("polycarve.learn.tuning.SAMPLE_ROWS", (2_000, 2_000))


@pytest.fixture
def loans():
    rng, rows = np.random.default_rng(0), 12_000
    debt, income = rng.uniform(0, 10, rows), rng.normal(5, 2, rows)
    job = rng.choice(["clerk", "nurse", "chef"], rows)
    late = (debt > income + 2) | (job == "chef")
    table = pl.DataFrame({"debt": debt, "income": income, "job": job})
    return table.with_columns(
        age=pl.Series(np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 80, rows))),
        status=np.where(late, "late", "paid"),
    )


@pytest.fixture
def folder(tmp_path):
    def write(table, files=5, name="table"):
        (tmp_path / name).mkdir()
        for k, part in enumerate(table.iter_slices(-(-table.height // files))):
            part.write_parquet(tmp_path / name / f"part-{k}.parquet")
        return name

    return write


@pytest.fixture
def shell(capsys):
    def run(command, status=0):
        code = main(command.split())
        out, err = capsys.readouterr()
        assert code == status, err
        return err if status else out

    return run
