"""From a raw file of loans to a scorecard, a validation report, reason codes and checked SQL.

Needs the extra `plot`. In the current folder it writes the simulated loans.csv and later.csv, and
then credit.json, credit.html, decisions.csv and credit.sql.
"""

from pathlib import Path

from loans import write_tables

import polycarve
from polycarve.export.check import check_sql
from polycarve.report import report

COSTS = {"bad": 5}  # a loan that goes bad costs as much as five good ones refused
WORDING = {
    "income": ["Income is too low for this loan", "Income was not declared"],
    "amount": "The amount requested is too high",
    "years_employed": ["Time in employment is too short", "No record of employment"],
    "savings": "Savings are too low",
    "arrears": "Payments on other credit are in arrears",
}

write_tables()

# Age and region may not decide. The model's size is chosen on the latest loans.
table = polycarve.open_table("loans.csv", target="status", time="opened", drop=["age", "region"])
loans = table.read()

# A larger loan may never look safer, nor a higher income riskier.
model = polycarve.PolytopeClassifier(
    combine="vote",
    positive="bad",
    monotonic_cst={"amount": 1, "income": -1},
    threshold=1 / (1 + COSTS["bad"]),
)
net = model.fit(loans).net_
net.save("credit.json")
print(net, end="\n\n")

# Validate on the next year's loans, which took no part in the fit.
later = polycarve.read_table("later.csv")
result = polycarve.evaluate(net, later, later["status"], by="region", costs=COSTS)
for name in ("measures", "cutoffs", "fairness", "drift"):
    print(result.tables[name], end="\n\n")
page = report(
    net,
    later,
    later["status"],
    by="region",
    costs=COSTS,
    steadiness=polycarve.steadiness(model, loans, resamples=3),
    wording=WORDING,
    title="Loans: validation on 2024",
)
page.save("credit.html")

answers = polycarve.Predictions(net, points=True, reasons=3, wording=WORDING)
decisions = answers(later, later.select("loan_id"))
decisions.write_csv("decisions.csv")
for loan, _, points, *reasons in decisions.filter(prediction="bad").head(3).rows():
    print(f"{loan} is refused, with {points:.0f} points: {'. '.join(filter(None, reasons))}.")

# The query is written only if SQLite gives every row the same answers and reasons as Python.
options = {"source": "applications", "reasons": 3, "wording": WORDING}
check = check_sql(net, later, "sqlite", **options)
print(f"\n{check}")
if not check:
    raise SystemExit(1)
query = polycarve.to_sql(net, "sqlite", output="all", keep=["loan_id"], **options)
Path("credit.sql").write_text(query + "\n", encoding="utf-8")
