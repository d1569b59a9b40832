"""Tables in parts."""

import gzip
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from table_files import batch_rows, first_rows, noted, read, rows_of, save, shop, train

from polycarve import PolycarveError
from polycarve.files.formats import jsonl, parquet
from polycarve.files.formats.text import delimited
from polycarve.files.options import FileOptions
from polycarve.files.training import TrainingSource
from polycarve.tables.notes import Findings

BIG = shop(3000)
pytestmark = pytest.mark.filterwarnings("ignore::polycarve.files.notes.TableNote")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(jsonl, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(parquet, "PART_CELLS", 1)


def stream_of(path, target="churn"):
    return TrainingSource(path, FileOptions(target=target)).stream()


def folder_of(tmp_path):
    for k, piece in enumerate(BIG.iter_slices(250)):
        (tmp_path / "data" / f"batch{k // 4}").mkdir(parents=True, exist_ok=True)
        order = piece.columns[:: -1 if k % 2 else 1]
        piece.select(order).write_parquet(tmp_path / "data" / f"batch{k // 4}/part.{k}.parquet")
    save(tmp_path / "data", "", "_SUCCESS")
    return tmp_path / "data"


def parquet_of(tmp_path):
    BIG.write_parquet(tmp_path / "t.parquet", row_group_size=700)
    return tmp_path / "t.parquet"


FILES = {
    "csv": lambda folder: save(folder, "Title\n\n" + BIG.write_csv() + "\n\n"),
    "european": lambda folder: save(
        folder, BIG.write_csv(separator=";", decimal_comma=True).encode("cp1252")
    ),
    "gzip": lambda folder: save(folder, gzip.compress(BIG.write_csv().encode())),
    "utf-16": lambda folder: save(folder, BIG.write_csv().encode("utf-16")),
    "jsonl": lambda folder: save(folder, BIG.write_ndjson(), "t.jsonl"),
    "parquet": parquet_of,
    "folder": folder_of,
}


@pytest.mark.parametrize("form", FILES)
def test_parts_add_up_to_the_table(tmp_path, form):
    path = FILES[form](tmp_path)
    stream = stream_of(path)
    assert stream.source.estimate_rows() == pytest.approx(3000, rel=0.15)
    packed = [pickle.dumps(part) for part in stream.parts()]
    assert max(map(len, packed)) < 5000
    assert (len(packed) == 1) == (form in ("gzip", "utf-16", "jsonl"))
    by_part = [table for part in packed for table in pickle.loads(part).read()]
    for batches in (by_part, stream.tables()):
        assert [row for batch in batches for row in batch_rows(batch)] == BIG.rows()
    assert rows_of(train(path, "churn")[0]) == BIG.drop("churn").rows()
    assert max(table.frame.rows for table in by_part) <= 1000


def test_a_huge_row_group_is_read_by_column(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "GROUP_CELLS", 8000)
    for rows in (3000, 100):
        BIG.write_parquet(tmp_path / "t.parquet", row_group_size=rows)
        parts = stream_of(tmp_path / "t.parquet").parts()
        assert parts[1].part.by_column == (rows == 3000)
        assert first_rows(parts[1]) == BIG[1000:2000].rows()


def test_another_process_reads_a_part(tmp_path):
    part = stream_of(FILES["european"](tmp_path)).parts()[2]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(first_rows, part).result() == first_rows(part)


def test_a_late_stray_word_gets_its_row(tmp_path):
    late = BIG.with_columns(BIG["age"].cast(pl.String).scatter([2900], "old"))
    path = save(tmp_path, late.write_csv())
    with pytest.raises(PolycarveError, match="'old' in row 2902 "):
        list(stream_of(path).tables())
    with pytest.raises(PolycarveError, match="'old' in row 2902 "):
        read(path)


def test_what_comes_late_is_read_as_if_it_came_first(tmp_path):
    late = np.arange(3000) > 2000
    table = pl.DataFrame(
        {
            "whole": np.where(late, 0.5, 2),
            "code": np.where(late, np.where(np.arange(3000) % 2, "7+", "2.50"), "2"),
            "word": np.where(late, "niño", "plain"),
        }
    )
    text = table.write_csv().replace("2.0,", "2,")
    assert_frame_equal(read(save(tmp_path, text.encode("cp1252")))[0], table)


def test_a_late_byte_of_another_encoding_is_refused(tmp_path):
    path = save(tmp_path, BIG.write_csv().encode() + b"1,2,M\xe1laga,01234,no\n")
    with pytest.raises(PolycarveError, match="--encoding"):
        read(path, encoding="utf-8")


def test_counts_add_up_over_parts(tmp_path):
    holes = BIG.with_columns(BIG["churn"].scatter(range(0, 3000, 100), None))
    stream = stream_of(save(tmp_path, holes.write_csv()))
    findings = sum((batch.findings for batch in stream.tables()), Findings())
    assert noted(findings.report)[1] == "Rows with no label, left out: 30."


def test_folder_names_are_columns(tmp_path):
    for label in (0, 1):
        (tmp_path / f"y={label}").mkdir()
        pl.DataFrame({"a": [label + 0.5] * 2}).write_parquet(tmp_path / f"y={label}/0.parquet")
    batches = stream_of(tmp_path, "y").tables()
    assert list(map(batch_rows, batches)) == [[(0.5, "0")] * 2, [(1.5, "1")] * 2]


def spoil(path):
    data = path.read_bytes()
    path.write_bytes(data[:4] + b"\xff" * 600 + data[604:])


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-20]),
        spoil,
        lambda path: BIG.drop("age").write_parquet(path),
        lambda path: BIG.cast({"age": pl.String}).write_parquet(path),
        lambda path: BIG.with_columns(amount=float("inf")).write_parquet(path),
    ],
)
def test_a_bad_file_is_named(tmp_path, damage):
    folder = folder_of(tmp_path)
    damage(folder / "batch1/part.4.parquet")
    with pytest.raises(PolycarveError, match=r"part\.4\.parquet"):
        list(stream_of(folder).tables())
