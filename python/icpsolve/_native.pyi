from typing import Any, Literal, TypeAlias, TypedDict, final

from ._arguments import Settings, Verdict
from ._robust import Images

__version__: str

_Models: TypeAlias = list[tuple[str | None, bytes | str]]
_Ends: TypeAlias = list[tuple[float, float]]
_Polytopes: TypeAlias = list[list[tuple[list[float], float]]]
# The fields of `Confirmation`.
_Confirmation: TypeAlias = dict[str, Any]

class _Notes(TypedDict):
    statistics: dict[str, float]
    warnings: list[str]
    proof_error: str | None

class _Verification(TypedDict):
    verdict: Verdict
    vacuous: bool
    inputs: bytes
    outputs: bytes
    bounds: list[tuple[str, tuple[float, float]]]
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
    notes: _Notes

class _Answer(TypedDict):
    verdict: Verdict
    model: list[tuple[str, tuple[bool | None, str | None, tuple[float, float]]]]
    optimum: tuple[float, float] | None
    depth: int | None
    safe: bool
    notes: _Notes

@final
class Network:
    def __new__(cls, model: bytes | str) -> Network: ...
    @property
    def input_shape(self) -> list[int]: ...
    def verify(self, ends: _Ends, polytopes: _Polytopes, settings: Settings) -> _Verification: ...
    def robust(
        self, images: Images, epsilon: str | None, radius: bool, settings: Settings
    ) -> list[_Robustness]: ...
    def check_box(
        self, proof: str, ends: _Ends, polytopes: _Polytopes, settings: Settings
    ) -> _Confirmation: ...
    def check_images(
        self, folder: str, images: Images, epsilon: str | None, settings: Settings
    ) -> list[_Confirmation]: ...

def verify(path: str, models: _Models, settings: Settings) -> _Verification: ...
def solve(path: str | None, text: str, max_depth: int | None, settings: Settings) -> _Answer: ...
def check_property(proof: str, path: str, models: _Models, settings: Settings) -> _Confirmation: ...
def check_formula(
    proof: str, path: str | None, text: str, max_depth: int | None, settings: Settings
) -> list[_Confirmation]: ...
