"""JSON Lines, and a JSON array of objects."""

import codecs
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.formats.stored import Stored
from polycarve.files.formats.text.records import TextDialect, blocks
from polycarve.files.limits import MAX_FILE_COLUMNS, check_expanded, check_width
from polycarve.files.source import Chunk, Loaded, Part, TableFile, join

BLOCK_BYTES = 2**23
_LINES = TextDialect("\x1f", None)


def _decode(text: bytes, place: str) -> Any:
    try:
        return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is nested too deeply or has an endless number")
        raise PolycarveError(
            f"There is invalid JSON in {place}: {cause}. Write one whole object a line."
        ) from None


def _flatten(record: dict[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth < 20:
            cells |= _flatten(value, f"{prefix}{key}.", depth + 1)
        else:
            cells[prefix + key] = value
    return cells


def _column(values: list[Any]) -> pl.Series:
    kinds = {type(value) for value in values} - {type(None)}
    if kinds == {bool} or (kinds <= {int, float} and all(abs(v or 0) < 2**63 for v in values)):
        return pl.Series(values, dtype=pl.Float64 if float in kinds else None, strict=False)
    if kinds == {list}:
        return pl.Series([v and [json.dumps(v)] for v in values], dtype=pl.List(pl.String))
    texts = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
    return pl.Series([t and t.encode(errors="replace").decode() for t in texts], dtype=pl.String)


def _frame(records: list[Any], rows: Sequence[int], name: str) -> pl.DataFrame:
    """Build a frame from decoded objects. A nested key `b` of `a` is the column `a.b`."""
    for record, row in zip(records, rows, strict=True):
        if not isinstance(record, dict):
            raise PolycarveError(f"Row {row} of {name} is not a JSON object. Write one a line.")
    flat = list(map(_flatten, records))
    fullest = max(flat, key=len, default={})  # a key absent from the first row keeps its place
    keys = {key: None for record in (fullest, *flat) for key in record}
    check_expanded(len(flat), len(keys), name)
    return pl.DataFrame({key: _column([record.get(key) for record in flat]) for key in keys})


def _parse(lines: list[bytes], rows: list[int], name: str) -> pl.DataFrame:
    # Polars is ten times as fast, but needs flat objects with the keys of the first and no NaN.
    first = _decode(lines[0], f"row {rows[0]} of {name}") if lines else None
    if isinstance(first, dict) and 0 < len(first) <= MAX_FILE_COLUMNS:
        data = b"\n".join(lines)
        keys = [json.dumps(key, ensure_ascii=False).encode() + b":" for key in list(first)[:50]]
        if data.count(b'":') == len(first) * len(lines) and all(key in lines[-1] for key in keys):
            try:
                cells = pl.read_ndjson(data, infer_schema_length=None)
                if not any(dtype.is_nested() for dtype in cells.dtypes):
                    return cells
            except pl.exceptions.PolarsError:
                pass
    records = [_decode(line, f"row {r} of {name}") for line, r in zip(lines, rows, strict=True)]
    return _frame(records, rows, name)


def _read_blocks(file: Stored) -> Iterator[Chunk]:
    with file.open() as stream:
        for span, data in blocks(stream, _LINES, 0, 1, BLOCK_BYTES, file.name):
            lines = file.as_utf8(data).removeprefix(codecs.BOM_UTF8).splitlines()
            rows = [span.row + k for k, line in enumerate(lines) if line.strip()]
            cells = _parse([line for line in lines if line.strip()], rows, file.name)
            if not cells.width:
                cells = pl.DataFrame({"": pl.repeat(None, len(rows), eager=True)})
            yield Chunk(cells, np.array(rows, np.int64), {0: file.name})


def _select(chunk: Chunk, keys: list[str], names: list[str]) -> Chunk:
    absent = pl.repeat(None, chunk.cells.height, eager=True)
    columns = (chunk.cells.get_column(key, default=absent) for key in keys)
    return Chunk(pl.DataFrame(dict(zip(names, columns, strict=True))), chunk.rows, chunk.files)


@dataclass(frozen=True)
class _Lines:
    file: Stored
    keys: list[str]
    names: list[str]

    def chunks(self) -> Iterator[Chunk]:
        known = {*self.keys, ""}
        for chunk in _read_blocks(self.file):
            late = [key for key in chunk.cells.columns if key not in known]
            known.update(late)
            chunk = _select(chunk, self.keys, self.names)
            chunk.findings.add("Keys that the first rows lack, not read", len(late), "", late)
            yield chunk


class _Streamed(TableFile):
    def __init__(self, file: Stored, first: Chunk) -> None:
        super().__init__(file.name, first.cells.columns)
        self._part = _Lines(file, first.cells.columns, self.names.all)
        self._rows = file.estimate_bytes() * len(first.rows) // BLOCK_BYTES

    def estimate_rows(self) -> int:
        return self._rows

    def parts(self) -> Sequence[Part]:
        return [self._part]


def read_jsonl(file: Stored) -> TableFile:
    """Open JSON objects as a table. Up to 32 MB of them may bring new keys anywhere."""
    if file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        records = _decode(file.as_utf8(file.read()), file.name)
        cells = _frame(records, range(1, len(records) + 1), file.name)
        return Loaded(file.name, cells.columns, cells)
    if file.estimate_bytes() > 4 * BLOCK_BYTES:
        return _Streamed(file, next(_read_blocks(file)))
    chunks = list(_read_blocks(file))
    keys = list({key: None for chunk in chunks for key in chunk.cells.columns if key})
    check_width(len(keys), file.name)
    whole = join([_select(chunk, keys, keys) for chunk in chunks])
    return Loaded(file.name, keys, whole.cells, whole.rows)
