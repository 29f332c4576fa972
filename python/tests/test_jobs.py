from fractions import Fraction

import numpy as np

import icpsolve as icp

ETCS, SEVERE = "benchmarks/etcs/etcs_2x12.onnx", "benchmarks/vnnlib/etcs_severe.vnnlib"


def test_an_attack_changes_the_class(tmp_path):
    f = icp.Network("benchmarks/tables/torch_mlp.onnx")
    image = np.loadtxt("benchmarks/tables/digits.csv", delimiter=",")[2, 1:]
    [found] = icp.attack(f, image, [1, 2], scale=1, range=(0, 1), out=tmp_path)
    assert (found.status, found.label) == ("attacked", f(image).argmax()) and any(tmp_path.iterdir())
    image[list(found.changes)] = list(found.changes.values())
    assert f(image).argmax() == found.rival != found.label


def test_reachable_outputs_hold_a_sampled_one(tmp_path):
    found = icp.reach(ETCS, "benchmarks/vnnlib/etcs_d.vnnlib", "none", plot=tmp_path / "stars.svg")
    low, high = found.ranges["Y_0"]
    assert low <= icp.Network(ETCS)(30, 100, 700)[0] <= high
    assert "<svg" in (tmp_path / "stars.svg").read_text()


def test_a_program_has_exact_probabilities():
    program = "if (die > limit) return 1; return 0;"
    found = icp.explore(text=program, random={"die": "uniform(1,6)"}, fixed={"limit": 4})
    assert found.is_complete and found.mean == Fraction(1, 3)
    assert {path.returns: path.probability for path in found.paths} == {1: Fraction(1, 3), 0: Fraction(2, 3)}


def test_an_exported_formula_has_the_same_verdict(tmp_path):
    icp.export(ETCS, SEVERE, tmp_path / "severe.hys")
    assert icp.solve(tmp_path / "severe.hys").verdict == "unsat"


def test_a_script_has_an_answer_for_each_check():
    found = icp.run_script(
        text="(declare-const x Int) (assert (= x 2)) (check-sat) (assert (> x 2)) (check-sat)"
    )
    assert found.text == "sat\nunsat\n" and [answer.model for answer in found.answers] == [{"x": 2}, None]


def test_a_campaign_reports_a_wrong_expectation(tmp_path):
    (tmp_path / "a.hys").write_text("DECL int x; EXPR x > 0;")
    (tmp_path / "suite.csv").write_text("input,timeout,expected\na.hys,60,sat\na.hys,60,unsat\n")
    found = icp.bench(tmp_path / "suite.csv", tmp_path / "out", program="target/debug/icpsolve")
    assert [each.verdict for each in found.measurements] == ["sat", "sat"] and len(found.faults) == 1
    assert (tmp_path / "out/report.html").exists()
