import numpy as np
import pytest

from icpsolve import robust, verify

ETCS = "benchmarks/etcs/etcs_2x12.onnx"
HALVES = "tests/fixtures/classifiers/halves_14.onnx"


def test_the_statistics_show_which_engine_ran():
    path = "benchmarks/vnnlib/etcs_severe.vnnlib"
    full, icp = (verify(ETCS, path, engine=engine, threads=1) for engine in ("full", "icp"))
    assert full.verdict == icp.verdict == "unsat"
    assert full.statistics["relaxations"] > icp.statistics["relaxations"] == 0
    with pytest.raises(ValueError, match="engine: expected one of"):
        verify(ETCS, path, engine="fast")


def test_a_counterexample_has_bounds_around_each_value():
    found = verify(ETCS, "benchmarks/vnnlib/etcs_c.vnnlib")
    low, high = found.bounds["Y_0"]
    assert found.bounds["X_1"] == (15000, 15000) and low <= found.outputs[0] <= high


def test_a_table_of_whole_numbers_is_not_taken_for_pixels():
    rows = np.array([[1.0, 79.0, 20.0, 30.0]])
    with pytest.raises(ValueError, match="scale 1"):
        robust(HALVES, rows, 7)
    [found] = robust(HALVES, rows, 7, scale=1)
    assert (found.status, found.scale, found.label_column) == ("robust", 1, None)


def test_the_label_column_goes_by_name_or_position(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("sex,age,bmi,bp,outcome\n1,79,20.5,30,0\n0,48,22.5,87,1\n")
    with pytest.raises(ValueError, match="which column"):
        robust(HALVES, path, 1)
    for column in ("outcome", 4):
        found = robust(HALVES, path, 1, label_column=column)
        assert [(each.label, each.label_column) for each in found] == [(0, "outcome"), (1, "outcome")]
