"""Records a call for autograd: the forward operator saves, and the backward one gives the gradients that are wanted."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _library
from ._dispatch import Gradient, Operator, find, is_plain, updated

Tensors = Sequence[torch.Tensor | None]


class GradientError(RuntimeError):
    """A gradient was asked for that the operator does not have."""


def _is_tracked(tensor: torch.Tensor | None) -> bool:
    if not isinstance(tensor, torch.Tensor):
        return False
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None


def needs_graph(operator: Operator, tensors: Tensors) -> bool:
    return operator.gradient is not None and any(map(_is_tracked, tensors))


def launch(operator: Operator, tensors: Tensors, params: Sequence[Any]) -> Any:
    """Runs the kernels."""
    inouts = [tensor for tensor, declared in zip(tensors, operator.arguments, strict=True) if declared.inout]
    result = operator.run(tuple(tensors), tuple(params))
    return updated(result, *inouts) if inouts else result


def _run(operator: Operator, tensors: Tensors, params: Sequence[Any]) -> Any:
    if is_plain(*tensors) and not any(getattr(tensor, "is_meta", False) for tensor in tensors):
        return launch(operator, tensors, params)
    return _library.invoke(operator, tensors, params)


def call(operator: Operator, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
    # A NumPy array may stand beside tensors, and PyTorch can neither save nor dispatch one.
    tensors = [
        torch.from_numpy(tensor if declared.inout else tensor.copy())
        if hasattr(tensor, "__array_interface__")
        else tensor
        for tensor, declared in zip(tensors, operator.arguments, strict=True)
    ]
    if needs_graph(operator, tensors) and not torch._C._is_tracing():
        return record(operator, tensors, params)
    return _run(operator, tensors, params)


class _Call:
    """One recorded call. `gradient` becomes a refusal if the operator that saves cannot run."""

    def __init__(self, operator: Operator, params: Sequence[Any]) -> None:
        self.operator, self.params, self.gradient = operator, params, operator.gradient


def _forward(call: _Call, *tensors: torch.Tensor | None) -> tuple[torch.Tensor, ...]:
    operator, gradient = call.operator, call.gradient
    if isinstance(gradient, Gradient) and gradient.forward:
        try:
            return _run(find(gradient.forward), tensors, call.params)
        except (ValueError, OSError) as error:  # nothing has changed, and wrong arguments are refused again below
            call.gradient = f"{operator.name} has no gradient for this call. {error}"
    return _library.as_tuple(_run(operator, tensors, call.params))


def _save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    call, values = inputs[0], [*inputs[1:], *output]
    ctx.call = call
    ctx.set_materialize_grads(False)
    if isinstance(call.gradient, Gradient):
        kept = [(kind, values[at]) for kind, at in call.gradient.inputs if kind != "gradient"]
        ctx.save_for_backward(
            *(value if kind == "value" or value is None else value.new_empty((*value.shape, 0)) for kind, value in kept)
        )


def _backward(ctx: Any, *seeds: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
    gradient, count = ctx.call.gradient, len(ctx.call.operator.arguments)
    results: list[torch.Tensor | None] = [None] * (1 + count)
    if all(seed is None for seed in seeds):
        return tuple(results)
    if not isinstance(gradient, Gradient):
        raise GradientError(gradient)
    saved = iter(ctx.saved_tensors)
    tensors = [seeds[at - count] if kind == "gradient" else next(saved) for kind, at in gradient.inputs]
    backward = find(gradient.backward)
    wanted = {at: output for at, output in gradient.differentiated if ctx.needs_input_grad[1 + at]}
    params = (*ctx.call.params, *(output in wanted.values() for output in range(len(backward.outputs))))
    gradients = _library.as_tuple((record if needs_graph(backward, tensors) else _run)(backward, tensors, params))
    for at, output in wanted.items():
        results[1 + at] = gradients[output]
    return tuple(results)


def _no_tangent(ctx: Any, *tangents: Any) -> None:
    raise GradientError(f"{ctx.call.operator.name} has no forward-mode derivative.")


class EinkornTransformed(torch.autograd.Function):
    """The form that torch.func needs. It costs more to call."""

    generate_vmap_rule = True
    forward = staticmethod(_forward)
    setup_context = staticmethod(_save)
    backward = staticmethod(_backward)
    jvp = staticmethod(_no_tangent)


class Einkorn(torch.autograd.Function):
    backward = staticmethod(_backward)
    jvp = staticmethod(_no_tangent)

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[torch.Tensor, ...]:
        outputs = _forward(*inputs)
        _save(ctx, inputs, outputs)
        return outputs


def record(operator: Operator, tensors: Tensors, params: Sequence[Any]) -> Any:
    for tensor, declared in zip(tensors, operator.arguments, strict=True):
        if declared.inout and (isinstance(operator.gradient, str) or _is_tracked(tensor)):
            cause = operator.gradient
            if not isinstance(cause, str):
                cause = f"{operator.name} updates {declared.name} in place, so that cannot have a gradient."
            raise GradientError(f"{cause} Call it under torch.no_grad(), or detach its arguments.")
    function = EinkornTransformed if torch._C._are_functorch_transforms_active() else Einkorn
    outputs = function.apply(_Call(operator, params), *tensors)[: len(operator.outputs)]
    return outputs[0] if len(outputs) == 1 else outputs
