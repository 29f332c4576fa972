"""An SMT solver for nonlinear arithmetic and sigmoid neural networks.

Each function releases the interpreter's lock while it works, and stops on Ctrl-C.
"""

from ._arguments import Options
from ._ask import Optimum, Point, Proof, Range, Solution, Solver, bound, maximize, minimize, prove
from ._attack import Attack, attack
from ._bench import Campaign, Measurement, bench
from ._check import Confirmation, check
from ._dossier import Dossier
from ._explore import Exploration, ProgramPath, explore
from ._export import export
from ._native import __version__
from ._network import Network
from ._progress import Progress
from ._question import Question
from ._reach import Reachability, reach
from ._robust import Robustness, robust
from ._solve import Answer, Transcript, run_script, solve
from ._terms.array import Term, implies, relu, sigmoid
from ._terms.variables import boolean, integer, real
from ._verify import Polytope, Property, Verification, verify

__all__ = [
    "Answer",
    "Attack",
    "Campaign",
    "Confirmation",
    "Dossier",
    "Exploration",
    "Measurement",
    "Network",
    "Optimum",
    "Options",
    "Point",
    "Polytope",
    "ProgramPath",
    "Progress",
    "Proof",
    "Property",
    "Question",
    "Range",
    "Reachability",
    "Robustness",
    "Solution",
    "Solver",
    "Term",
    "Transcript",
    "Verification",
    "__version__",
    "attack",
    "bench",
    "boolean",
    "bound",
    "check",
    "explore",
    "export",
    "implies",
    "integer",
    "maximize",
    "minimize",
    "prove",
    "reach",
    "real",
    "relu",
    "robust",
    "run_script",
    "sigmoid",
    "solve",
    "verify",
]
