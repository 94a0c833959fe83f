"""The one training loop. Every long computation is a stage of it, and so shows progress and can be resumed."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from zoo.engines.base import Engine
from zoo.training.checkpoints import Checkpoint
from zoo.training.progress import Reporter

State = TypeVar("State")


@dataclass(frozen=True)
class Phase:
    """A part of training. `stream` names its random numbers, and `label` is the text on the progress bar."""

    stream: str
    label: str


@dataclass
class Trainer:
    """What a recipe trains with.

    A resumed run starts from the top again. It asks for the same stages in the same order, and each picks up at its
    saved state. So nothing may depend on the clock, and random numbers come from `random` alone.
    """

    engine: Engine
    seed: int = 0
    reporter: Reporter = field(default_factory=Reporter)
    checkpoint: Checkpoint | None = None
    engine_for: Callable[[float], Engine] | None = None
    """The engine for a fit of so many multiplications, if that is still open."""
    notices: list[str] = field(default_factory=list)
    postponing: bool = False
    ready: dict[str, Any] = field(default_factory=dict)
    """These two are for `zoo.training.bagging.adam.together`."""
    _stages: int = 0

    def random(self, stream: str, *counters: int) -> np.random.Generator:
        """A generator that depends on the seed and the arguments, and on nothing that was drawn before."""
        return np.random.default_rng([self.seed, zlib.crc32(stream.encode()), *counters])

    def expect(self, multiplications: float) -> None:
        """Say how large the fit is, before its first stage. Later fits, as for validation, keep the engine."""
        if self.engine_for:
            self.engine, self.engine_for = self.engine_for(multiplications), None

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            self.reporter.notice(text)

    def run(self, label: str, state: State, advance: Callable[[State], State], done: Callable[[State], float]) -> State:
        """Replace the state by `advance(state)`, which must leave its argument as it is, until `done` reaches 1."""
        return self.run_all(label, [state], lambda due: [advance(due[0])], lambda _, state: done(state))[0]

    def run_all(
        self,
        label: str,
        states: list[State],
        advance: Callable[[dict[int, State]], list[State]],
        done: Callable[[int, State], float],
    ) -> list[State]:
        """Several stages side by side. `advance` is given those that are not done, by their place in the list."""
        first, self._stages = self._stages + 1, self._stages + len(states)
        states = [self.checkpoint.restore(first + i, s) if self.checkpoint else s for i, s in enumerate(states)]
        while (fraction := min(fractions := [done(*each) for each in enumerate(states)])) < 1:
            self.reporter.progress(label, fraction)
            due = {i: state for i, state in enumerate(states) if fractions[i] < 1}
            for i, state in zip(due, advance(due), strict=True):
                states[i] = state
                if self.checkpoint:
                    self.checkpoint.note(first + i, state)
        self.reporter.progress(label, 1.0)
        return states
