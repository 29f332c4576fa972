from pathlib import Path

import numpy as np
import pytest

from icpsolve import Polytope, Property, verify

ETCS = Path("benchmarks/etcs/etcs_2x12.onnx")
ANYTHING = Polytope([0, 0], 0)


def test_a_counterexample_is_the_command_lines(command_line):
    path = "benchmarks/vnnlib/etcs_b.vnnlib"
    [expected] = command_line("verify", path, "--network", ETCS, "--seed", "3")
    for network in (ETCS, str(ETCS), ETCS.read_bytes()):
        found = verify(network, path, threads=1, seed=3)
        assert found.verdict == "sat"
        assert found.counterexample.tolist() == [expected["model"][f"X_{index}"] for index in range(3)]
        assert found.outputs == pytest.approx([np.mean(expected["model"][name]) for name in ("Y_0", "Y_1")])


def test_networks_go_by_name(tmp_path):
    path = tmp_path / "pair.vnnlib"
    path.write_text("""(vnnlib-version <2.0>)
        (declare-network f (declare-input A real [3]) (declare-output B real [2]))
        (declare-network g (declare-input C real [3]) (declare-output D real [2]))
        (assert (and (== A[0] 1) (== A[1] 2) (== A[2] 3) (== C[0] 4) (== C[1] 5) (== C[2] 6)))""")
    found = verify({"g": ETCS, "f": ETCS.read_bytes()}, path)
    assert (found.counterexample.tolist(), found.outputs.shape) == ([1, 2, 3, 4, 5, 6], (4,))
    with pytest.raises(ValueError, match="each model needs its name"):
        verify(ETCS, path)


def test_a_float_is_its_exact_value():
    point = np.array([[0.1, 0.2, 0.3]], np.float32)
    assert (verify(ETCS, Property(point, point, ANYTHING)).counterexample == point).all()


def test_the_rows_of_a_polytope_all_hold_and_one_polytope_suffices():
    point = [30, 100, 200]
    y = verify(ETCS, Property(point, point, ANYTHING)).outputs
    a = np.array([[2, -3], [-1, -0.5]])
    inside, outside = Polytope(a, a @ y + 0.01), Polytope(a, a @ y + [0.01, -0.01])
    found = [verify(ETCS, Property(point, point, unsafe)) for unsafe in (inside, outside, [outside, inside])]
    assert [each.verdict for each in found] == ["sat", "unsat", "sat"]
    assert found[1].counterexample is None


def test_an_infinite_end_is_no_bound():
    drives_on = Polytope([-1, 1], 0)
    assert verify(ETCS, Property([25, 0, 0], [30, 800, np.inf], drives_on)).counterexample[2] > 800


@pytest.mark.parametrize(
    ("lower", "upper", "unsafe", "message"),
    [
        ([0, 0], [1, 1], ANYTHING, r"shape \(2,\), but the network takes \(1, 3\)"),
        ([0, 0, 0], [1, 1], ANYTHING, "but upper has"),
        ([0, 0, np.nan], [1, 1, 1], ANYTHING, "lower: a value is NaN"),
        ([0, 2, 0], [1, 1, 1], ANYTHING, "input 1: no number lies from 2 to 1"),
        ([0, 0, np.inf], [1, 1, np.inf], ANYTHING, "input 2: no number"),
        ([0, 0, 0], [1, 1, 2**53 + 1], ANYTHING, "not exactly a float64"),
        ([0, 0, 0], [1, 1, 1], [], "no unsafe region"),
        ([0, 0, 0], [1, 1, 1], Polytope([1, 2, 3], 0), "2 outputs, but a constraint has 3"),
        ([0, 0, 0], [1, 1, 1], Polytope([1, 2], [0, 0]), "a has the shape"),
        ([0, 0, 0], [1, 1, 1], Polytope([1, np.inf], 0), "not finite"),
    ],
)
def test_a_bad_property_is_refused(lower, upper, unsafe, message):
    with pytest.raises(ValueError, match=message):
        verify(ETCS, Property(lower, upper, unsafe))


def test_a_bad_file_is_refused():
    good = "benchmarks/vnnlib/etcs_a.vnnlib"
    with pytest.raises(FileNotFoundError, match="absent.onnx"):
        verify("absent.onnx", good)
    with pytest.raises(ValueError, match="not an ONNX model"):
        verify(ETCS.read_bytes()[:100], good)
    with pytest.raises(ValueError, match="external data in a model that has no file"):
        verify(Path("tests/fixtures/onnx/external_13.onnx").read_bytes(), good)
    with pytest.raises(ValueError, match="README.md:1:"):
        verify(ETCS, "README.md")
