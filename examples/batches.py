"""Writes batches.csv, a simulated log of concrete batches, in the current folder.

Amounts are in kg for a cubic metre, and `strength` is in MPa. As in a real plant, the amounts are
related: slag replaces cement, and the aggregate fills what the rest leaves of the cubic metre.
"""

import numpy as np
import polars as pl

DENSITIES = {"cement": 3150, "slag": 2900, "water": 1000, "aggregate": 2650}  # kg/m³


def true_strength(cement, slag, water, curing):
    """Return the strength that a mix has on average. It falls as water dilutes the binder."""
    return 125 * np.exp(-2.2 * water / (cement + 0.7 * slag)) + 4 * (np.asarray(curing) == "steam")


def batches(rows: int = 1500, seed: int = 0) -> pl.DataFrame:
    """Simulate batches."""
    rng = np.random.default_rng(seed)
    binder, share = rng.uniform(250, 500, rows), rng.uniform(0, 0.4, rows)
    mix = {"cement": binder * (1 - share), "slag": binder * share}
    mix["water"] = 130 + 0.14 * binder + rng.uniform(-20, 20, rows)
    room = rng.uniform(0.97, 0.99, rows) - sum(kg / DENSITIES[name] for name, kg in mix.items())
    curing = rng.choice(["air", "steam"], rows)
    strength = true_strength(**mix, curing=curing) + rng.normal(0, 2, rows)
    mix["aggregate"] = room * DENSITIES["aggregate"]
    amounts = {name: kg.round(1) for name, kg in mix.items()}
    return pl.DataFrame({**amounts, "curing": curing, "strength": strength.round(1)})


if __name__ == "__main__":
    batches().write_csv("batches.csv")
