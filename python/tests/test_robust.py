from fractions import Fraction

import numpy as np
import pytest

from icpsolve import robust

HALVES = "tests/fixtures/classifiers/halves_14.onnx"
PIXELS = np.array([[250, 240, 10, 0], [130, 130, 120, 120], [0, 10, 200, 255], [200, 200, 0, 0]], np.uint8)
LABELS = [0, 0, 0, 1]


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS.astype(np.float32), PIXELS / 256, PIXELS / 64 - 2])
def test_arrays_and_files_give_the_command_lines_answers(pixels, tmp_path, command_line):
    path = tmp_path / "images.csv"
    np.savetxt(path, np.column_stack([LABELS, pixels]), "%.8g", ",")
    expected = command_line("robust", path, "--network", HALVES, "--epsilon", "0.1")
    assert {answer["status"] for answer in expected} == {"robust", "broken", "misclassified"}
    from_array = robust(HALVES, np.asfortranarray(pixels), Fraction(1, 10), labels=LABELS, threads=1)
    for results in (from_array, robust(HALVES, path, "0.1", threads=1)):
        for found, answer in zip(results, expected, strict=True):
            assert (found.row, found.status, found.rival) == (
                answer["row"],
                answer["status"],
                answer.get("class"),
            )
            if "model" in answer:
                assert found.counterexample.ravel().tolist() == [
                    answer["model"][f"X_{at}"] for at in range(4)
                ]
            else:
                assert found.counterexample is None


def test_one_image_keeps_its_shape_and_gets_a_radius():
    [found] = robust(HALVES, PIXELS[1].reshape(2, 2), radius=True, scale=10, range=(0, 100))
    assert (found.status, found.counterexample.shape) == (None, (2, 2))
    assert 0 < found.safe_radius < found.broken_radius
    assert abs(found.counterexample.ravel() - PIXELS[1] / 10).max() <= found.broken_radius + 1e-12


def test_rows_come_in_order_under_their_own_numbers():
    assert [found.row for found in robust(HALVES, PIXELS, 0.1, rows=range(1, 4), threads=3)] == [1, 2, 3]


def test_zeros_and_ones_get_a_warning(caplog):
    robust(HALVES, [1.0, 1.0, 0.0, 0.0], 0)
    assert "divided by 255" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": np.zeros((4, 3))}, r"shape \(4, 3\)"),
        ({"images": np.zeros((0, 4))}, "no images"),
        ({"images": [0, 0, 0, np.nan]}, "NaN"),
        ({"images": [0, 0, 0, np.inf]}, "infinite"),
        ({"epsilon": None}, "give an epsilon"),
        ({"epsilon": -1}, "epsilon: expected a number that is not negative"),
        ({"epsilon": np.nan}, "epsilon: expected a finite number"),
        ({"labels": [0]}, "1 labels for 4 images"),
        ({"labels": [0, 0, 0, 2]}, "row 3 has the label 2"),
        ({"labels": [0, 0, 0, 0.5]}, "one whole number for each image"),
        ({"scale": 0}, "scale: expected a positive number"),
        ({"range": (0, 0.5)}, "outside"),
        ({"rows": range(5)}, "no row 4"),
        ({"threads": 0}, "threads: expected 1 to"),
        ({"timeout": np.nan}, "timeout"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        robust(HALVES, **{"images": PIXELS, "epsilon": 0.1, **arguments})
