"""Find the cheapest concrete mix that a model learned from past batches expects to reach 40 MPa."""

import pyomo.environ as pyo
from batches import batches, true_strength

import polycarve

PRICES = {"cement": 0.14, "slag": 0.05, "water": 0.002, "aggregate": 0.012}  # for a kg
CURING_PRICES = {"air": 0.0, "steam": 3.0}

table = batches()
model = polycarve.PolytopeRegressor().fit(table.drop("strength"), table["strength"])
print(model.net_.rules(brief=True))

plan = pyo.ConcreteModel()
plan.kg = pyo.Var(list(PRICES), domain=pyo.NonNegativeReals)
plan.curing = pyo.Var(list(CURING_PRICES), domain=pyo.Binary)
plan.slag_share = pyo.Constraint(expr=plan.kg["slag"] <= 0.5 * plan.kg["cement"])
# The block keeps the mix among those that the plant has made, so no bounds are needed.
plan.strength = polycarve.to_pyomo(model, variables={**plan.kg, "curing": plan.curing})
plan.strong = pyo.Constraint(expr=plan.strength.lower >= 40)
plan.cost = pyo.Objective(
    expr=sum(price * plan.kg[name] for name, price in PRICES.items())
    + sum(price * plan.curing[name] for name, price in CURING_PRICES.items())
)
pyo.SolverFactory("highs").solve(plan)

mix = plan.strength.row()
print(f"\nThe cheapest mix costs {pyo.value(plan.cost):.2f}:")
for name, value in mix.items():
    print(f"  {name}: {value}" if name == "curing" else f"  {name}: {value:.1f} kg")
low, high = model.net_.predict_interval(mix)[0]
truth = true_strength(mix["cement"], mix["slag"], mix["water"], mix["curing"])
print(f"The model expects {low:.1f} to {high:.1f} MPa, and the simulated truth is {truth:.1f}.")
