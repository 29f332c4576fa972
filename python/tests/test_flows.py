import pytest

from icpsolve import check, solve

SWING = """DECL float x, v, time, delta_time;
INIT time = 0; x >= 0.9 and x <= 1.1; v = 0;
TRANS time' = time + delta_time; delta_time = 0.7; d.x / d.time = v; d.v / d.time = -x;
TARGET during(x > {});"""


def test_a_flow_is_proved_from_a_start_depth(tmp_path):
    text, proof = SWING.format(1), tmp_path / "proof"
    assert solve(text=text, max_depth=4).depth == 0
    assert solve(text=text, start_depth=2, max_depth=4, proof=proof).verdict == "unsat"
    assert [each.verdict for each in check(proof, text=text, start_depth=2, max_depth=4)] == ["unsat"]


def test_runs_are_plotted(tmp_path):
    plot = tmp_path / "runs.svg"
    assert solve(text=SWING.format(1.2), max_depth=5, plot=plot, axes=("x", "v")).verdict == "unsat"
    assert 'id="enclosures"' in plot.read_text() and ">v<" in plot.read_text()
    with pytest.raises(ValueError, match="which has: x, v, time"):
        solve(text=SWING.format(1.2), max_depth=5, plot=plot, axes=("x", "w"))
    with pytest.raises(TypeError, match="two variables"):
        solve(text=SWING.format(1.2), max_depth=5, plot=plot, axes="xv")


def test_a_failed_induction_shows_its_step():
    found = solve(text="DECL int n; INIT n = 0; TRANS n' = n + 2; TARGET n = -1;", timeout=3)
    assert (found.verdict, found.induction_failure) == ("timeout", {"n@0": -3, "n@1": -1})
    assert solve(text=SWING.format(1.2), max_depth=1).induction_failure is None
