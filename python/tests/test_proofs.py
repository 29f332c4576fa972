from pathlib import Path

import pytest

from icpsolve import Polytope, Property, check, robust, solve, verify

ETCS = "benchmarks/etcs/etcs_2x12.onnx"
HALVES = "tests/fixtures/classifiers/halves_14.onnx"
SEVERE = "benchmarks/vnnlib/etcs_severe.vnnlib"
DRIVES_ON = Polytope([-1, 1], 0)


def test_a_property_in_a_file_or_in_arrays_is_certified(tmp_path):
    proof = tmp_path / "proof"
    for property in (SEVERE, Property([25, 0, 0], [83.4, 800, 800], DRIVES_ON)):
        assert verify(ETCS, property, proof=proof).verdict == "unsat"
        [found] = check(proof, property, network=ETCS)
        assert (found.verdict, found.uncertified, found.vacuous) == ("unsat", None, False)
    with pytest.raises(ValueError, match="is refused"):
        check(proof, Property([25, 0, 0], [83.4, 800, 50_000], DRIVES_ON), network=ETCS)


def test_a_system_is_certified_as_far_as_it_was_checked(tmp_path):
    proof, system = tmp_path / "proof", "DECL int [0, 9] n; INIT n = 0; TRANS n' = n + 1; TARGET n = 5;"
    solve(text=system, max_depth=3, proof=proof)
    found = check(proof, text=system, max_depth=4)
    assert [(each.verdict, each.depths) for each in found] == [("unsat", (0, 3)), ("unknown", (4, 4))]
    assert found[1].uncertified


def test_images_are_certified_one_by_one(tmp_path):
    pixels = [[255, 240, 10, 0], [130, 130, 120, 120]]
    robust(HALVES, pixels, "0.1", proof=tmp_path)
    found = check(tmp_path, pixels, network=HALVES, epsilon="0.1")
    assert [(each.row, each.verdict, each.scale) for each in found] == [(0, "unsat", 255), (1, "sat", 255)]
    with pytest.raises(TypeError, match="against images"):
        check(tmp_path, text="(check-sat)")


def test_an_answer_outlives_a_certificate_that_cannot_be_written(tmp_path, caplog):
    found = verify(ETCS, SEVERE, proof=tmp_path / "lost" / "proof")
    assert found.verdict == "unsat" and "cannot write" in found.proof_error and "cannot write" in caplog.text


def test_an_empty_region_is_vacuous(tmp_path, caplog):
    path, proof = tmp_path / "empty.vnnlib", tmp_path / "proof"
    path.write_text(Path(SEVERE).read_text("utf-8") + "(assert (<= X_0 1))")
    found = verify(ETCS, path, proof=proof)
    assert found.verdict == "unsat" and found.vacuous and check(proof, path, network=ETCS)[0].vacuous
    assert "no input meets" in found.warnings[0] and "no input meets" in caplog.text
