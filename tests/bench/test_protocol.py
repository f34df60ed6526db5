import itertools

import pytest

from pvedge.bench import Latency, TimingOptions, time_interleaved
from pvedge.errors import BackendError


def test_a_slow_sample_is_never_dropped():
    latency = Latency.of([*range(1, 100), 5000])
    assert (latency.median_ms, latency.iqr_ms, latency.max_ms) == (50.5, 49.5, 5000)
    assert latency.p99_ms == pytest.approx(148.01)


def test_jobs_take_turns_and_only_the_warm_up_goes_untimed():
    calls = []
    latencies, _ = time_interleaved({name: lambda name=name: calls.append(name) for name in "ab"})
    assert [name for name, _ in itertools.groupby(calls)] == ["a", "b"] * 11
    assert (calls.count("a"), len(latencies["a"].samples_ms)) == (550, 500)


def test_a_short_run_takes_turns_too():
    calls = []
    TimingOptions(warmup=5, runs=20).time({name: lambda name=name: calls.append(name) for name in "ab"})
    assert [name for name, _ in itertools.groupby(calls)] == ["a", "b"] * 5


def test_one_failure_does_not_lose_the_others():
    def failing():
        raise BackendError("out of memory")

    latencies, failures = time_interleaved({"bad": failing, "good": int}, warmup=1, runs=3)
    assert (list(latencies), failures) == (["good"], {"bad": "out of memory"})
