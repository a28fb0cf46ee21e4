"""Runs an operator's forward and backward kernels as one call, on tensors that stay on the device."""

from collections.abc import Callable
from typing import Any

from einkorn_timing import Tensors
from einkorn_worker import load


def prepare(
    forward: dict[str, Any],
    backward: dict[str, Any],
    outputs: list[str],
    returned: list[str],
    passed: list[dict[str, Any]],
    gradients: list[int],
    params: dict[str, Any],
) -> Callable[[Tensors], Callable[[], Any]]:
    first, second = (load(each["file"]).prepare(**each["given"], params=params) for each in (forward, backward))

    def listed(result: Any) -> tuple[Any, ...]:
        return result if isinstance(result, tuple) else (result,)

    def step(tensors: Tensors) -> list[Any]:
        known: dict[str, Any] = tensors | dict(zip(outputs, listed(first(tensors)()), strict=True))
        given = {each["name"]: known[each["from"]] for each in passed}
        given |= {each["name"]: (t := given[each["name"]]).new_empty((*t.shape, 0)) for each in passed if each["empty"]}
        results = listed(second(given)())
        return [*(known[name] for name in returned), *(results[at] for at in gradients)]

    return lambda tensors: lambda: step(tensors)
