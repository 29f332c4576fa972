#!/usr/bin/env python3
"""Drive icpsolve from pySMT as a generic SMT-LIB solver: one problem with a model, and one without."""

# mypy: disable-error-code="import-untyped, import-not-found"

import argparse
import sys
from pathlib import Path

from pysmt.logics import QF_NRA
from pysmt.shortcuts import GT, LT, And, Equals, Plus, Real, Solver, Symbol, Times, get_env
from pysmt.typing import REAL


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("target/release/icpsolve"))
    binary = parser.parse_args().binary
    if not binary.is_file():
        parser.error(f"{binary} does not exist; run `cargo build --release` or give --binary")
    get_env().factory.add_generic_solver("icpsolve", [str(binary), "-"], [QF_NRA])

    x, y = Symbol("x", REAL), Symbol("y", REAL)
    in_disc = LT(Plus(Times(x, x), Times(y, y)), Real(1))
    on_line = And(Equals(Plus(Times(Real(3), x), y), Real(-1)), GT(y, Real(0.5)))
    with Solver(name="icpsolve", logic=QF_NRA) as solver:
        solver.add_assertion(in_disc)
        solver.push()
        solver.add_assertion(GT(Times(x, y), Real(1)))
        refuted = not solver.solve()
        print("in the unit disc with x * y > 1:", "unsat" if refuted else "sat")
        solver.pop()

        solver.add_assertion(on_line)
        if not solver.solve():
            print("in the unit disc and on the line: unsat")
            return 1
        model = solver.get_model()
        holds = model.get_py_value(And(in_disc, on_line))
        print(f"in the unit disc and on the line: x = {model[x]}, y = {model[y]}; pySMT finds this {holds}")
    return int(not (refuted and holds))


if __name__ == "__main__":
    sys.exit(main())
