"""Climbs from the untuned settings until no neighbour is quicker or the time is up, as `einkorn tune` does."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

Settings = dict[str, int]

MOST_STEP = 3
LEAST_GAIN = 1.02
TURNS = 2


class Candidates(Protocol):
    def check(self, settings: Settings) -> None: ...

    def time(self, settings: Settings) -> float: ...


@dataclass
class Found:
    seconds: float
    settings: Settings = field(default_factory=dict)
    gain: float = 1.0
    candidates: int = 0
    rejected: list[tuple[Settings, str]] = field(default_factory=list)

    def challenge(self, settings: Settings, trials: Candidates) -> bool:
        """Takes the settings if they are right, and quicker in each of several turns."""
        self.candidates += 1
        try:
            trials.check(settings)
            seconds = trials.time(settings)
            gains = [self.seconds / seconds]
            while len(gains) <= TURNS and gains[-1] >= LEAST_GAIN:
                self.seconds, seconds = trials.time(self.settings), trials.time(settings)
                gains.append(self.seconds / seconds)
        except Exception as error:  # a kernel's compiler may raise anything
            self.rejected.append((settings, str(error).strip().partition("\n")[0]))
            return False
        if gains[-1] >= LEAST_GAIN:
            self.settings, self.seconds, self.gain = settings, seconds, self.gain * min(gains[1:])
        return gains[-1] >= LEAST_GAIN


def _rings(knobs: Sequence[str]) -> list[list[Settings]]:
    """Moves of one knob, then of two that shape the same kernel, and leaps."""
    pairs = [pair for pair in itertools.combinations(knobs, 2) if len({knob.split(".")[0] for knob in pair}) == 1]
    both = [{first: one, second: other} for first, second in pairs for one in (1, -1) for other in (1, -1)]
    singles, leaps = ([{knob: step} for knob in knobs for step in (size, -size)] for size in (1, 2))
    return [singles, both + leaps]


def search(knobs: Sequence[str], untuned_seconds: float, trials: Candidates, seconds: float) -> Found:
    deadline = time.monotonic() + seconds
    found = Found(untuned_seconds)
    tried: list[Settings] = [{}]

    def improves(move: Settings) -> bool:
        settings = {knob: step for knob in knobs if (step := found.settings.get(knob, 0) + move.get(knob, 0))}
        if settings in tried or max(map(abs, settings.values())) > MOST_STEP or time.monotonic() > deadline:
            return False
        tried.append(settings)
        return found.challenge(settings, trials)

    rings, ring = _rings(knobs), 0
    while ring < len(rings):
        before = found.settings
        for move in rings[ring]:
            while improves(move):
                pass
        ring = ring + 1 if found.settings is before else 0
    return found
