import runpy
from pathlib import Path

import pyomo.environ as pyo

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_cheapest_mix_is_strong_fills_its_volume_and_beats_every_batch(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    names = runpy.run_path(str(EXAMPLES / "learned_constraint.py"))
    net, table, mix = names["model"].net_, names["table"], names["mix"]
    densities = runpy.run_path(str(EXAMPLES / "batches.py"))["DENSITIES"]
    assert names["truth"] > 40
    assert 0.96 < sum(mix[name] / density for name, density in densities.items()) < 1
    costs = sum(price * table[name] for name, price in names["PRICES"].items())
    costs += table["curing"].replace_strict(names["CURING_PRICES"])
    allowed = (table["slag"] <= 0.5 * table["cement"]).to_numpy()
    allowed = allowed & (net.predict_interval(table)[:, 0] >= 40)
    assert pyo.value(names["plan"].cost) <= costs.filter(allowed).min()
