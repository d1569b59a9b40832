"""Tell a pump's state from four raw sensor readings, in 1 KB of a Cortex-M0's flash.

Writes pump.c in the current folder.
"""

from pathlib import Path

from pump_logs import readings

import polycarve

log, later = readings(2000, seed=0), readings(2000, seed=1)
model = polycarve.PolytopeClassifier(max_bytes=1024).fit(log.drop("state"), log["state"])
print(model.net_.rules(brief=True))

small = polycarve.quantize(model, later)
Path("pump.c").write_text(polycarve.to_c(small, name="pump"), encoding="utf-8")
accuracy = (small.predict(later) == later["state"].to_numpy()).mean()
print(f"\nThe integer model is right on {accuracy:.1%} of new rows.")
print(small.summary())
print(small.footprint())

print("\nIn the firmware:\n\n    int32_t readings[PUMP_COLUMNS];")
for column in model.net_.columns:
    print(f"    readings[PUMP_COL_{column.name}] = {column.name};  /* or PUMP_RAW_MISSING */")
print("    if (pump_predict_raw(readings) == PUMP_CLASS_dry) stop_pump();")
