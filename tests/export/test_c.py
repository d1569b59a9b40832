import math
import platform
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from export_nets import (
    WARNINGS,
    build_and_run,
    large_nets,
    need,
    numbers,
    one_rule,
    rows_for,
    slow,
    straining_nets,
    value,
)
from nets import HOSTILE, random_net, reference_index, reference_points

from polycarve import PolycarveError, to_c
from polycarve.export.c.compiler import run_c
from polycarve.export.comparison import compare
from polycarve.model.terms import IsLevel, Term
from polycarve.tables.schema import Column

NETS, LARGE = straining_nets(), large_nets()
NATIVE = ["-O3", "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"]


def assert_exact(net, rows, compiler, *flags):
    found = run_c(to_c(net), "m", net, rows, [need(compiler), *flags, *WARNINGS])
    assert compare(net, rows, found).differences == ()
    return found


@pytest.mark.parametrize("name", NETS)
def test_every_answer_is_exact_on_the_planes(name):
    net = NETS[name]
    rows = rows_for(net, 200)
    found = assert_exact(net, rows, "gcc" if name.startswith("first") else "clang", *NATIVE)
    if net.classes:
        assert found.label.tolist() == [reference_index(net, row) for row in rows]
    if net.gives_scores:
        assert found.points.tolist() == [reference_points(net, row) for row in rows]


@pytest.mark.parametrize(
    "command",
    [
        ["gcc", *NATIVE],
        ["clang", *NATIVE, "-ffp-contract=fast"],
        ["gcc", "-std=c99", "-Os"],
        ["g++", "-x", "c++", "-std=c++11", *NATIVE],
        ["clang++", "-x", "c++", "-std=c++17"],
    ],
    ids=" ".join,
)
def test_no_compiler_fuses_or_warns(command):
    net = NETS["card-2"]
    assert_exact(net, rows_for(net, 3000), *command)


@pytest.mark.parametrize("name", slow(LARGE))
def test_large_nets(name):
    assert_exact(LARGE[name], rows_for(LARGE[name], 100), "clang", "-O0")


def test_precision_and_order_of_the_sum():
    net = one_rule(numbers(3), [value(j, 1.0) for j in range(3)], 0.6)
    rows = np.array([[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [math.nan, 0.2, 0.3]])
    assert assert_exact(net, rows, "gcc", *NATIVE).label.tolist() == [1, 0, 1]


def test_a_sum_that_overflows_to_nan_does_not_fire():
    net = one_rule(numbers(2), [value(0, 10.0), value(1, -10.0)], 0.0, fires=False)
    assert assert_exact(net, np.array([[1e308, 1e308]]), "gcc").label.tolist() == [1]


def test_fast_math_is_refused(tmp_path):
    (tmp_path / "m.c").write_text(to_c(random_net(0)))
    done = subprocess.run([need("gcc"), "-Ofast", "-c", "m.c"], cwd=tmp_path, capture_output=True)
    assert done.returncode and b"Fast math" in done.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="some of the flags are for x86")
@pytest.mark.parametrize(
    "command",
    [
        "clang -fno-honor-nans",
        "clang -funsafe-math-optimizations",
        "clang -ffast-math -fno-finite-math-only",
        "gcc -funsafe-math-optimizations",
        "gcc -ffast-math -fno-finite-math-only -fno-associative-math",
        "gcc -fsingle-precision-constant",
        "gcc -mfpmath=both",
        "gcc -mfpmath=387",
        "clang -fassociative-math -fno-signed-zeros -ffp-contract=fast",
    ],
)
def test_flags_that_change_arithmetic_are_harmless_or_refused(command):
    net, (compiler, *flags) = NETS["card-2"], command.split()
    rows = rows_for(net, 3000)
    try:
        found = run_c(to_c(net), "m", net, rows, [need(compiler), *NATIVE, *flags])
    except PolycarveError as error:
        assert re.search("Fast math|without_single_precision|needs 64-bit doubles", str(error))
    else:
        assert compare(net, rows, found).differences == ()


def test_it_needs_no_library(tmp_path):
    (tmp_path / "m.c").write_text(to_c(random_net(0, "vote")))
    flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-c", "m.c"]
    subprocess.run([need("gcc"), *flags], cwd=tmp_path, check=True)
    assert subprocess.check_output([need("nm"), "-u", "m.o"], cwd=tmp_path) == b""


def test_two_models_link_into_cpp_with_their_constants_and_labels(tmp_path):
    job = Column("job title", "category", levels=("clerk", "o'clock"))
    loan = one_rule([Column("age"), job], [Term(IsLevel(1, 1), 1.0)], 0.5, classes=(10, -3))
    words = replace(random_net(0, classes=len(HOSTILE)), classes=tuple(HOSTILE))
    for name, net in {"loan": loan, "words": words}.items():
        (tmp_path / f"{name}.c").write_text(to_c(net, name))
    subprocess.run([need("gcc"), "-c", "loan.c", "words.c"], cwd=tmp_path, check=True)
    program = """
        #define LOAN_HEADER_ONLY
        #define WORDS_HEADER_ONLY
        #include "loan.c"
        #include "words.c"
        #include <cmath>
        #include <cstdio>
        int main() {
            double row[LOAN_COLUMNS] = {0};
            row[LOAN_COL_job_title] = loan_level(LOAN_COL_job_title, "o'clock");
            if (row[LOAN_COL_job_title] != LOAN_LEVEL_job_title_o_clock) return 1;
            if (loan_level(LOAN_COL_job_title, "cler") != LOAN_UNSEEN) return 2;
            if (loan_level(LOAN_COL_job_title, "  CLERK ") != LOAN_LEVEL_job_title_clerk) return 4;
            if (!std::isnan(loan_level(LOAN_COL_job_title, "?"))) return 5;
            if (loan_predict(row) != LOAN_CLASS_minus_3) return 3;
            printf("%lld", loan_label_values[loan_predict(row)]);
            for (int k = 0; k < WORDS_CLASSES; k++) printf("|%s", words_labels[k]);
        }
    """
    printed = build_and_run(tmp_path, program, "g++", "loan.o", "words.o", "-x", "c++")
    assert printed.split("|") == ["-3", *HOSTILE]


def test_names_that_clash_get_distinct_constants():
    columns = [
        Column(name, "category", levels=("c", "b_c", "")) for name in ("a b", "a_b", "a", "a_b_0")
    ]
    net = one_rule(columns, [Term(IsLevel(j, j % 3), 1.0) for j in range(4)], 1.5)
    assert "M_COL_a_b = 1" in to_c(net)
    assert_exact(net, rows_for(net), "gcc")


@pytest.mark.parametrize("name", ["", "2x", "a b", "m;", "_m", "m_", "é"])
def test_a_bad_prefix_is_refused(name):
    with pytest.raises(PolycarveError, match="C identifier"):
        to_c(random_net(0), name)
