"""What torch.ts calls. A workload is held under a key from its preparation to its timing."""

import contextlib
import gc
import importlib.metadata
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from einkorn_cpu_timing import time_on_cpu
from einkorn_timing import time_on_device
from einkorn_worker import DTYPES, load
from peer_agreement import Judge
from peer_problem import Problem, Results, Tensors

PEER_PREFIX = "peer_"
EAGER, COMPILED = "eager", "compile"
UNCHECKED = {"error": None, "fault": None}

Call = Callable[[], Any]
Maker = Callable[[Tensors], Call]
"""Does the untimed preparation for a set of tensors, and gives the call to time."""


@dataclass
class Workload:
    problem: Problem
    device: str
    judge: Judge | None = None
    makers: dict[str, Maker] = field(default_factory=dict)
    calls: dict[str, Call] = field(default_factory=dict)
    """On a CPU. A GPU times calls on several copies of the tensors."""

    def enter(self, name: str, make: Maker, comparable: bool = True) -> dict[str, Any] | None:
        """Runs a contender once and checks its result, unless it does not apply."""
        tensors = self.problem.fresh()
        call = make(tensors)
        if call is None:
            return None
        returned = call()
        self.makers[name] = make
        if self.device == "cpu":
            self.calls[name] = call
        return self.judge(self.problem.results(returned, tensors)) if self.judge and comparable else UNCHECKED


held: dict[int, Workload] = {}


def workload_at(key: int) -> Workload:
    if key not in held:
        raise RuntimeError("this was not run, since the Python process that held its tensors had stopped")
    return held[key]


def describe() -> dict[str, str]:
    return {"PyTorch": f"{torch.__version__}, {torch.get_num_threads()} threads"}


def device_bytes() -> int:
    return int(torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory)


def run_reference(**arguments: Any) -> Results:
    problem = Problem(**arguments)
    if problem.autograd is None:
        return problem.run(problem.fresh())
    # Gradients cancel, and PyTorch's in 16 bits keep too few digits for a check. Each has the type of its source.
    results = problem.run(problem.widened())
    sources = [*problem.autograd["seeds"], *problem.autograd["inputs"], *problem.inouts]
    pairs = zip(results.items(), map(problem.tensors.get, sources), strict=True)
    return {name: result if like is None else result.to(like.dtype) for (name, result), like in pairs}


def hold(key: int, device: str, **arguments: Any) -> None:
    held[key] = Workload(Problem(**arguments), device)


def is_held(key: int) -> bool:
    return key in held


def set_truth(key: int, tolerance: dict[str, float]) -> list[str]:
    problem = workload_at(key).problem
    plain = problem.run(problem.fresh())
    try:
        truth = problem.run(problem.widened())
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, NotImplementedError):  # the reference calls a kernel that has no float32 form
        truth = plain
    held[key].judge = Judge(truth, plain, problem.dtypes, tolerance)
    torch.cuda.empty_cache()
    return [EAGER, COMPILED, *(name for name in vars(problem.module) if name.startswith(PEER_PREFIX))]


def judge(key: int, results: Results) -> dict[str, Any]:
    check = workload_at(key).judge
    return check(results) if check else UNCHECKED


def configure_compiler() -> None:
    """Each of the workloads that are held gets code for its own sizes, and no pool of compilers stays busy."""
    from torch._dynamo import config as dynamo
    from torch._inductor import config as inductor

    dynamo.automatic_dynamic_shapes = False
    dynamo.recompile_limit = dynamo.accumulated_recompile_limit = 1024
    inductor.compile_threads = 1


class Overtime(BaseException):
    """Not an Exception, which torch.compile would take for a failed candidate and go on."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise Overtime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except Overtime:
        raise TimeoutError(f"its preparation took over {seconds:g} s") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def peer_maker(problem: Problem, name: str, mode: str) -> Maker:
    function = problem.module.reference
    if name != EAGER:
        configure_compiler()
    if name == COMPILED:
        function = torch.compile(function, dynamic=False, mode=mode)
    if name in (EAGER, COMPILED):
        return lambda tensors: problem.bind(function, tensors)
    return lambda tensors: problem.bind(getattr(problem.module, name), tensors)()


def version_of(distribution: str) -> str:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return ""


def prepare_peer(key: int, name: str, mode: str, timeout: float) -> dict[str, Any] | None:
    workload = workload_at(key)
    function = getattr(workload.problem.module, name, None)
    library = getattr(function, "library", None)
    make = workload.problem.with_gradients(peer_maker(workload.problem, name, mode))
    try:
        with time_limit(timeout):
            agreement = workload.enter(name, make, getattr(function, "comparable", True))
    except ModuleNotFoundError:
        if library is None or version_of(library):
            raise
        return {"absent": library}
    finally:
        torch.cuda.empty_cache()
    if agreement is None or library is None:
        return agreement and {"agreement": agreement}
    return {"agreement": agreement, "library": f"{library} {getattr(function, 'version', version_of(library))}".strip()}


def prepare_kernels(key: int, name: str, file: str, given: dict[str, Any], params: dict[str, Any]) -> Any:
    workload = workload_at(key)
    if workload.judge:
        workload.judge.spoil_free_memory()
    return workload.enter(name, load(file).prepare(**given, params=workload.problem.params | params))


def trust_kernels(key: int, tolerance: dict[str, float], file: str, given: dict[str, Any]) -> None:
    problem = workload_at(key).problem
    tensors = problem.fresh()
    truth = problem.results(load(file).prepare(**given, params=problem.params)(tensors)(), tensors)
    held[key].judge = Judge(truth, truth, problem.dtypes, tolerance)


def probe_maker(kind: str) -> Maker:
    def make(tensors: Tensors) -> Call:
        source = tensors["source"]
        assert source is not None
        if source.dtype == torch.int8:
            return lambda: torch._int_mm(source, source.T)
        if source.dtype.itemsize == 1:
            one = torch.ones((), device=source.device)
            return lambda: torch._scaled_mm(source, source.T, one, one, out_dtype=torch.bfloat16)
        sink = torch.zeros_like(source)
        return (lambda: torch.neg(source, out=sink)) if kind == "copy" else lambda: torch.mm(source, source, out=sink)

    return make


def hold_probe(key: int, kind: str, dtype: str, shape: list[int], device: str) -> None:
    source = torch.randn(shape, device=device).to(DTYPES[dtype])
    workload = Workload(Problem("", {"source": source}, {}, [], []), device)
    workload.enter("probe", probe_maker(kind))
    held[key] = workload


def settle(key: int) -> None:
    workload_at(key).judge = None
    gc.collect()
    torch.cuda.empty_cache()


def release(key: int) -> None:
    held.pop(key, None)
    torch.cuda.empty_cache()


def time_round(key: int, name: str, settings: dict[str, float]) -> dict[str, float]:
    workload = workload_at(key)
    if workload.device == "cuda":
        return time_on_device(workload.makers[name], workload.problem.tensors)
    return time_on_cpu(workload.calls[name], settings)
