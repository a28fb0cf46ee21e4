"""Lets a package tune itself, and keeps what it finds in the records that `einkorn tune` and `einkorn build` share."""

import datetime
import json
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._folders import cache_folder
from ._search import MOST_STEP, Settings, search

RECORD_FORMAT = 1
STEP_BASE = 2 * MOST_STEP + 1

Run = Callable[[Sequence[Any], Sequence[Any]], Any]
Bucket = tuple[int, ...]


@dataclass
class Variant:
    """The plan for one binding of the type variables."""

    key: str
    knobs: tuple[str, ...]
    codes: dict[Bucket, int] = field(default_factory=dict)

    def code(self, settings: Settings) -> int:
        return sum(settings.get(knob, 0) % STEP_BASE * STEP_BASE**at for at, knob in enumerate(self.knobs))


@dataclass(frozen=True)
class Tuned:
    """What `tune` found for one operator on one bucket of sizes."""

    operator: str
    shapes: tuple[tuple[int, ...], ...]
    settings: Settings
    untuned_seconds: float
    seconds: float
    candidates: int
    rejected: list[tuple[Settings, str]]
    record: Path


def records_folder() -> Path:
    return Path(os.environ.get("EINKORN_RECORDS") or cache_folder() / "tuning").absolute()


def _read(path: Path) -> tuple[Bucket, Settings]:
    try:
        record = json.loads(path.read_text(encoding="utf-8-sig"))
        if record["format"] != RECORD_FORMAT:
            raise ValueError(f"it has the format {record['format']}, and this package reads {RECORD_FORMAT}")
        if not all(type(step) is int and abs(step) <= MOST_STEP for step in record["settings"].values()):
            raise ValueError(f"its settings are not whole numbers from -{MOST_STEP} to {MOST_STEP}")
        return tuple(map(int, record["bucket"])), record["settings"]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"Cannot use the tuning record {path}: {error}. Delete it, or tune again.") from None


def _write(key: str, bucket: Bucket, settings: Settings, about: dict[str, Any]) -> Path:
    path = records_folder() / f"{'-'.join(map(str, (key, *bucket)))}.json"
    record = {"format": RECORD_FORMAT, "key": key, "bucket": bucket, "settings": settings, "about": about}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        return draft.replace(path)


@dataclass(eq=False)
class Tunable:
    """An operator whose kernels take one more param, a code that sets their knobs."""

    name: str
    kernels: Run
    device: str
    """Where its kernels run at their real speed."""
    variants: dict[tuple[str, ...], Variant]
    typed_by: tuple[int, ...]
    """For each type variable, an argument that has it."""
    sizes: tuple[tuple[int, int, bool], ...]
    """For each size: its argument, its axis from the end, and whether it takes in all the axes before that."""
    flags: tuple[tuple[int, bool | None], ...]
    """Each bool param, with its default."""
    inouts: tuple[int, ...]

    def __post_init__(self) -> None:
        for variant in self.variants.values():
            for path in sorted(records_folder().glob(f"{variant.key}*.json")):
                bucket, settings = _read(path)
                variant.codes[bucket] = variant.code(settings)
        self._has_records = any(variant.codes for variant in self.variants.values())

    def place(self, tensors: Sequence[Any], params: Sequence[Any]) -> tuple[Variant, Bucket] | None:
        """None for arguments that the kernels will refuse."""
        try:
            variant = self.variants[tuple(str(tensors[at].dtype).removeprefix("torch.") for at in self.typed_by)]
            extents = [
                math.prod(tensors[at].shape[: axis + 1 or None]) if starred else tensors[at].shape[axis]
                for at, axis, starred in self.sizes
            ]
            flags = [int(bool(default if params[at] is None else params[at])) for at, default in self.flags]
        except (AttributeError, LookupError, ValueError, RuntimeError):
            return None
        return variant, (*(1 << max(extent - 1, 0).bit_length() for extent in extents), *flags)

    def run(self, tensors: Sequence[Any], params: Sequence[Any]) -> Any:
        if _watches:
            _watches[-1].note(self, tensors, params)
        place = self.place(tensors, params) if self._has_records else None
        return self.kernels(tensors, (*params, place and place[0].codes.get(place[1])))

    def tune(
        self, tensors: Sequence[Any], params: Sequence[Any], place: tuple[Variant, Bucket], seconds: float
    ) -> Tuned:
        from ._trials import Trials

        variant, bucket = place
        trials = Trials(
            lambda given, steps: self.kernels(tuple(given), (*params, variant.code(steps))), tensors, self.inouts
        )
        if trials.device != self.device:
            raise RuntimeError(f"{self.name} runs in an emulator here, so it cannot be timed. Tune on the hardware.")
        untuned = trials.time({})
        found = search(variant.knobs, untuned, trials, seconds)
        shapes = tuple(tuple(tensor.shape) for tensor in tensors if tensor is not None)
        date = datetime.datetime.now(datetime.timezone.utc).isoformat()
        times = {"untunedSeconds": untuned, "seconds": untuned / found.gain}
        path = _write(
            variant.key, bucket, found.settings, {"operator": self.name, "workload": str(shapes), "date": date, **times}
        )
        variant.codes[bucket], self._has_records = variant.code(found.settings), True
        return Tuned(
            self.name, shapes, found.settings, untuned, times["seconds"], found.candidates, found.rejected, path
        )


class _Watch:
    """The first call that each operator gets in each bucket, on copies of its tensors."""

    def __init__(self) -> None:
        self.calls: dict[object, tuple[Tunable, list[Any], Sequence[Any], tuple[Variant, Bucket]]] = {}

    def note(self, operator: Tunable, tensors: Sequence[Any], params: Sequence[Any]) -> None:
        from ._trials import copy_of

        place = operator.place(tensors, params)
        if place and (place[0].key, place[1]) not in self.calls:
            self.calls[place[0].key, place[1]] = operator, [copy_of(tensor) for tensor in tensors], params, place


_watches: list[_Watch] = []


def tune(function: Callable[..., Any], /, *arguments: Any, seconds: float = 30, **keywords: Any) -> list[Tuned]:
    """Calls the function once, then tunes each of this package's operators for the sizes that it was given there.

    `function` may be one of the operators, or a whole model. `seconds` is the time for each operator, shared among its
    sizes. Later calls use what was found, in this process and in others.
    """
    if not seconds > 0:
        raise ValueError(f"seconds must be more than 0, not {seconds!r}.")
    records_folder().mkdir(parents=True, exist_ok=True)
    watch = _Watch()
    _watches.append(watch)
    try:
        function(*arguments, **keywords)
    finally:
        _watches.remove(watch)
    calls = list(watch.calls.values())
    if not calls:
        raise ValueError("The function called no operator of this package that can be tuned. Try it under no_grad().")
    operators = [operator for operator, *_ in calls]
    return [op.tune(tensors, params, place, seconds / operators.count(op)) for op, tensors, params, place in calls]
