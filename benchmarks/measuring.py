"""The clock and the tables that the benchmarks share."""

import time
from itertools import chain

# Numba adds this processor's own features to any named one, unless they are cleared.
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def timed(function, *args, **options):
    """Return a call's result and its CPU seconds."""
    began = time.process_time()
    return function(*args, **options), time.process_time() - began


def table(title, header, rows):
    """Print a Markdown table, each row as soon as it is ready."""
    print(f"\n{title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
