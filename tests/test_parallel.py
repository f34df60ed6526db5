import itertools
import threading

import pytest

from pvedge.parallel import ordered_map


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
