"""Time every feature beside a peer, at two sizes. Prints docs/benchmarks/everything.md's tables."""

import argparse
import contextlib
import cProfile
import gc
import os
import pstats
import resource
import tempfile
import time
import warnings

import numpy as np
from jobs import models, networks, reasons, shell, tables, validation
from jobs.inputs import net_of
from measuring import table
from sets import CACHE
from threadpoolctl import threadpool_limits

GROUPS = {
    group.__name__: group
    for group in (
        *(tables.fit, tables.predict, models.model, models.export, validation.validation),
        *(
            reasons.reasons,
            reasons.pictures,
            networks.networks,
            networks.memory,
            shell.files,
            shell.shell,
        ),
    )
}
_ENOUGH = 0.05  # seconds of repeats for one figure; a call under five times that runs twice


def clock():
    """Return the CPU seconds of this process and of its finished children."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def least(call, repeats=1):
    """Return the least CPU time of at least so many calls."""
    gc.freeze()  # or a sweep of all the loaded libraries' objects can land in the only call
    times = []
    while len(times) < repeats or sum(times) < (_ENOUGH if times[1:] else 5 * _ENOUGH):
        began = clock()
        call()
        times.append(clock() - began)
    return min(times)


def figure(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def measure(job):
    """Return a job's row. A first call, which is not timed, loads the modules and kernels."""
    cells, seconds = [], []
    for size in (job.size, 10 * job.size):
        calls = job.prepare(size)
        for call in () if seconds else calls:
            call()
        ours, peer = map(least, calls)
        cells += figure(1000 * ours), figure(ours / peer)
        seconds.append(ours)
    size = f"{job.size:,} {job.unit.removesuffix('s' * (job.size == 1))}"
    return [job.name, size, job.peer, *cells, figure(seconds[1] / seconds[0])]


def profile(job):
    call, _ = job.prepare(10 * job.size)
    call()
    with cProfile.Profile() as profiler:
        call()
    print(job.name)
    pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(22)


def start_up():
    for name, peer_name, ours, peer, target in shell.start_up():
        ours, peer = least(ours, 2), least(peer, 2)
        figures = figure(1000 * ours), f"`{peer_name}`", figure(1000 * peer), figure(ours / peer)
        yield [f"`{name}`", *figures, f"at most {target}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*GROUPS, "start-up"]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="these tables")
    parser.add_argument("--job", default="", metavar="TEXT", help="the jobs whose name holds it")
    parser.add_argument("--profile", action="store_true", help="show where the time goes instead")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["Job", "Size", "Peer", "ms", "Ratio", "ms at 10×", "Ratio at 10×", "Growth"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        # The commands get one thread, and the bytecode that an installed package has.
        os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        os.environ.setdefault("PYTHONPYCACHEPREFIX", str(CACHE / "bytecode"))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        # A process predicts without the kernels until it has seen enough rows.
        net_of("tall", "vote", 25).predict(np.zeros((1_000_000, 12)))
        for name in filter(args.only.__contains__, GROUPS):
            jobs = [job for job in GROUPS[name]() if args.job in job.name]
            if args.profile:
                for job in jobs:
                    profile(job)
            else:
                rows = map(measure, jobs)
                table(GROUPS[name].__doc__, header, rows)
        if "start-up" in args.only and not (args.profile or args.job):
            table("Start-up", ["Command", "ms", "Peer", "ms", "Ratio", "Target"], start_up())


if __name__ == "__main__":
    main()
