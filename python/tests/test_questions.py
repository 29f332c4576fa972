import _thread
import shutil
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import icpsolve as icp

ETCS = "benchmarks/etcs/etcs_2x12.onnx"


def hard():
    """Fourteen pigeons in thirteen holes."""
    sits = icp.boolean("sits", shape=(14, 13))
    return [sits.any(axis=1), *(~(sits[a] & sits[b]) for a in range(14) for b in range(a))]


def test_only_a_proof_is_true():
    x = icp.real("x", 0, 2)
    assert icp.prove(x * x <= 4).status == "proved"
    refuted = icp.prove(x * x <= 3)
    assert not refuted and refuted[x] ** 2 > 3 and refuted[x * x <= 3] is False
    vacuous = icp.prove(x < 0, given=x > 3)
    assert not vacuous and vacuous.status == "vacuous" and vacuous.warnings
    late = icp.prove(False, given=hard(), timeout=0.05)
    assert not late and late.status == "timeout"
    with pytest.raises(ValueError, match="no values"):
        late[x]


def test_a_solution_gives_each_term_a_value():
    x, n, unused = icp.real("x", 0), icp.integer("n", 0.5, 9.5), icp.real("unused", 3, 4)
    found = icp.solve(x * x == 2, 3 * n == 12)
    low, high = found.point.exact(x)
    assert low * low <= 2 <= high * high and found.point.exact(n / 8) == Fraction(1, 2)
    assert found[[n, unused]].tolist() == [4, 3] and not icp.solve(2 * n == 3)
    with pytest.raises(ValueError, match="too loosely"):
        found[x * x == 2]


def test_a_solver_forgets_what_is_popped():
    x, solver = icp.integer("x", 0, 9), icp.Solver()
    solver.add(x >= 3)
    with solver.scope():
        solver.add(x <= 3)
        assert solver.solve()[x] == 3 and not solver.solve(x == 4) and solver.prove(x == 3)
    assert solver.solve(x == 4) and solver.prove(x == 3).status == "refuted"
    solver.add(x >= 9)
    for value in range(2):
        y = icp.real("y", value, value)
        assert solver.solve(x > y)[x + y] == 9 + value
    with pytest.raises(IndexError):
        solver.pop()


def test_a_solver_goes_on_after_ctrl_c():
    x, solver = icp.real("x", 0, 1), icp.Solver()
    solver.add(2 * x == 1)
    pigeons = hard()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, _thread.interrupt_main).start()
        solver.solve(pigeons)
    assert solver.solve()[x] == 0.5


def test_bounds_hold_and_are_close():
    x = icp.real("x", -1, 2)
    low, high = icp.bound(np.stack([x * x, np.sin(x)]))
    assert (low <= [0, np.sin(-1)]).all() and (high >= [4, 1]).all()
    assert np.allclose([low, high], [[0, np.sin(-1)], [4, 1]], atol=1e-3)
    best = icp.maximize(x * (1 - x), given=x <= 0.25)
    assert best.converged and best.low <= 3 / 16 <= best.high and best[x] == pytest.approx(0.25, abs=1e-3)
    assert icp.minimize(x, given=x > 5).verdict == "unsat"
    with pytest.raises(ValueError, match="no range"):
        icp.bound(x, given=x > 5)


def test_a_certificate_holds_for_its_question_only_and_on_the_command_line(tmp_path, command_line):
    f, proof = icp.Network(Path(ETCS).read_bytes()), tmp_path / "brakes.proof"
    speed, head, rear = icp.real("speed", 25, 83), icp.real("head", 0, 800), icp.real("rear", 0, 800)
    result = icp.prove(f(speed, head, rear).argmax() == 1, proof=proof)
    assert result and [found.verdict for found in icp.check(proof, result.question)] == ["unsat"]
    with pytest.raises(ValueError, match="refused"):
        icp.check(proof, icp.prove(f(speed, head, rear).argmax() == 0).question)
    result.question.save(tmp_path / "brakes.hys")
    assert command_line(tmp_path / "brakes.hys")[0]["verdict"] == "unsat"
    assert icp.check(proof, tmp_path / "brakes.hys")[0].verdict == "unsat"


def test_a_network_takes_numbers_batches_and_no_other_shape(tmp_path):
    f = icp.Network(shutil.copy(ETCS, tmp_path / 'odd"name.onnx'))
    rows = np.array([[30, 100, 700], [30, 100, 40_000]])
    assert f(rows).argmax(axis=1).tolist() == [1, 0] and (f(*rows[0]) == f(rows)[0]).all()
    x = icp.real("x", rows, rows + 1)
    assert icp.prove(f(x)[0, 0] < f(x)[1, 0])
    with pytest.raises(ValueError, match="shape"):
        f(rows.T)
    shutil.copy("benchmarks/etcs/etcs_2x25.onnx", tmp_path / 'odd"name.onnx')
    with pytest.raises(ValueError, match="has changed"):
        icp.prove(f(x) > 0)


def test_a_model_proto_serves_as_a_network():
    model = pytest.importorskip("onnx").load(ETCS)
    assert icp.verify(model, "benchmarks/vnnlib/etcs_severe.vnnlib").verdict == "unsat"


def test_a_module_is_verified_as_it_is_deployed(tmp_path):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layers = torch.nn.Linear(4, 8), torch.nn.Dropout(), torch.nn.BatchNorm1d(8), torch.nn.Tanh()
    module = torch.nn.Sequential(*layers, torch.nn.Linear(8, 3))
    f, x = icp.Network(module), icp.real("x", 0.99, 1.01, shape=4)
    assert module.training
    expected = module.eval()(torch.ones(1, 4)).detach().numpy()[0]
    result = icp.prove(abs(f(x) - expected) <= 0.05, proof=tmp_path / "proof")
    assert icp.check(tmp_path / "proof", result.question)[0].verdict == "unsat"
    with pytest.raises(TypeError, match="shape of one input"):
        icp.Network(torch.nn.Conv2d(1, 1, 2))
    assert icp.Network(torch.nn.Conv2d(1, 1, 2), (1, 3, 3))(np.ones((3, 3))).shape == (4,)


def test_results_are_tables_of_text_in_a_notebook():
    x = icp.real("x", 0, 1)
    page = icp.prove(x < 1)._repr_html_()
    assert "<td>refuted</td>" in page and "<th>x</th><td>1.0</td>" in page
    paths = icp.explore(text="if (a < 1) return 1; return 0;").paths._repr_html_()
    assert "a &lt; 1" in paths and paths.count("<tr>") == 3


def test_long_work_shows_a_bar_and_takes_it_away(capsys, monkeypatch):
    monkeypatch.setattr("icpsolve._display.QUIET_SECONDS", 0)
    icp.solve(hard(), timeout=0.6, progress=True)
    shown = capsys.readouterr().err
    assert " s " in shown and shown.endswith(" \r")
    icp.solve(hard(), timeout=0.3)
    assert capsys.readouterr().err == ""


def test_a_label_output_is_no_rival_of_the_classes():
    f, x = icp.Network("tests/fixtures/classifiers/labelled_14.onnx"), icp.real("x", [-2, 1], [-1, 2])
    assert f(-1.40625, 1.328125) == pytest.approx([0.04323778, 0.6658667, 0.2908956])
    assert icp.prove(f(x).argmax() == 1)
    with pytest.raises(ValueError, match="threshold"):
        f(x)[:1].argmax()
