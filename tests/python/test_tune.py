import os
import signal
import subprocess

import pytest

import inlay
from compilers import has_gpu


def request():
    return inlay.function("fft", arch="sm_90", size=16)


def test_the_winner_comes_back_as_a_function():
    def measure(candidate):
        if candidate.traits["elements_per_thread"] == 2:
            raise ArithmeticError("wrong values")
        return 1 / candidate.traits["elements_per_thread"]

    seen = []
    result = inlay.tune(
        request(), most_candidates=5, measure=measure, progress=lambda *each: seen.append(each)
    )
    assert [(trial, i + 1, 5) for i, trial in enumerate(result.trials)] == seen
    assert "ArithmeticError: wrong values" in [trial.error for trial in result.trials]
    assert result.winner.seconds == min(trial.seconds or 1 for trial in result.trials)
    assert measure(result.function) == result.winner.seconds


def test_an_interruption_ends_the_search():
    calls = []

    def measure(candidate):
        calls.append(candidate)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        inlay.tune(request(), measure=measure)
    assert len(calls) == 1
    with pytest.raises(ZeroDivisionError):
        inlay.tune(request(), measure=lambda _: 1, progress=lambda *_: 1 / 0)
    with pytest.raises(ValueError, match="streaming or on_chip"):
        inlay.tune(request(), work="fast")


def test_ctrl_c_ends_the_search_while_candidates_compile():
    senders = []

    def progress(*_):
        if not senders:
            senders.append(subprocess.Popen("sleep 0.03; kill -INT $PPID", shell=True))

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            long_search = inlay.function("fft", arch="sm_90", size=720, symbol=f"f{os.getpid()}")
            inlay.tune(long_search, most_candidates=999, measure=lambda _: 1, progress=progress)
            senders[0].wait()  # In case the search was over first.
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
    assert senders[0].wait() == 0


def test_the_standard_kernel_runs_on_the_gpu():
    if not has_gpu():
        pytest.skip("there is no GPU")
    result = inlay.tune(inlay.function("fft", size=64), most_candidates=2)
    assert [trial.error for trial in result.trials] == [None, None]
