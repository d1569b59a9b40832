"""How many threads a fit takes."""

import joblib
import pytest

from polycarve.learn.pool import count_threads


@pytest.mark.parametrize(
    "share, n_jobs, threads",
    [("", None, 6), ("2", None, 2), ("2,1", None, 2), ("64", None, 6), ("2", -2, 5), ("2", 9, 9)],
)
def test_threads_follow_a_quota_and_a_workers_share(monkeypatch, share, n_jobs, threads):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)  # which is where a quota is read
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    assert count_threads(n_jobs) == threads


def test_a_joblib_worker_takes_only_its_share():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)([joblib.delayed(count_threads)(None)]) == [1]
