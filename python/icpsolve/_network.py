"""Networks, from files or from the objects of their libraries."""

import copy
import importlib
import math
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Array, StrPath, existing, fits
from ._terms import node
from ._terms.array import Operand, Term, each, elements
from ._terms.problem import Problem


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


class Module(Protocol):
    def state_dict(self) -> Any: ...


class Estimator(Protocol):
    def predict(self, X: Any, /) -> Any: ...


class Network:
    """A model that is read once, and called like a function.

    The `model` is an ONNX file's path or bytes, an `onnx.ModelProto`, a `torch.nn.Module` or a fitted
    scikit-learn estimator. A module needs the `shape` of one input, without the batch's axis, unless its
    first layer is linear. Later training does not change the network.
    """

    def __init__(self, model: "Model", shape: int | Sequence[int] | None = None) -> None:
        self._source: bytes | str = onnx(model, shape)
        self._stamp = _stamp(self._source)
        self._native: _native.Network = _native.Network(self._source)
        self._outputs = range(*self._native.shown_outputs)
        self.name: str = Path(self._source).name.split(".")[0] if isinstance(self._source, str) else "network"
        if isinstance(self._source, str):
            self._source = os.path.abspath(self._source)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """With 1 for a batch's axis. Several input tensors count as one flat list."""
        return tuple(self._native.input_shape)

    @overload
    def __call__(self, first: Term, /, *rest: Operand) -> Term: ...
    @overload
    def __call__(self, first: ArrayLike, /, *rest: ArrayLike) -> Array: ...
    @overload
    def __call__(self, first: object, /, *rest: object) -> Any: ...
    def __call__(self, first: object, /, *rest: object) -> Term | Array:
        """The flattened outputs: terms if any input is a term, and otherwise the nearest floats.

        Several arguments are flattened and joined. A batch of inputs gives a row of outputs for each.
        A classifier with a label output gives only its number for each class, as `predict_proba` does.
        """
        parts = [elements(part) for part in (first, *rest)]
        inputs = each(node.number, np.concatenate([part.ravel() for part in parts]) if rest else parts[0])
        is_batch = not fits(inputs.shape, self.input_shape)
        if is_batch and not (inputs.size and fits(inputs.shape[1:], self.input_shape)):
            raise ValueError(
                f"the input has the shape {inputs.shape}, but the network takes {self.input_shape}"
            )
        calls = [node.Call(self, tuple(row)) for row in inputs.reshape(-1, math.prod(self.input_shape))]
        outputs = np.array([[node.Output(call, at) for at in self._outputs] for call in calls], object)
        outputs = outputs if is_batch else outputs[0]
        if any(isinstance(part, Term) for part in (first, *rest)) or any(
            isinstance(element, node.Node) for element in inputs.flat
        ):
            return Term(outputs)
        problem = Problem()
        values = problem.native.evaluate(problem.add(list(outputs.flat)), None)
        return np.array([math.nan if point is None else point for *_, point in values]).reshape(outputs.shape)

    def _file_or_bytes(self) -> bytes | str:
        if _stamp(self._source) != self._stamp:
            raise ValueError(f"{self._source!s} has changed since it was read; make a new Network from it")
        return self._source

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {self.input_shape} -> ({len(self._outputs)},)>"


Model: TypeAlias = Network | StrPath | bytes | ModelProto | Module | Estimator


def _stamp(source: bytes | str) -> tuple[int, int] | None:
    if isinstance(source, bytes):
        return None
    status = os.stat(source)
    return status.st_size, status.st_mtime_ns


def native(network: Model) -> _native.Network:
    return network._native if isinstance(network, Network) else _native.Network(onnx(network))


def models(network: Model | Mapping[str, Model]) -> list[tuple[str | None, bytes | str]]:
    """Each model, with its name in a VNN-LIB 2.0 query if it has one."""
    named = network.items() if isinstance(network, Mapping) else [(None, network)]
    return [(name, onnx(each)) for name, each in named]


def onnx(model: Any, shape: int | Sequence[int] | None = None) -> bytes | str:
    """The path or the bytes of an ONNX model."""
    if _is_instance(model, "torch.nn", "Module"):
        return _from_torch(model, shape)
    if shape is not None:
        raise TypeError("shape: only a PyTorch module needs one")
    if isinstance(model, Network):
        return model._file_or_bytes()
    if isinstance(model, bytes):
        return model
    if isinstance(model, str | os.PathLike):
        return existing(model)
    if _is_instance(model, "onnx", "ModelProto"):
        return bytes(model.SerializeToString())
    if _is_instance(model, "sklearn.base", "BaseEstimator"):
        return _from_sklearn(model)
    raise TypeError(
        "network: expected the path or the bytes of an ONNX model, a ModelProto, a PyTorch module or a "
        f"scikit-learn estimator, not {type(model).__name__}"
    )


def _is_instance(model: object, module: str, name: str) -> bool:
    # Whoever has such an object has imported its library.
    return module in sys.modules and isinstance(model, getattr(sys.modules[module], name))


def _exporter(package: str) -> ModuleType:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"exporting this model needs `pip install {package}`") from error
    except ImportError as error:
        raise ImportError(f"{package} does not fit the installed version of its library: {error}") from error


def _from_sklearn(estimator: Any) -> bytes:
    if not hasattr(estimator, "n_features_in_"):
        raise ValueError(f"network: the {type(estimator).__name__} is not fitted")
    # An example in float32 would round the weights, and the answer would be about another model.
    example = np.zeros((1, estimator.n_features_in_), np.float64)
    return bytes(_exporter("skl2onnx").to_onnx(estimator, example).SerializeToString())


def _from_torch(module: Any, shape: int | Sequence[int] | None) -> bytes:
    torch = sys.modules["torch"]
    _exporter("onnxscript")
    if shape is None:
        first = next(layer for layer in module.modules() if not list(layer.children()))
        if not isinstance(first, torch.nn.Linear):
            raise TypeError("this module needs the shape of one input, as in Network(module, (1, 28, 28))")
        shape = first.in_features
    frozen = copy.deepcopy(module).cpu().eval()
    weight = next(frozen.parameters(), torch.zeros(()))
    example = torch.zeros((1, *np.atleast_1d(shape).tolist()), dtype=weight.dtype)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "module.onnx")
        torch.onnx.export(frozen, (example,), path, dynamo=True, external_data=False, verbose=False)
        return path.read_bytes()
