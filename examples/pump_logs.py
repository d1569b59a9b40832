"""Simulated logs of a pump's four sensors, as 12-bit readings.

Writes pump.csv and pump_later.csv in the current folder.
"""

import numpy as np
import polars as pl


def readings(rows: int, seed: int) -> pl.DataFrame:
    """Return a log. Vibration and current rise with speed in a healthy pump too."""
    rng = np.random.default_rng(seed)
    state = rng.choice(["healthy", "worn", "dry"], rows, p=[0.7, 0.15, 0.15])
    worn, dry = state == "worn", state == "dry"
    speed = rng.uniform(800, 3200, rows)
    signals = {
        "speed": speed,
        "vibration": 200 + 0.5 * speed + 320 * worn + rng.normal(0, 70, rows),
        "current": 400 + 0.9 * speed - 380 * dry + rng.normal(0, 80, rows),
        "temperature": 1500 + 0.1 * speed + 200 * (worn | dry) + rng.normal(0, 90, rows),
    }
    signals["temperature"][rng.random(rows) < 0.03] = np.nan  # this sensor drops out at times
    counts = pl.DataFrame(signals).fill_nan(None).select(pl.all().round().cast(int).clip(0, 4095))
    return counts.with_columns(state=state)


if __name__ == "__main__":
    readings(2000, seed=0).write_csv("pump.csv")
    readings(2000, seed=1).write_csv("pump_later.csv")
