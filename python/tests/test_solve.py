import signal
import threading
from fractions import Fraction

import pytest

from icpsolve import solve

COUNTER = "DECL int [0, 1000000000] n; INIT n = 0; TRANS n' = n + 1; TARGET n = {};"
ENDLESS = COUNTER.format(1000000000)


def test_a_model_is_exact(tmp_path):
    path = tmp_path / "a.smt2"
    path.write_text(f"""(declare-const |a b| Bool) (declare-const n Int) (declare-const x Real)
        (assert (and |a b| (= n {10**30 + 1}) (= (* 3 x) (- 1)))) (check-sat) (get-model)""")
    assert solve(path).model == {"a b": True, "n": 10**30 + 1, "x": Fraction(-1, 3)}


def test_an_objective_is_enclosed():
    low, high = solve(text="(declare-const x Real) (assert (<= (* x x) 4)) (maximize x) (check-sat)").optimum
    assert 1.999 < low <= 2 <= high < 2.001


def test_a_transition_system_is_checked():
    assert solve(text=COUNTER.format(2)).model == {"n@0": 0, "n@1": 1, "n@2": 2}
    found = solve(text=ENDLESS, max_depth=3)
    assert (found.verdict, found.model, found.depth, found.safe) == ("unsat", None, 3, False)
    assert solve(text=COUNTER.format(-1)).safe
    assert solve(text=ENDLESS, timeout=0).verdict == "timeout"


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="text:1:"):
        solve(text="DECL int x")
    with pytest.raises(ValueError, match="second check"):
        solve(text="(check-sat) (assert false) (check-sat)")
    with pytest.raises(FileNotFoundError):
        solve("-")
    with pytest.raises(TypeError, match="either"):
        solve()


def test_deep_nesting_is_answered():
    assert solve(text="(assert" + "(not " * 20_001 + "true" + ")" * 20_002).verdict == "unsat"


def test_another_thread_can_run_and_interrupt_an_endless_query():
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        solve(text=ENDLESS)
    assert solve(text=COUNTER.format(1)).verdict == "sat"
