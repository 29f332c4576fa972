"""Tables, long runs and dossiers."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import icpsolve as icp

HALVES, PROGRAM = "tests/fixtures/classifiers/halves_14.onnx", "target/debug/icpsolve"
ETCS, SEVERE = "benchmarks/etcs/etcs_2x12.onnx", "benchmarks/vnnlib/etcs_severe.vnnlib"
# The scores are age + bmi and bp + dose, so the first class leads by 2 and by 0.5.
TABLE = "age,bmi,bp,dose,class\n3.5,1,1,1.5,well\n2,1,1,1.5,well\n"
ROWS, CLASSES = np.array([[3.5, 1, 1, 1.5], [2, 1, 1, 1.5]]), ["well", "ill"]


def check_again(page):
    own = {**os.environ, "ICPSOLVE": PROGRAM}
    return subprocess.check_output(["sh", page.with_name("check.sh")], env=own, text=True).splitlines()[-1]


def test_a_table_has_named_radii_and_text_labels(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    radii = {"age": 0.25, "dose": "1/4"}
    kept, lost = icp.robust(HALVES, tmp_path / "t.csv", radii, classes=CLASSES, out=tmp_path)
    assert (kept.status, lost.label_name, lost.rival_name) == ("robust", "well", "ill")
    assert lost.changes == {"age": (2, 1.75), "dose": (1.5, 1.75)} and (tmp_path / "summary.csv").exists()
    found = icp.robust(HALVES, ROWS, [0.25, 0, 0, 0.25], norm=1, labels=["ill", "well"], classes=CLASSES)
    assert [each.status for each in found] == ["misclassified", "robust"]


def test_a_regression_is_certified_for_its_tolerance(tmp_path):
    assert icp.robust(HALVES, ROWS[0], 0.25, tolerance=0.49)[0].status == "broken"
    assert icp.robust(HALVES, ROWS[0], 0.25, tolerance=0.5, proof=tmp_path)[0].status == "robust"
    assert icp.check(tmp_path, ROWS[0], network=HALVES, epsilon=0.25, tolerance=0.5)[0].verdict == "unsat"
    with pytest.raises(ValueError, match="refused"):
        icp.check(tmp_path, ROWS[0], network=HALVES, epsilon=0.25, tolerance=0.49)


def test_a_dossier_holds_what_has_no_file(tmp_path):
    x, proof, dossier = icp.real("x", [25, 0, 0], [80, 800, 800]), tmp_path / "p", icp.Dossier(tmp_path / "d")
    dossier.add(proof, icp.prove(icp.Network(ETCS)(x).argmax() == 1, proof=proof).question, name="it brakes")
    icp.verify(ETCS, SEVERE, proof=proof)
    dossier.add(proof, SEVERE, network=Path(ETCS).read_bytes())
    with pytest.raises(ValueError, match="nothing to sign off"):
        dossier.add(proof, icp.prove(x[0] < 0, given=x[0] > 90, proof=proof).question)
    page = dossier.save().parent.rename(tmp_path / "moved") / "index.html"
    assert "negation of a claim" in page.read_text("utf-8") and check_again(page).endswith(": 2 proved.")


def test_a_refused_certificate_fails_the_dossier(tmp_path):
    icp.verify(ETCS, SEVERE, proof=tmp_path / "p")
    dossier = icp.Dossier(tmp_path).add(tmp_path / "p", SEVERE, network="benchmarks/etcs/etcs_2x25.onnx")
    with pytest.raises(ValueError, match="refused"):
        dossier.save()
    assert "not confirmed" in (tmp_path / "index.html").read_text("utf-8")


def test_a_question_goes_on_from_its_remainder(tmp_path):
    x = icp.real("x", [25, 0, 0], [80, 800, 800])
    stopped = icp.prove(icp.Network(ETCS)(x).argmax() == 1, timeout=0, remainder=tmp_path / "rest")
    assert (stopped.status, stopped.progress.proved) == ("timeout", 0)
    found = icp.bench(tmp_path / "rest/suite.csv", tmp_path / "out", report=tmp_path / "d", program=PROGRAM)
    assert not found.faults and check_again(tmp_path / "d/index.html").endswith(": 1 proved.")


def test_rounding_counts_in_floating_point(tmp_path):
    f, x, proof = icp.Network(HALVES), icp.real("x", 0, 1, shape=4), tmp_path / "p"
    assert icp.prove(f(x)[0] <= 2) and not icp.Solver(arithmetic="float").prove(f(x)[0] <= 2)
    tight = icp.prove(f(x)[0] <= 2, arithmetic="float")
    assert tight.status == "unknown" and tight.point_to_try[x[0] + x[1]] > 1.99
    loose = icp.prove(f(x)[0] <= 2.001, arithmetic="float", library_error=7, proof=proof)
    assert loose and icp.check(proof, loose.question, library_error=7)[0].arithmetic == "float"
    page = icp.Dossier(tmp_path).add(proof, loose.question, library_error=7).save()
    assert " 7 units" in page.read_text("utf-8") and check_again(page).endswith(": 1 proved.")
