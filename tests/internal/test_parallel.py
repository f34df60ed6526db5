import itertools
import threading

import pytest

from pvedge._internal.parallel import (
    core_limit,
    ordered_map,
    parallel_map,
    sharing_cores,
    spare_cores,
    usable_cores,
)


def test_results_keep_their_order_when_later_work_ends_first():
    second_done = threading.Event()

    def work(number):
        if number == 0:
            assert second_done.wait(30)
        second_done.set()
        return number

    assert list(ordered_map(work, range(20), 2)) == list(range(20))


def test_an_endless_source_is_read_only_a_little_ahead():
    source = itertools.count()
    assert list(itertools.islice(ordered_map(str, source, 2), 3)) == ["0", "1", "2"]
    assert next(source) <= 7


def test_a_failure_reaches_the_caller_in_its_turn():
    results = ordered_map(lambda number: 1 / number, [1, 0, 2], 2)
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_a_worker_does_not_spread_its_own_job():
    def threads_used(_):
        return set(parallel_map(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}

    assert all(ordered_map(threads_used, range(4), 2))


def test_a_job_that_is_alone_has_the_cores_that_were_asked_for():
    assert list(ordered_map(lambda _: spare_cores(), "a")) == [usable_cores()]
    assert list(ordered_map(lambda _: spare_cores(), "a", 1)) == [1]


def test_a_core_limit_only_lowers_and_ends_with_its_block():
    with core_limit(1), core_limit(None), core_limit(8):
        assert spare_cores() == 1
    assert spare_cores() == usable_cores()


def test_jobs_side_by_side_divide_the_cores(monkeypatch):
    monkeypatch.setattr("pvedge._internal.parallel.usable_cores", lambda: 5)
    with sharing_cores():
        assert spare_cores() == 5
        with sharing_cores():
            assert spare_cores() == 2
    assert spare_cores() == 5
