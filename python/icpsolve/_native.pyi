from typing import Any, Literal, TypeAlias, TypedDict, final

from ._arguments import Arithmetic, Settings, StrPath, Verdict
from ._bench import Plan
from ._images import Images

__version__: str

_Models: TypeAlias = list[tuple[str | None, bytes | str]]
_Ends: TypeAlias = list[tuple[float, float]]
_Polytopes: TypeAlias = list[list[tuple[list[float], float]]]
# The truth value, the exact number, the bounds and the nearest float.
_Value: TypeAlias = tuple[bool | None, str | None, tuple[float, float], float | None]
_Named: TypeAlias = list[tuple[str, _Value]]
_Progress: TypeAlias = tuple[float, tuple[float, float], _Named] | None
# The fields of `Confirmation`.
_Confirmation: TypeAlias = dict[str, Any]

class _Notes(TypedDict):
    statistics: dict[str, float]
    warnings: list[str]
    proof_error: str | None

class _Verification(TypedDict):
    verdict: Verdict
    vacuous: bool
    arithmetic: Arithmetic
    runtime_dependent: bool
    inputs: bytes
    outputs: bytes
    bounds: list[tuple[str, tuple[float, float]]]
    progress: _Progress
    notes: _Notes

class _Robustness(TypedDict):
    row: int
    label: int
    status: Literal["robust", "broken", "misclassified", "undecided"] | None
    safe_radius: float | None
    broken_radius: float | None
    counterexample: bytes | None
    rival: int | None
    seconds: float
    scale: float
    label_column: str | int | None
    point_to_try: bytes | None
    label_name: str | None
    rival_name: str | None
    changes: list[tuple[str, float, float]]
    notes: _Notes

class _Answer(TypedDict):
    verdict: Verdict
    runtime_dependent: bool
    model: Model
    converged: bool
    optimum: tuple[float, float] | None
    depth: int | None
    safe: bool
    induction_failure: list[tuple[str, _Value]]
    progress: _Progress
    notes: _Notes

class _Attack(TypedDict):
    row: int
    status: Literal["attacked", "chosen pixels safe", "none found", "out of time", "class unclear"]
    label: int | None
    rival: int | None
    changes: list[tuple[int, _Value]] | None
    safe_pixels: list[int] | None
    notes: _Notes

class _Reachability(TypedDict):
    verdict: Verdict
    vacuous: bool
    ranges: list[tuple[str, tuple[float, float]]]
    stars: int
    is_exact: bool
    model: _Named
    notes: _Notes

class _Exploration(TypedDict):
    paths: list[tuple[Verdict, str, _Named, _Value | None, _Value | None]]
    is_complete: bool
    mean: _Value | None
    notes: _Notes

@final
class Model:
    def values(self) -> _Named: ...

@final
class Problem:
    def configure(self, settings: Settings) -> None: ...
    def declare(self, name: str, sort: str) -> int: ...
    def constant(self, value: float) -> int: ...
    def parse(self, text: str) -> int: ...
    def apply(self, function: str, operands: list[int]) -> int: ...
    def apply_network(self, network: Network, inputs: list[int]) -> list[int]: ...
    def require(self, conditions: list[int]) -> None: ...
    def solve(self, assumptions: list[int], settings: Settings) -> _Answer: ...
    def evaluate(self, terms: list[int], model: Model | None) -> list[_Value]: ...

@final
class Network:
    def __new__(cls, model: bytes | str) -> Network: ...
    @property
    def input_shape(self) -> list[int]: ...
    @property
    def shown_outputs(self) -> tuple[int, int]: ...
    def attack(
        self,
        images: Images,
        method: tuple[list[int], str | None, str, str, str, Images | None],
        out: StrPath | None,
        settings: Settings,
    ) -> list[_Attack]: ...
    def verify(self, ends: _Ends, polytopes: _Polytopes, settings: Settings) -> _Verification: ...
    def robust(
        self, images: Images, question: tuple[str | None, bool, str], out: StrPath | None, settings: Settings
    ) -> list[_Robustness]: ...
    def check_box(
        self, proof: str, ends: _Ends, polytopes: _Polytopes, settings: Settings
    ) -> _Confirmation: ...
    def check_images(
        self, folder: str, images: Images, epsilon: str | None, norm: str, settings: Settings
    ) -> list[_Confirmation]: ...

@final
class Dossier:
    def __new__(cls, folder: str) -> Dossier: ...
    def next_inputs(self, settings: Settings) -> StrPath: ...
    def add_property(self, proof: str, path: str, models: _Models, settings: Settings) -> None: ...
    def add_formula(self, proof: str, path: str, max_depth: int | None, settings: Settings) -> None: ...
    def add_images(
        self, folder: str, network: Network, images: Images, ball: tuple[str | None, str], settings: Settings
    ) -> None: ...
    def save(self, program: str) -> tuple[StrPath, list[str]]: ...

def verify(path: str, models: _Models, settings: Settings) -> _Verification: ...
def solve(
    path: str | None,
    text: str,
    depths: tuple[int, int | None],
    picture: tuple[StrPath | None, tuple[str, str] | None],
    settings: Settings,
) -> _Answer: ...
def check_property(proof: str, path: str, models: _Models, settings: Settings) -> _Confirmation: ...
def check_formula(
    proof: str, path: str | None, text: str, depths: tuple[int, int | None], settings: Settings
) -> list[_Confirmation]: ...
def optimise(
    path: str, term: str, is_maximum: bool, tolerance: tuple[float, float], settings: Settings
) -> _Answer: ...
def run_script(path: str | None, text: str, settings: Settings) -> tuple[list[str], list[_Answer]]: ...
def reach(
    path: str,
    models: _Models,
    method: tuple[str, int | None, int | None, list[str] | None],
    plot: StrPath | None,
    stars: StrPath | None,
    settings: Settings,
) -> _Reachability: ...
def explore(
    path: str | None,
    text: str,
    integers: bool,
    random: list[tuple[str, str]],
    fixed: list[tuple[str, str]],
    settings: Settings,
) -> _Exploration: ...
def export(path: str, models: _Models, out: StrPath, encoding: str) -> None: ...
def bench(
    suite: str, out: StrPath, plan: Plan, settings: Settings
) -> tuple[list[tuple[int, str, str, float]], int, list[str]]: ...
