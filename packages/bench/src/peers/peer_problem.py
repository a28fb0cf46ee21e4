"""A spec's Python reference, with the arguments of one call."""

import functools
import hashlib
import linecache
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import torch

Tensors = dict[str, torch.Tensor | None]
Results = dict[str, torch.Tensor]


@functools.cache
def load_source(source: str) -> ModuleType:
    """Runs the text as a module whose lines `inspect` can find, as torch.compile and Triton need."""
    module = ModuleType(f"einkorn_reference_{hashlib.sha256(source.encode()).hexdigest()[:12]}")
    file = module.__file__ = f"<{module.__name__}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), module.__dict__)
    if not callable(getattr(module, "reference", None)):
        raise NameError("the spec's `reference` key must define a function named `reference`")
    return module


@dataclass
class Problem:
    source: str
    tensors: Tensors
    params: dict[str, Any]
    outputs: list[str]
    inouts: list[str]
    autograd: dict[str, list[Any]] | None = None
    """For a training step: the `seeds` of the operator's outputs, and the `inputs` whose gradients follow them."""

    @property
    def module(self) -> ModuleType:
        return load_source(self.source)

    @property
    def dtypes(self) -> list[torch.dtype]:
        return [tensor.dtype for tensor in self.tensors.values() if tensor is not None]

    def fresh(self) -> Tensors:
        """The tensors, with copies of those that a call updates."""
        return {name: t.clone() if t is not None and name in self.inouts else t for name, t in self.tensors.items()}

    def widened(self) -> Tensors:
        """Fresh tensors, with 16-bit floats as float32."""
        narrow = (torch.float16, torch.bfloat16)
        return {name: t.float() if t is not None and t.dtype in narrow else t for name, t in self.fresh().items()}

    def results(self, returned: Any, tensors: Tensors) -> Results:
        """What a call returned and what it updated, by name."""
        values = [returned] if isinstance(returned, torch.Tensor) else list(returned or ())
        if self.outputs and (len(values) != len(self.outputs) or not all(map(torch.is_tensor, values))):
            raise TypeError(f"the reference must return one tensor for each of: {', '.join(self.outputs)}")
        updated = {name: tensor for name, tensor in tensors.items() if name in self.inouts and tensor is not None}
        return dict(zip(self.outputs, values, strict=False)) | updated

    def bind(self, function: Callable[..., Any], tensors: Tensors) -> Callable[[], Any]:
        return functools.partial(function, **tensors, **self.params)

    def run(self, tensors: Tensors) -> Results:
        make = self.with_gradients(functools.partial(self.bind, self.module.reference))
        return self.results(make(tensors)(), tensors)

    def with_gradients(self, make: Callable[[Tensors], Any]) -> Callable[[Tensors], Any]:
        """`make` gives the forward call on some tensors. In a training step, autograd then goes back through it."""
        if self.autograd is None:
            return make
        seeds, inputs = self.autograd["seeds"], self.autograd["inputs"]

        def make_step(tensors: dict[str, Any]) -> Any:
            leaves = {name: tensors[name].detach().requires_grad_() for name in inputs}
            with torch.enable_grad():
                forward = make({name: t for name, t in tensors.items() if name not in seeds} | leaves)

            @torch.enable_grad()
            def step() -> list[torch.Tensor]:
                returned = forward()
                outputs = [returned] if isinstance(returned, torch.Tensor) else list(returned)
                pairs = [(t, tensors[seed]) for t, seed in zip(outputs, seeds, strict=True) if seed and t.requires_grad]
                ends, weights = zip(*pairs, strict=True)
                gradients = torch.autograd.grad(ends, [*leaves.values()], weights, materialize_grads=True)
                return [*(t.detach() for t in outputs), *gradients]

            return forward and step

        return make_step
