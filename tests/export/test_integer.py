import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from chip_nets import chip_net, chip_rows
from export_nets import (
    WARNINGS,
    as_table,
    build_and_run,
    formula,
    large_nets,
    need,
    numbers,
    one_rule,
    rows_for,
    straining_nets,
    value,
)
from nets import KINDS, random_net, random_rows

from polycarve import PolycarveError, quantize, to_c
from polycarve.export.c.steps import Cut
from polycarve.export.c.targets import check_scaled
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsCode, IsMissing, Plane, Term
from polycarve.tables.schema import Column

NETS = straining_nets() | large_nets()
EXTREMES = [-32768, -32767, -1, 0, 1, 32767]
TRAP = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
pytestmark = pytest.mark.filterwarnings("ignore:.*The integer model")


def scaled_rows(small):
    """Typical rows, their neighbours, and the extreme integers."""
    rng = np.random.default_rng(0)
    rows = small.transform(rows_for(small.original, 300), encoded=True)
    nudged = (rows + rng.integers(-1, 2, rows.shape)).astype(np.int16)
    return np.concatenate([rows, nudged, rng.choice(EXTREMES, rows.shape).astype(np.int16)])


@pytest.mark.parametrize(("name", "bits"), list(zip(NETS, itertools.cycle([16, 8, 16]))))
def test_python_and_c_agree_bit_for_bit_and_nothing_overflows(name, bits):
    small = quantize(NETS[name], bits=bits)
    rows = scaled_rows(small)
    assert check_scaled(small, rows, "m", [need("gcc"), "-std=c99", *TRAP, *WARNINGS])
    assert small.largest_sum < 2**31
    sums = [step.sum for step in small.tables.steps if not isinstance(step, Cut)]
    sums += [whole for whole, _ in small.tables.excesses]
    assert all(abs(weight) < 2 ** (bits - 1) for whole in sums for _, weight in whole.terms)


@pytest.mark.parametrize("name", ["first hostile", "card-3"])
def test_it_is_valid_cpp(name):
    small = quantize(NETS[name])
    command = [need("clang++"), "-x", "c++", "-O2", *WARNINGS]
    assert check_scaled(small, scaled_rows(small), "net", command)


@pytest.mark.parametrize("kind", [name for name in KINDS if "number" not in name])
def test_agreement_is_measured_and_high(kind):
    net = random_net(0, **KINDS[kind])
    X = as_table(net, random_rows(net, 1500))
    small = quantize(net, X)
    assert small.agreement == np.mean(small.predict(X) == net.predict(X)) >= 0.995
    assert small.summary() in to_c(small)


@pytest.mark.parametrize("bits", [8, 16])
def test_no_value_is_further_off_than_the_stated_error(bits):
    regressors = (net for net in map(chip_net, range(80)) if net.is_regressor)
    for net in regressors:
        rows = chip_rows(net.columns, 300)
        small = quantize(net, bits=bits)
        scaled = small.transform(rows, encoded=True)
        same = small.apply(scaled, scaled=True) == net.apply(rows, encoded=True)
        same = same.reshape(len(rows), -1).all(axis=1)
        errors = abs(small.predict(scaled, scaled=True) - net.predict(rows, encoded=True))
        assert same.mean() > 0.5 and errors[same].max() <= small.error_bound + 1e-9


def test_the_source_states_the_largest_error_of_a_number():
    net = formula(numbers(2), [value(0, math.pi), value(1, -0.7)], 10.0)
    X = np.random.default_rng(0).uniform(-3, 3, (2000, 2))
    small = quantize(net, X)
    assert small.largest_error == abs(small.predict(X) - net.predict(X)).max()
    stated = float(re.search(r"moves a value by at most (\S+)\.", to_c(small))[1])
    assert small.largest_error <= stated < 0.002


def test_columns_of_very_different_size_both_count():
    columns = [
        Column("tiny", fill=0.005, scale=0.002, low=0.001, high=0.009),
        Column("huge", fill=5e5, scale=2e5, low=1e5, high=9e5),
    ]
    net = one_rule(columns, [value(0, 1e8), value(1, -1.0)], 0.0)
    X = np.random.default_rng(0).uniform([0.001, 1e5], [0.009, 9e5], (5000, 2))
    assert quantize(net, X).agreement >= 0.999
    assert quantize(net, X, bits=8).agreement >= 0.995


def test_whole_rows_on_a_plane_keep_their_side():
    columns = [Column(name, fill=7.5, scale=5.0, low=0.0, high=15.0, integer=True) for name in "ab"]
    X = np.array(list(itertools.product(range(16), repeat=2)), float)
    for terms in (
        [value(0, 1.0), value(1, -1.5)],
        [value(0, 1.0)],
        [value(0, -1.0)],
        [value(0, -2.0)],
    ):
        for threshold in (-7.5, -3.0, 3.0, 7.0, 7.5):
            assert quantize(one_rule(columns, terms, threshold), X).agreement == 1


def test_the_fill_keeps_its_side_of_a_cut_that_is_less_than_a_step_away():
    planes = tuple(Plane((value(0, 1.0),), cut) for cut in (1000.0, -1e-9))
    regions = (Region((Condition(0),), Label(2)), Region((Condition(1),), Label(1)))
    net = PolytopeNet((Column("x"),), (0, 1, 2), planes, regions)
    assert quantize(net).predict([[0.0], [math.nan], [-1.0], [1e9]]).tolist() == [1, 1, 0, 2]


def test_a_far_constant_is_kept_if_it_can_be_and_never_costs_the_near_ones():
    def cuts(*constants):
        planes = tuple(Plane((value(0, 1.0),), cut) for cut in constants)
        regions = tuple(Region((Condition(p),), Label(p + 1)) for p in range(len(planes)))
        return PolytopeNet(numbers(1), (0, 1, 2, 3), planes, regions)

    X = [[-500.0], [0.5], [0.51], [29.0], [31.0]]
    assert quantize(cuts(30.0, 0.5), X).agreement == 1
    with pytest.warns(UserWarning, match="'c0' is compared with a constant too far"):
        assert quantize(cuts(1e17, 0.5, -1e17), X).agreement == 1


def test_the_c_scales_inputs_as_python_does(tmp_path):
    whole = {"integer": True, "special": (-99999.0,)}
    columns = [
        Column("adc", fill=511.5, scale=200.0, low=0.0, high=1023.0, **whole),
        Column("micros", fill=3e8, scale=1e8, low=0.0, high=1e9, integer=True),
        Column("pascals", fill=9.5e4, scale=2e3, low=9e4, high=9.9e4),
    ]
    terms = [value(0, 1e6), value(1, -1.0), value(2, 1e4), Term(IsCode(0, -99999.0), 1e8)]
    small = quantize(one_rule(columns, terms, 0.0))
    readings = [-(2**31) + 1, -99999, -70000, -1, 0, 511, 32768, 98304, 123456789, 2**31 - 1]
    program = f"""
        #define M_EXTRAS
        {to_c(small)}
        #include <stdio.h>
        int main(void) {{
            const int32_t all[] = {{{", ".join(map(str, readings))}}};
            for (int i = 0; i < {len(readings)}; i++) {{
                const int32_t x = all[i], readings[] = {{x, x, x}};
                const double values[] = {{x, x, x}};
                int16_t row[3];
                printf("%d %d %d ", M_INPUT_adc(x), M_INPUT_micros(x), M_INPUT_pascals(x));
                m_encode(values, row);
                printf("%d %d %d ", row[0], row[1], row[2]);
                m_scale(readings, row);
                printf("%d %d %d ", row[0], row[1], row[2]);
            }}
        }}
    """
    printed = np.array(build_and_run(tmp_path, program, "gcc", *TRAP, *WARNINGS).split(), int)
    wanted = small.transform([[x, x, x] for x in readings])
    assert np.array_equal(printed.reshape(-1, 9), np.tile(wanted, 3))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_nan_stays_missing_under_fast_math(compiler, tmp_path):
    small = quantize(one_rule(numbers(2), [value(0), Term(IsMissing(1), 1.0)], 0.5))
    program = f"""
        #define M_EXTRAS
        {to_c(small)}
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {{
            const double values[] = {{strtod("nan", 0), strtod("-nan", 0)}};
            int16_t row[2];
            m_encode(values, row);
            printf("%d %d", row[0], row[1]);
        }}
    """
    assert build_and_run(tmp_path, program, compiler, "-Ofast") == "-32768 -32768"


def test_an_approximation_is_never_silent():
    net = one_rule(numbers(2), [value(0, 1.0), value(1, math.pi)], 0.3)
    with pytest.warns(UserWarning, match="not measured"):
        quantize(net)
    with pytest.warns(UserWarning, match="agrees with the original on"):
        quantize(net, rows_for(net), bits=8)


def test_rows_supply_a_range_that_the_net_lacks():
    net = one_rule([Column("a"), Column("b")], [value(0, 1.0), value(1, 2.0)], 0.3)
    with pytest.raises(PolycarveError, match="range of column 'a'"):
        quantize(net)
    assert quantize(net, np.random.default_rng(0).normal(size=(2000, 2))).agreement >= 0.995


def test_bad_input_is_refused():
    net = one_rule(numbers(1), [value(0, 1.0)], 0.3)
    with pytest.raises(PolycarveError, match="8 or 16"):
        quantize(net, bits=4)
    with pytest.raises(PolycarveError, match="no rows"):
        quantize(net, np.empty((0, 1)))
    for rows in ([[0.5]], [[40000]], [[1, 2]]):
        with pytest.raises(PolycarveError, match="16-bit integers"):
            quantize(net).predict(rows, scaled=True)
    with pytest.raises(PolycarveError, match="Merge rare levels"):
        quantize(
            replace(
                net, columns=(*net.columns, Column("k", "category", levels=tuple(range(40000))))
            )
        )
