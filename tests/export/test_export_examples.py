import runpy
from pathlib import Path

import pyomo.environ as pyo

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_cheapest_mix_passes_and_beats_every_batch_that_would():
    names = runpy.run_path(str(EXAMPLES / "learned_constraint.py"))
    net, table = names["model"].net_, names["table"]
    assert net.predict(names["mix"]) == ["pass"]
    costs = sum(price * table[name] for name, price in names["PRICES"].items())
    costs += table["curing"].replace_strict(names["CURING_PRICES"])
    allowed = (table["slag"] <= 0.5 * table["cement"]).to_numpy() & (net.predict(table) == "pass")
    assert pyo.value(names["plan"].cost) <= costs.filter(allowed).min()
