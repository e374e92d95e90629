"""Short tasks go one after the other, and a long one holds up none for long."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sentinel.relay import Relay


def run(relay, started, may_finish=None):
    with relay.leg():
        started.set()
        return may_finish is None or may_finish.wait(30)


def test_a_task_waits_for_the_one_before_it():
    relay, second = Relay(patience=30), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with relay.leg():
            pool.submit(run, relay, second)
            assert not second.wait(0.1)
        assert second.wait(10)


def test_once_one_task_has_passed_a_long_one_the_next_do_not_wait_for_it():
    relay, started, may_finish = Relay(patience=0.01), threading.Event(), threading.Event()
    with ThreadPoolExecutor(2) as pool:
        long = pool.submit(run, relay, started, may_finish)
        assert started.wait(10) and run(relay, threading.Event())
        relay.patience = 30
        assert pool.submit(run, relay, threading.Event()).result(10) and not long.done()
        may_finish.set()


def test_a_task_that_fails_lets_the_next_one_start():
    relay = Relay(patience=30)
    with pytest.raises(ZeroDivisionError), relay.leg():
        raise ZeroDivisionError
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(run, relay, threading.Event()).result(10)
