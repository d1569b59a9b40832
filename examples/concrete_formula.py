"""Learn a formula for the strength of real concrete, test it, question it, and write it as SQL."""

from concrete import concrete
from sklearn.model_selection import train_test_split

import polycarve
from polycarve import audit
from polycarve.export.check import check_export

known, new = train_test_split(concrete(), random_state=0)
model = polycarve.PolytopeRegressor(max_size=32)
model.fit(known.drop(columns="strength"), known["strength"])
print(model.net_)

result = polycarve.evaluate(model, new, "strength")
print(result.tables["measures"], end="\n\n")

mix = new[new["strength"] < 30].iloc[0]
low, high = model.predict_interval(mix.to_frame().T)[0]
print(f"A new mix should reach {low:.0f} to {high:.0f} MPa, and did reach {mix['strength']:.0f}.")
print(polycarve.explain(model, mix), end="\n\n")

change = polycarve.counterfactual(model, mix, (40, None), frozen=["age"])
print(change, end="\n\n")
print(audit.always(model, (None, 60), when="age <= 3 and cement <= 200"), end="\n\n")

print(polycarve.to_sql(model, "sqlite", source="mixes"))
check = check_export(model, new, "sqlite")
print(check)
