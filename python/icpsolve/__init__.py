"""An SMT solver for nonlinear arithmetic and sigmoid neural networks.

Each function releases the interpreter's lock while it works, and stops on Ctrl-C.
"""

from ._check import Confirmation, check
from ._native import __version__
from ._robust import Robustness, robust
from ._solve import Answer, solve
from ._verify import Polytope, Property, Verification, verify

__all__ = [
    "Answer",
    "Confirmation",
    "Polytope",
    "Property",
    "Robustness",
    "Verification",
    "__version__",
    "check",
    "robust",
    "solve",
    "verify",
]
