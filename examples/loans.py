"""Writes two simulated tables of loans in the current folder, for the manual's examples.

loans.csv holds 4,000 loans of 2022 and 2023. later.csv holds 2,000 of 2024, when incomes and
amounts had risen. `status` is "bad" or "good". Like most raw files, they have an identifier, a
date, empty cells, and a code: -9 in `years_employed` means that the applicant has never worked.
"""

import numpy as np
import polars as pl


def loans(rows: int, first_day: str, days: int, prices: float = 1.0, seed: int = 0) -> pl.DataFrame:
    """Simulate loans, opened over some days. `prices` multiplies the incomes and amounts."""
    rng = np.random.default_rng(seed)
    income = (prices * rng.lognormal(10.6, 0.35, rows)).round(-2)
    amount = (prices * rng.uniform(1000, 25000, rows)).round(-2)
    years = np.where(rng.random(rows) < 0.06, -9, rng.exponential(6, rows).astype(int))
    savings = rng.choice(["none", "some", "ample"], rows, p=[0.4, 0.4, 0.2])
    arrears = rng.random(rows) < 0.12
    undeclared = rng.random(rows) < 0.04
    log_odds = (
        -1.5
        + amount / prices / 8000
        - np.minimum(income / prices, 60000) / 25000
        + np.where(years < 0, 1.0, -0.2 * np.minimum(years, 8))
        + 0.9 * (savings == "none")
        + 1.7 * arrears
        + 1.0 * undeclared
    )
    columns = {
        "loan_id": [f"L{seed + 1}{number:04}" for number in range(rows)],
        "opened": np.datetime64(first_day) + np.sort(rng.integers(days, size=rows)),
        "region": rng.choice(["north", "south", "west"], rows),
        "age": rng.integers(18, 75, rows),
        "income": pl.Series(np.where(undeclared, np.nan, income)).fill_nan(None).cast(int),
        "amount": amount.astype(int),
        "years_employed": years,
        "savings": savings,
        "arrears": np.where(arrears, "yes", "no"),
        "status": np.where(rng.logistic(size=rows) < log_odds, "bad", "good"),
    }
    return pl.DataFrame(columns)


def write_tables() -> None:
    """Write loans.csv and later.csv."""
    loans(4000, "2022-01-01", 730).write_csv("loans.csv")
    loans(2000, "2024-01-01", 366, prices=1.15, seed=1).write_csv("later.csv")


if __name__ == "__main__":
    write_tables()
