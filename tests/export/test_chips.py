"""Integer C on an emulated Cortex-M0 and a simulated Arduino Uno."""

import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from atmega import run_on_uno
from chip_nets import chip_net, chip_rows, raw_readings
from cortex_m0 import run_on_m0
from export_nets import WARNINGS, need, tree

from polycarve import PolycarveError, PolytopeRegressor, quantize, to_c
from polycarve.cli import main
from polycarve.export.c.budget import fit_within_bytes

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore:.*The integer model")


def whole_rows(small, count):
    """Whole readings, the last two of them wild, and the answer that Python gives for each."""
    net = small.original
    rows = chip_rows(net.columns, count).round()
    rows[-2:, [column.kind == "number" for column in net.columns]] = [[2**31 - 1], [1 - 2**31]]
    scaled = small.transform(rows, encoded=True)
    if net.is_regressor:
        return raw_readings(rows), small.predict(scaled, scaled=True) * 2.0**small.point_shift
    return raw_readings(rows), small.predict_index(scaled, scaled=True)


@pytest.mark.parametrize("seed", range(5000, 5016))
def test_a_cortex_m0_gives_pythons_answers_within_the_stated_flash_and_ram(seed):
    need("arm-none-eabi-gcc")
    small = quantize(chip_net(seed), bits=8 if seed % 4 == 0 else 16)
    readings, wanted = whole_rows(small, 8)
    run = run_on_m0(to_c(small), "m_predict_raw", readings, "-nostdlib", *WARNINGS)
    assert np.array_equal(run.results, wanted)
    assert run.flash <= small.flash_bytes <= 1.1 * run.flash + 220
    assert run.stack <= small.ram_bytes


@pytest.mark.parametrize("seed", range(5000, 5003))
def test_the_stated_flash_covers_the_tests_for_required_cells(seed):
    need("arm-none-eabi-gcc")
    net = chip_net(seed)
    columns = (replace(column, required=column.kind == "number") for column in net.columns)
    small = quantize(replace(net, columns=tuple(columns)))
    assert run_on_m0(to_c(small), "m_predict_raw", [], "-nostdlib").flash <= small.flash_bytes


@pytest.mark.parametrize("seed", [*range(5000, 5008), "size 2,000"])
def test_an_uno_gives_pythons_answers_and_keeps_the_tables_in_flash(seed):
    need("avr-gcc"), need("simavr")
    small = quantize(chip_net(seed) if isinstance(seed, int) else tree(0, 450, terms=2))
    readings, wanted = whole_rows(small, 12)
    run = run_on_uno(to_c(small), readings, *WARNINGS)
    assert np.array_equal(run.results, wanted) and run.static_ram == 0


def tree_of_size(size):
    return (tree(0, max(size // 5, 1), terms=2),)


@pytest.mark.parametrize("budget", [1024, 4096])
def test_a_budget_of_bytes_is_kept_and_mostly_used(budget):
    need("arm-none-eabi-gcc")
    (net,) = fit_within_bytes(tree_of_size, budget)
    flash = run_on_m0(to_c(quantize(net)), "m_predict_raw", [], "-nostdlib").flash
    assert 0.75 * budget < flash <= budget


def test_a_limit_on_the_size_holds_beside_the_bytes():
    assert fit_within_bytes(tree_of_size, 4096, max_size=40)[0].size <= 40


@pytest.mark.parametrize(("budget", "cause"), [(20, "smallest takes"), (1e3, "whole number")])
def test_a_budget_that_cannot_be_kept_is_refused(budget, cause):
    with pytest.raises(PolycarveError, match=cause):
        fit_within_bytes(tree_of_size, budget)


def test_a_fit_that_wants_more_bytes_is_held_to_the_budget():
    need("arm-none-eabi-gcc")
    X = np.random.default_rng(0).integers(0, 4096, (400, 60)) >> np.arange(60) % 5
    y = X @ (np.linspace(1, 2, 60) / X.std(axis=0))
    small = quantize(PolytopeRegressor(max_bytes=600, verbose=False).fit(X, y), X)
    run = run_on_m0(to_c(small), "m_predict_raw", X[:5].astype(np.int32), "-nostdlib")
    assert 350 < run.flash <= 600 and len(small.original.used_columns) < 60
    assert np.array_equal(run.results * 2.0**-small.point_shift, small.predict(X[:5]))


def test_the_sensor_example_runs_in_a_kilobyte(tmp_path, monkeypatch):
    need("arm-none-eabi-gcc")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    names = runpy.run_path(str(EXAMPLES / "sensor_to_c.py"))
    small, later = names["small"], names["later"][:100]
    readings = raw_readings(later.drop("state").to_numpy())
    run = run_on_m0(Path("pump.c").read_text(), "pump_predict_raw", readings, "-nostdlib")
    assert run.flash <= 1024 and np.array_equal(run.results, small.predict_index(later))
    assert np.mean(small.classes_[run.results] == later["state"].to_numpy()) > 0.9


def test_the_shell_prints_the_agreement_flash_and_ram(tmp_path, monkeypatch, capsys):
    need("cc")
    monkeypatch.chdir(tmp_path)
    Path("rules.txt").write_text('1. "hot" if t - 0.5 * h > 30\notherwise "fine"')
    Path("rows.csv").write_text("t,h\n41,20\n40,20\n-3,0\n")
    command = "export rules.txt --to c-int --bits 8 --check rows.csv -o m.c"
    assert main(command.split()) == 0
    printed, noted = capsys.readouterr()
    assert "0 of 3 rows differ" in printed and "100% of 3 rows" in noted
    assert re.search(r"at most \d+ bytes of flash and \d+ of RAM", noted)
    assert "8-bit weights" in Path("m.c").read_text()
