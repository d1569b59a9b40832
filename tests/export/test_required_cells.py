"""Typed rules may give a column no stand-in. No export then answers for a row that needs one."""

import json
import math
import subprocess
import warnings

import numpy as np
import pytest
from export_nets import WARNINGS, build_and_run, need

import polycarve
from polycarve import PolycarveError, to_c, to_onnx, to_sql
from polycarve.export.check import check_export
from polycarve.export.sql.databases import TABLE

RULES = """
Points for "bad": 0 is even odds, and 20 more double the odds.

  base   -5
  debt   +0.5 each                  (0 to 100)
  grade  +6 each level above "A"    (ordered "A" < "B" < "C")

"bad" if points > 0, otherwise "good"
"""
NET = polycarve.parse_rules(RULES)
WHOLE = {"debt": 20.0, "grade": "B"}
LACKING = [WHOLE | {"debt": None}, WHOLE | {"grade": None}, WHOLE | {"grade": "new"}]
ENCODED = [[20, 1], [math.nan, 1], [20, math.nan], [20, -1]]


def test_the_columns_are_required():
    assert NET.required_columns == (0, 1)


@pytest.mark.parametrize("source", [None, TABLE])
def test_sql_gives_null(database, dialect, source):
    rows = [WHOLE, *LACKING]
    kinds = {"debt": database.types[float], "grade": database.types[str]}
    database.load({name: (kind, [row[name] for row in rows]) for name, kind in kinds.items()})
    options = {"output": "all", "source": source, "reasons": 1 if source else 0}
    text = to_sql(NET, dialect, **options)
    whole, *others = database.run(text if source else f"SELECT {text} FROM {TABLE}")
    assert whole[0] == "bad" and 11 in whole
    assert {cell for row in others for cell in row} == {None}
    assert database.run(to_sql(NET, dialect, self_test=True)) == [(0,)]


def test_python_and_javascript_raise(tmp_path):
    exec(polycarve.to_python(NET), module := {})
    assert module["predict"](WHOLE)["score"] == 11
    for row in [*LACKING, WHOLE | {"debt": "NA"}]:
        with pytest.raises(ValueError, match="cannot take"):
            module["predict"](row)
    (tmp_path / "m.mjs").write_text(polycarve.to_javascript(NET))
    program = f"""
        import {{ predict }} from "./m.mjs";
        const tried = (row) => {{ try {{ return predict(row).score }} catch {{ return null }} }};
        console.log(JSON.stringify({json.dumps([WHOLE, *LACKING])}.map(tried)));
    """
    command = [need("node"), "--input-type=module", "-e", program]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == [11, None, None, None]


@pytest.mark.slow
def test_java_raises(monkeypatch):
    need("javac")
    assert check_export(NET, [WHOLE], "java")
    cells = {"debt": [None], "grade": ["B"]}
    monkeypatch.setattr("polycarve.export.languages.language.portable_cells", lambda *_: cells)
    with pytest.raises(PolycarveError, match="debt cannot take null"):
        check_export(NET, [WHOLE], "java")


def test_c_gives_no_class(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        small = polycarve.quantize(NET)
    (tmp_path / "m.c").write_text(to_c(NET) + to_c(small, "q"))
    program = """
        #define Q_EXTRAS
        #include "m.c"
        #include <math.h>
        #include <stdio.h>
        int main(void) {
            const double rows[4][2] = {{20, 1}, {NAN, 1}, {20, NAN}, {20, -1}};
            for (int i = 0; i < 4; i++) {
                double shares[2];
                int16_t row[2];
                q_encode(rows[i], row);
                m_predict_proba(rows[i], shares);
                printf("%d %d %d,", m_predict(rows[i]), q_predict(row), !!isnan(shares[0]));
            }
        }
    """
    bad = NET.classes.index("bad")
    assert build_and_run(tmp_path, program, "gcc", *WARNINGS) == f"{bad} {bad} 0," + "-1 -1 1," * 3
    with pytest.raises(PolycarveError, match="'debt' has no value"):
        small.predict(small.transform(ENCODED, encoded=True), scaled=True)


def test_onnx_stops():
    import onnxruntime

    session = onnxruntime.InferenceSession(to_onnx(NET, outputs="score").SerializeToString())
    whole, *others = np.array(ENCODED, float)[:, None]
    assert session.run(None, {"X": whole})[0].tolist() == [11]
    assert session.run(None, {"X": whole[:0]})[0].tolist() == []
    for X in others:
        with pytest.raises(Exception, match="a_cell_with_no_stand_in_is_missing"):
            session.run(None, {"X": X})
