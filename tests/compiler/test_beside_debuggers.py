"""The compiler watches through the hook that debuggers use, and must share it."""

import cProfile
import io
import pdb
import sys
import threading
import trace

import numpy as np
import pytest

import tinygrad_edu as tg

X = np.ones(2)


class Scale:
    k = 2

    def times(self, x):
        y = x * self.k
        return y + 0


def follows_a_change():
    scale = Scale()
    f = tg.jit(scale.times)
    found = [f(X)[0] for _ in range(4)]
    scale.k = 3
    assert [*found, f(X)[0]] == [2, 2, 2, 2, 3]
    return f.traces


@pytest.fixture(autouse=True)
def restore_the_hook():
    before = sys.gettrace()
    yield
    sys.settrace(before)


def test_a_profiler_sees_the_calls():
    with cProfile.Profile() as profile:
        assert follows_a_change() == 3
    assert [x.callcount for x in profile.getstats() if x.code is Scale.times.__code__] == [3]


def test_a_line_counter_sees_the_lines():
    counter, first = trace.Trace(trace=False), Scale.times.__code__.co_firstlineno
    assert counter.runfunc(follows_a_change) == 3
    assert [counter.counts[__file__, first + i] for i in (1, 2)] == [3, 3]


def test_a_tool_that_puts_itself_back_and_turns_lines_off_blinds_nobody():
    def tool(frame, event, arg):
        sys.settrace(tool)
        frame.f_trace_lines = False

    sys.settrace(tool)
    assert follows_a_change() == 3
    assert sys.gettrace() is tool


def test_the_hook_is_given_back_after_an_error():
    sys.settrace(tool := lambda *_: None)
    with pytest.raises(ZeroDivisionError):
        tg.jit(lambda x: 1 / 0)(X)
    assert sys.gettrace() is tool


def test_a_debugger_stops_inside_and_may_leave():
    line = Scale.times.__code__.co_firstlineno + 2
    commands = io.StringIO(f"tbreak {__file__}:{line}\ncontinue\np self.k * 111\ncontinue\n")
    debugger = pdb.Pdb(stdin=commands, stdout=io.StringIO(), nosigint=True, readrc=False)
    assert debugger.runcall(follows_a_change) <= 4  # the trace that it cut short is not kept
    assert "222" in debugger.stdout.getvalue()


def test_nothing_is_compiled_at_a_debuggers_prompt_where_hooks_are_off():
    traces = []

    def prompt(*_):
        sys.settrace(None)
        with pytest.warns(tg.NotCompiledWarning, match="debugger"):
            traces.append(follows_a_change())

    sys.settrace(prompt)
    (lambda: None)()
    assert traces == [5]


def test_threads_trace_at_once_and_hear_only_themselves():
    both_inside, traces = threading.Barrier(2, timeout=30), []

    def work():
        waited = []

        def tool(frame, event, arg):
            if frame.f_code is Scale.times.__code__ and not waited:
                waited.append(both_inside.wait())

        sys.settrace(tool)
        traces.append(follows_a_change())

    threads = [threading.Thread(target=work) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert traces == [3, 3]
