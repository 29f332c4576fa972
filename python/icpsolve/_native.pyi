from typing import Literal, TypeAlias, TypedDict, final

from ._arguments import Settings, Verdict
from ._robust import Images

__version__: str

# The verdict, and the bytes of the inputs' and the outputs' doubles.
_Verification: TypeAlias = tuple[Verdict, bytes, bytes]

class _Robustness(TypedDict):
    row: int
    label: int
    status: Literal["robust", "broken", "misclassified", "undecided"] | None
    safe_radius: float | None
    broken_radius: float | None
    counterexample: bytes | None
    rival: int | None
    seconds: float

class _Answer(TypedDict):
    verdict: Verdict
    model: list[tuple[str, tuple[bool | None, str | None, tuple[float, float]]]]
    optimum: tuple[float, float] | None
    depth: int | None
    safe: bool

@final
class Network:
    def __new__(cls, model: bytes | str) -> Network: ...
    @property
    def input_shape(self) -> list[int]: ...
    def verify(
        self,
        ends: list[tuple[float, float]],
        regions: list[list[tuple[list[float], float]]],
        settings: Settings,
    ) -> _Verification: ...
    def robust(
        self, images: Images, epsilon: str | None, radius: bool, settings: Settings
    ) -> list[_Robustness]: ...

def verify(path: str, models: list[tuple[str | None, bytes | str]], settings: Settings) -> _Verification: ...
def solve(path: str | None, text: str, max_depth: int | None, settings: Settings) -> _Answer: ...
