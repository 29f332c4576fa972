"""Questions that are built from terms: `prove`, `solve`, `bound` and `Solver`."""

import contextlib
import dataclasses
import logging
import math
import os
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np

from . import _native
from ._arguments import Array, Options, Settings, Verdict
from ._display import Displayed
from ._notes import Notes
from ._progress import Progress, progress
from ._question import Question, conditions
from ._terms import node
from ._terms.array import Operand, Term, elements
from ._terms.node import Element, Variable
from ._terms.problem import Problem
from ._values import Value, value

Conditions: TypeAlias = "Term | bool | np.bool_ | Sequence[Conditions]"

# After a proof, the search for values that meet the premises may take as long again, or else this long.
VACUITY_SECONDS = 1.0


class Point(Displayed):
    """Values for the variables of a question. `point[term]` evaluates any term there."""

    def __init__(self, model: _native.Model, variables: Sequence[Variable]) -> None:
        self._model, self._variables = model, {variable.name: variable for variable in variables}

    def __getitem__(self, term: Operand) -> Any:
        """The nearest float or the bool, or an array of them. NaN marks a loosely enclosed number."""
        array, values = elements(term), self._evaluate(term)
        if array.size and all(map(node.is_boolean, array.flat)):
            if any(truth is None for truth, *_ in values):
                raise ValueError("the solution is only enclosed, and too loosely to decide this condition")
            found = np.array([truth for truth, *_ in values], bool)
        else:
            found = np.array([math.nan if point is None else point for *_, point in values], float)
        return found.reshape(array.shape) if array.ndim else found.item()

    def exact(self, term: Operand) -> Value:
        """One term's `bool`, `int` or `Fraction`, or else two floats that enclose its value."""
        if elements(term).size != 1:
            raise ValueError(f"expected one term, not an array of the shape {elements(term).shape}")
        return value(self._evaluate(term)[0])

    def _evaluate(self, term: Operand) -> list["_native._Value"]:
        problem = Problem(self._variables)
        problem.variables.update(self._variables)
        return problem.native.evaluate(problem.add(list(elements(term).flat)), self._model)

    def _fields(self) -> dict[str, Any]:
        return {
            name: own[3] if own[0] is None else own[0]
            for name, own in self._model.values()
            if name in self._variables
        }

    def __repr__(self) -> str:
        pairs = [f"{name}={own}" for name, own in self._fields().items()]
        return f"Point({', '.join(pairs[:12] + ['...'] * (len(pairs) > 12))})"


@dataclass(frozen=True, eq=False)
class Solution(Notes):
    """It is true if there is a solution. `solution[term]` is a term's value there."""

    verdict: Verdict
    point: Point | None
    """For `sat`, checked values that meet the conditions."""
    seconds: float
    question: Question = field(repr=False)
    """What `check` takes, with the certificate."""
    progress: Progress | None = None
    """Without a verdict, how far the search came."""
    point_to_try: Point | None = None
    """In floating point, values at which the answer depends on how a runtime rounds."""

    def __bool__(self) -> bool:
        return self.verdict == "sat"

    def __getitem__(self, term: Operand) -> Any:
        return _at(self.point, term, self.verdict)


@dataclass(frozen=True, eq=False)
class Proof(Notes):
    """It is true if the claim is proved. `proof[term]` is a term's value at the counterexample."""

    status: Literal["proved", "refuted", "vacuous", "unknown", "timeout"]
    """`vacuous` says that no values meet the premises, so that any claim would follow."""
    counterexample: Point | None
    seconds: float
    question: Question = field(repr=False)
    """The premises and the negated claim: what `check` takes, with the certificate."""
    progress: Progress | None = None
    """Without a verdict, how far the search came."""
    point_to_try: Point | None = None
    """In floating point, values at which the answer depends on how a runtime rounds."""

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __getitem__(self, term: Operand) -> Any:
        return _at(self.counterexample, term, self.status)


@dataclass(frozen=True, eq=False)
class Optimum(Notes):
    verdict: Verdict
    """`sat` if some values meet the conditions."""
    low: float
    """The optimum is proved to lie from `low` to `high`, even after a timeout."""
    high: float
    converged: bool
    """Whether those are within the tolerance of each other."""
    point: Point | None
    """The best values that were found."""
    seconds: float

    def __getitem__(self, term: Operand) -> Any:
        return _at(self.point, term, self.verdict)


@dataclass(frozen=True, eq=False)
class Range(Notes):
    """It unpacks as `low, high`. Each is a float, or an array of the term's shape."""

    low: Any
    """No value of the term is less."""
    high: Any
    """No value of the term is greater."""
    converged: bool
    """Whether the term comes within the tolerance of each bound."""
    seconds: float

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))


def _at(point: Point | None, term: Operand, outcome: str) -> Any:
    if point is None:
        raise ValueError(f"there are no values, since the answer is {outcome!r}")
    return point[term]


def _point(found: "_native._Answer", roots: Sequence[Element]) -> Point:
    return Point(found["model"], [each for each in node.postorder(roots) if isinstance(each, Variable)])


def _solution(found: "_native._Answer", question: Question, start: float) -> Solution:
    point = _point(found, question._conditions)
    return Solution(
        found["verdict"],
        point if found["verdict"] == "sat" else None,
        time.perf_counter() - start,
        question,
        progress(found["progress"]),
        point if found["runtime_dependent"] else None,
        **found["notes"],
    )


def satisfy(question: Question, settings: Settings) -> Solution:
    start = time.perf_counter()

    def solve_file(path: str) -> Solution:
        return _solution(_native.solve(path, "", (0, None), (None, None), settings), question, start)

    if settings.remainder is not None and not Path(settings.remainder, "suite.csv").exists():
        # The parts refer to the question, so it has to outlive this call. The library refuses an older suite.
        os.makedirs(settings.remainder, exist_ok=True)
        question.save(kept := os.path.join(settings.remainder, "question.hys"))
        return solve_file(kept)
    with question._as_file() as (path, _):
        return solve_file(path)


def prove(claim: Conditions, given: Conditions = (), **options: Unpack[Options]) -> Proof:
    """Prove that the claim holds for all values of the variables that lie in their ranges and meet `given`,
    or find a counterexample. Of an array or a list of conditions, all must hold."""
    start, settings, premises = time.perf_counter(), Settings(**options), conditions(given)
    found = satisfy(Question([*premises, _violation(claim)]), settings)
    return _judge(found, premises, settings, start)


def _violation(claim: Conditions) -> Element:
    claims = conditions(claim)
    if not claims:
        raise ValueError("the claim is an empty array, so there is nothing to prove")
    return node.negate(node.join("and", claims))


def _judge(found: Solution, premises: list[Element], settings: Settings, start: float) -> Proof:
    status: Any = {"sat": "refuted", "unsat": "proved"}.get(found.verdict, found.verdict)
    notes, remarks = found._notes(), found.question._remarks
    remarks.append("The conditions are the premises, and then the negation of a claim.")
    remarks.append("So the claim holds if there is no solution, and a solution is a counterexample.")
    if status == "proved" and premises:
        limit = max(VACUITY_SECONDS, found.seconds)
        own = Settings(timeout=limit, threads=settings.threads, arithmetic=settings.arithmetic)
        region = satisfy(Question(premises), own).verdict
        if region != "sat":
            warning = "no values were found that meet the premises, so the proof may be vacuous"
            if region == "unsat":
                status, warning = "vacuous", "no values meet the premises, so any claim would follow"
            logging.getLogger("icpsolve").warning(warning)
            notes["warnings"] = [*found.warnings, warning]
            remarks.append(f"Warning: {warning}.")
    found.question._is_vacuous = status == "vacuous"
    seconds = time.perf_counter() - start
    return Proof(status, found.point, seconds, found.question, found.progress, found.point_to_try, **notes)


def minimize(
    term: Operand,
    given: Conditions = (),
    *,
    rtol: float = 1e-4,
    atol: float = 1e-6,
    **options: Unpack[Options],
) -> Optimum:
    """Enclose the least value of a term where `given` holds, to within `atol + rtol * abs(value)`."""
    return _optimise(False, _one(term), Question(conditions(given)), (rtol, atol), Settings(**options))


def maximize(
    term: Operand,
    given: Conditions = (),
    *,
    rtol: float = 1e-4,
    atol: float = 1e-6,
    **options: Unpack[Options],
) -> Optimum:
    """Like `minimize`, for the greatest value."""
    return _optimise(True, _one(term), Question(conditions(given)), (rtol, atol), Settings(**options))


def bound(
    term: Operand,
    given: Conditions = (),
    *,
    rtol: float = 1e-4,
    atol: float = 1e-6,
    **options: Unpack[Options],
) -> Range:
    """Proved bounds on a term, or on each element of an array, where `given` holds.

    The ends share the `timeout`, and hold even if it runs out.
    """
    start, settings, array = time.perf_counter(), Settings(**options), elements(term)
    question, optima = Question(conditions(given)), list[Optimum]()
    goals = [(is_maximum, element) for element in array.flat for is_maximum in (False, True)]
    for done, (is_maximum, element) in enumerate(goals):
        own = settings
        if settings.timeout is not None:
            left = max(0.0, start + settings.timeout - time.perf_counter())
            own = dataclasses.replace(settings, timeout=left / (len(goals) - done))
        optima.append(_optimise(is_maximum, node.number(element), question, (rtol, atol), own))
        if optima[-1].verdict == "unsat":
            raise ValueError("no values meet the conditions, so the term has no range")
    ends: list[Array] = [np.array([o.low for o in optima[::2]]), np.array([o.high for o in optima[1::2]])]
    low, high = (end.reshape(array.shape) if array.ndim else end.item() for end in ends)
    names = {name: None for optimum in optima for name in optimum.statistics}
    return Range(
        low,
        high,
        all(optimum.converged for optimum in optima),
        time.perf_counter() - start,
        statistics={name: sum(optimum.statistics.get(name, 0) for optimum in optima) for name in names},
        warnings=list({warning: None for optimum in optima for warning in optimum.warnings}),
    )


def _one(term: Operand) -> Element:
    array = elements(term)
    if array.size != 1:
        raise ValueError(f"expected one term, not an array of the shape {array.shape}")
    return node.number(array.item())


def _optimise(
    is_maximum: bool, term: Element, question: Question, tolerance: tuple[float, float], settings: Settings
) -> Optimum:
    if settings.proof is not None:
        raise ValueError("an optimum has no certificate; `prove` that the term stays within the bounds")
    if not all(each >= 0 for each in tolerance):
        raise ValueError("rtol and atol must not be negative")
    start = time.perf_counter()
    with question._as_file([term]) as (path, [text]):
        found = _native.optimise(path, text, is_maximum, tolerance, settings)
    # Without solutions, the supremum is minus infinity and the infimum is infinity.
    low, high = found["optimum"] or (-math.inf if is_maximum else math.inf,) * 2
    point = _point(found, [*question._conditions, term]) if found["verdict"] == "sat" else None
    seconds = time.perf_counter() - start
    return Optimum(found["verdict"], low, high, found["converged"], point, seconds, **found["notes"])


class Solver:
    """Conditions that grow and shrink between queries, and what the solver has learned about them.

    The options hold for each query.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._settings = Settings(**options)
        self._scopes: list[list[Element]] = [[]]
        self._problem: Problem | None = None
        self._asserted = 0
        self._lock = threading.Lock()

    def add(self, *facts: Conditions) -> None:
        """Require these until the present scope is popped."""
        self._scopes[-1] += conditions(facts)

    def push(self) -> None:
        self._scopes.append([])

    def pop(self) -> None:
        """Forget what was added since the last `push`."""
        if len(self._scopes) == 1:
            raise IndexError("there is no `push` to undo")
        self._scopes.pop()

    @contextlib.contextmanager
    def scope(self) -> Iterator["Solver"]:
        """`push` and `pop` around a `with` block."""
        self.push()
        try:
            yield self
        finally:
            self.pop()

    def solve(self, *assumptions: Conditions) -> Solution:
        """Decide the conditions, with further ones for this query only."""
        return self._solve(conditions(assumptions))

    def prove(self, claim: Conditions, given: Conditions = ()) -> Proof:
        """Like the function `prove`, with the solver's conditions as further premises."""
        start, own = time.perf_counter(), conditions(given)
        premises = [each for scope in self._scopes for each in scope] + own
        return _judge(self._solve([*own, _violation(claim)]), premises, self._settings, start)

    def _solve(self, assumptions: list[Element]) -> Solution:
        start, (lasting, *pushed) = time.perf_counter(), self._scopes
        assumptions = [each for scope in pushed for each in scope] + assumptions
        question = Question(lasting + assumptions)
        if self._settings.proof is not None or self._settings.remainder is not None:
            # A certificate or a remainder has to stand alone, so this query starts afresh.
            return satisfy(question, self._settings)
        with self._lock:
            # After an error or Ctrl-C, the next query starts afresh too.
            problem, self._problem = self._problem, None
            if problem is None or _reuses_a_name(problem, lasting[self._asserted :] + assumptions):
                problem, self._asserted = Problem(), 0
                problem.native.configure(self._settings)
            problem.native.require(problem.add(lasting[self._asserted :]))
            found = problem.native.solve(problem.add(assumptions), self._settings)
            self._problem, self._asserted = problem, len(lasting)
        return _solution(found, question, start)


def _reuses_a_name(problem: Problem, elements: list[Element]) -> bool:
    """Whether a new variable has the name of an older one, which may be out of scope by now."""
    variables = (each for each in node.postorder(elements, problem._terms) if isinstance(each, Variable))
    return any(variable.name in problem.variables for variable in variables)
