"""What torch.ts calls. One workload is held at a time, so its tensors cross the pipe once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from einkorn_timing import time_on_device
from einkorn_worker import DTYPES
from peer_agreement import Judge
from peer_problem import Problem, Results, Tensors
from peer_timing import time_on_cpu

PEER_PREFIX = "peer_"
EAGER, COMPILED = "eager", "torch.compile"

Call = Callable[[], Any]


@dataclass
class Contender:
    """`make` does the untimed preparation for a set of tensors, and gives the call to time."""

    make: Callable[[Tensors], Call]
    tensors: Tensors
    call: Call


@dataclass
class Workload:
    problem: Problem
    judge: Judge


held: list[Workload] = []
contenders: dict[str, Contender] = {}


def describe() -> dict[str, str]:
    return {"PyTorch": f"{torch.__version__}, {torch.get_num_threads()} threads"}


def run_reference(**arguments: Any) -> Results:
    problem = Problem(**arguments)
    return problem.run(problem.fresh())


def begin(tolerance: dict[str, float], **arguments: Any) -> list[str]:
    held.clear()
    contenders.clear()
    torch.compiler.reset()
    problem = Problem(**arguments)
    plain = problem.run(problem.fresh())
    try:
        truth = problem.run(problem.widened())
    except (RuntimeError, NotImplementedError):  # the reference calls a kernel that has no float32 form
        truth = plain
    inputs = [tensor.dtype for tensor in problem.tensors.values() if tensor is not None]
    held.append(Workload(problem, Judge(truth, plain, inputs, tolerance)))
    return [EAGER, COMPILED, *(name for name in vars(problem.module) if name.startswith(PEER_PREFIX))]


def current() -> Workload:
    if not held:
        raise RuntimeError("an earlier peer stopped the Python process, so this one was not run")
    return held[0]


def judge(results: Results) -> dict[str, Any]:
    return current().judge(results)


def maker(problem: Problem, name: str) -> Callable[[Tensors], Call]:
    function = problem.module.reference
    if name == COMPILED:
        # On a GPU it may try its own matrix kernels beside cuBLAS. Every contender is then replayed as a graph.
        function = torch.compile(function, dynamic=False, mode="max-autotune-no-cudagraphs" if problem.on_gpu else None)
    if name in (EAGER, COMPILED):
        return lambda tensors: problem.bind(function, tensors)
    return lambda tensors: problem.bind(getattr(problem.module, name), tensors)()


def prepare(name: str) -> dict[str, Any] | None:
    problem = current().problem
    make, tensors = maker(problem, name), problem.fresh()
    call = make(tensors)
    if call is None:
        return None
    returned = call()
    contenders[name] = Contender(make, tensors, call)
    if not getattr(getattr(problem.module, name, None), "comparable", True):
        return {"error": None, "fault": None}
    return judge(problem.results(returned, tensors))


def prepare_probe(kind: str, dtype: str, shape: list[int], device: str) -> None:
    def make(tensors: Tensors) -> Call:
        source = tensors["source"]
        assert source is not None
        sink = torch.zeros_like(source)
        if kind == "copy":
            return lambda: torch.neg(source, out=sink)
        return lambda: torch.mm(source, source, out=sink)

    tensors: Tensors = {"source": torch.randn(shape, dtype=DTYPES[dtype], device=device)}
    contenders[kind] = Contender(make, tensors, make(tensors))


def time_round(name: str, settings: dict[str, float]) -> dict[str, float]:
    if name not in contenders:
        current()
    contender = contenders[name]
    if any(tensor is not None and tensor.is_cuda for tensor in contender.tensors.values()):
        return time_on_device(contender.make, contender.tensors)
    return time_on_cpu(contender.call, settings)
