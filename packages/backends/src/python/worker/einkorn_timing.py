"""Times calls on a GPU, with the host's share left out and the inputs out of the cache."""

import statistics
import warnings
from collections.abc import Callable

import torch

Tensors = dict[str, torch.Tensor | None]
Call = Callable[[], object]

CACHE_MULTIPLE = 4
MOST_COPIES = 16
SAMPLES = 9
SAMPLE_SECONDS = 0.005
SLOW_SAMPLES = 3
"""For a round that takes several times as long as a sample should."""


def rotated(tensors: Tensors) -> list[Tensors]:
    """Copies of the tensors that together fill the L2 cache several times, up to a limit on their number."""
    total = sum(tensor.nbytes for tensor in tensors.values() if tensor is not None)
    cache = torch.cuda.get_device_properties(torch.cuda.current_device()).L2_cache_size
    count = min(MOST_COPIES, 1 + CACHE_MULTIPLE * cache // max(total, 1))
    return [{name: t if t is None else t.clone() for name, t in tensors.items()} for _ in range(count)]


def elapsed(work: Call, repeats: int) -> float:
    before, after = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    before.record()
    for _ in range(repeats):
        work()
    after.record()
    after.synchronize()
    return float(before.elapsed_time(after)) / 1000 / repeats


def reads_on_host(work: Call) -> bool:
    """Whether the work waits for the device, which a CUDA graph cannot hold."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it says that it is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        work()
    except RuntimeError:
        return True
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return False


def time_on_device(prepare: Callable[[Tensors], Call], tensors: Tensors) -> dict[str, float]:
    """The median `seconds` of one call, and the number of `samples`.

    `prepare` is given each copy of the tensors, untimed, and returns the call on that copy. The calls are replayed
    as one CUDA graph. Calls that wait for the device run one by one instead, so the host's share counts.
    """
    calls = [prepare(copy) for copy in rotated(tensors)]

    def one_round() -> None:
        for call in calls:
            call()

    elapsed(one_round, 1)
    work: Call = one_round
    if not reads_on_host(one_round):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            one_round()
        work = graph.replay
    estimate = max(elapsed(work, 2), 1e-6)
    repeats = max(1, round(SAMPLE_SECONDS / estimate))
    samples = SLOW_SAMPLES if estimate > 3 * SAMPLE_SECONDS else SAMPLES
    seconds = statistics.median(elapsed(work, repeats) for _ in range(samples))
    return {"seconds": seconds / len(calls), "samples": samples}
