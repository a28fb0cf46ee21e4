"""One round of timing on a CPU, by the method of `einkorn bench` in Node."""

import math
import statistics
import time
from collections.abc import Callable


def time_on_cpu(call: Callable[[], object], settings: dict[str, float]) -> dict[str, float]:
    start, calls, elapsed = time.perf_counter(), 0, 0.0
    while elapsed < settings["warmSeconds"]:
        call()
        calls += 1
        elapsed = time.perf_counter() - start
    if elapsed / calls >= settings["slowSeconds"]:
        return {"seconds": elapsed / calls, "samples": 1}
    batch = math.ceil(settings["batchSeconds"] * calls / elapsed)
    samples: list[float] = []
    while len(samples) < settings["leastSamples"] or sum(samples) < settings["seconds"]:
        start = time.perf_counter()
        for _ in range(batch):
            call()
        samples.append(time.perf_counter() - start)
    return {"seconds": statistics.median(samples) / batch, "samples": len(samples)}
