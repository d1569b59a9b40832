"""The formats of Weka (ARFF) and of libsvm."""

import io
import re

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.formats.stored import Stored
from polycarve.files.limits import check_expanded
from polycarve.files.source import Chunk, Loaded, Source

_NAME = r"""^(\s*@attribute)\s+('(?:[^'\\\n]|\\.)*'|"[^"\n]*"|[^\s{]+)\s*"""
_LEVEL = r"""\s*+(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,}]*+)\s*+"""
_LEVELS = re.compile(rf"\{{(?:{_LEVEL},)*+{_LEVEL}\}}")


def _text(file: Stored) -> str:
    text = file.as_utf8(file.read()).decode().removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _plain_type(match: re.Match[str]) -> str:
    if match[3].startswith("{"):
        # The library's own pattern takes forever to reject a long, faulty list.
        if (levels := _LEVELS.match(match[3])) is None:
            raise ValueError(f"The levels of {match[2]} lack a brace, or quotes round a space.")
        return f"{match[1]} {match[2]} {levels[0]}"
    # The library knows no dates, and cuts the fractions off an `integer`.
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", match[3])
    return f"{match[1]} {match[2]} {re.sub(r'(?i)^date( .*)?$', 'string', kind)}"


def read_arff(file: Stored) -> Source:
    """Read dense or sparse ARFF. Nominal attributes are categories; the last is the label."""
    import arff

    head, mark, body = [*re.split(r"(?im)^(\s*@data)\b", _text(file), maxsplit=1), "", ""][:3]
    head = re.sub(r"(?im)^(\s*@relation)\b.*", r"\1 table", head)
    check_expanded(body.count("\n"), head.lower().count("@attribute"), file.name)
    try:
        head = re.sub(_NAME + "(.*)", _plain_type, head, flags=re.I | re.M)
        table = arff.loads(head + mark + body)
    except (arff.ArffException, ValueError) as error:
        raise PolycarveError(
            f"{file.name} is not valid ARFF: {str(error)[:200]} Correct it, or pass --format."
        ) from None
    columns = []
    for j, (_, kind) in enumerate(table["attributes"]):
        cells = [row[j] for row in table["data"]]
        column = pl.Series(
            cells, dtype=pl.Float64 if kind == "NUMERIC" else pl.String, strict=False
        )
        columns.append(column.cast(pl.Categorical) if isinstance(kind, list) else column)
    source = Loaded(file.name, (name for name, _ in table["attributes"]), columns)
    last = source.names.all[-1:]
    source.target = next(iter(source.names.matches("class") or last), None)
    return source


def read_libsvm(file: Stored) -> Source:
    """Read libsvm text. Index 3 is the column `x3`, and the label is `label`."""
    from sklearn.datasets import load_svmlight_file

    text = _text(file)
    lines = [line.partition("#")[0].split(None, 1) for line in text.split("\n")]
    try:
        matrix, _ = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise PolycarveError(
            f"{file.name} is not valid libsvm text: {str(error)[:200].rstrip('.')}. "
            "Each line is a label and then index:value pairs, by rising index."
        ) from None
    check_expanded(matrix.shape[0], matrix.shape[1], file.name)
    first = 0 if (matrix.indices == 0).any() else 1
    names = [f"x{j}" for j in range(first, matrix.shape[1])]
    columns = map(pl.Series, matrix.toarray(order="F").T[first:])
    labels = pl.Series([line[0] for line in lines if line], dtype=pl.String)
    source = Loaded(file.name, [*names, "label"], [*columns, labels], typed=False)
    rows = np.flatnonzero([bool(line) for line in lines]) + 1
    source.chunk = Chunk(source.chunk.cells, rows, source.chunk.files)
    source.sparse, source.target = True, "label"
    return source
