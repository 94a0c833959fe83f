"""Members on the devices: they are placed in the slots of a frame once, and stay there from chunk to chunk."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from zoo.engines.base import Chunk, Members, Resident, Rows
from zoo.engines.devices import Backend
from zoo.engines.keras import programs
from zoo.engines.keras.frame import Frame, Slots, Steps
from zoo.networks import updates

SLOTS = {"cpu": 4, "gpu": 16, "tpu": 16}
"""The members that one call trains. An empty slot costs as much as a full one, which only a CPU feels."""
STEPS = 256
"""The most steps in one call."""
_LEAST_TABLE = 1 << 22
"""Tables of fewer numbers are padded to this many, and so share a program."""
_WIDE = 256
"""Members with more inputs have a frame of their own, in which a narrow member's basis would be huge."""


@dataclass(frozen=True)
class PlacedRows:
    """Sets of rows on the devices, each from the line `starts[id(rows)]`. The last line has no weight."""

    sets: list[Rows]
    starts: dict[int, int]
    lines: int
    inputs: int
    placed: Any


class Cohorts:
    """A frame and its table only ever grow, so that later members seldom need a new program."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._frames: dict[Any, Frame] = {}
        self._tables: dict[Any, PlacedRows] = {}

    def train(self, chunks: Sequence[Chunk]) -> list[Members]:
        new, places = defaultdict(list), {}
        for i, chunk in enumerate(chunks):
            if isinstance(chunk.members.mean, Resident):
                places[i] = chunk.members.mean.place
            else:
                new[chunk.rows.x.dtype, chunk.network.outputs, chunk.network.inputs > _WIDE].append(i)
        for key, own in new.items():
            cohort = self._cohort(key, [chunks[i] for i in own])
            places |= {i: (cohort, bag) for bag, i in enumerate(own)}
        trained = {
            cohort: cohort.train({bag: chunks[i] for i, (own, bag) in places.items() if own is cohort})
            for cohort in dict.fromkeys(cohort for cohort, _ in places.values())
        }
        return [trained[cohort][bag] for _, (cohort, bag) in sorted(places.items())]

    def _cohort(self, key: Any, chunks: list[Chunk]) -> "Cohort":
        backend, (dtype, outputs, _) = self._backend, key
        frame = self._frames.get(key) or Frame.empty(math.ceil(SLOTS[backend.kind] / backend.count), outputs)
        frame = self._frames[key] = reduce(Frame.holding, chunks, frame)
        table, sets, inputs = self._tables.get(key), {id(each.rows): each.rows for each in chunks}, frame.network.inputs
        if not (table and table.inputs == inputs and sets.keys() <= table.starts.keys()):
            *starts, end = np.cumsum([0, *map(len, sets.values())]).tolist()
            lines = 1 << max(end, _LEAST_TABLE // (inputs + outputs + 1)).bit_length()
            whole = np.zeros((max(lines, table.lines if table else 0), inputs + outputs + 1), dtype)
            for start, rows in zip(starts, sets.values(), strict=True):
                own = whole[start : start + len(rows)]
                own[:, : rows.x.shape[1]], own[:, inputs:-1], own[:, -1] = rows.x, rows.y, rows.weights
            table = PlacedRows(
                [*sets.values()], dict(zip(sets, starts, strict=True)), len(whole), inputs, backend.share(whole)
            )
            self._tables[key] = table
        return Cohort(backend, frame, table, chunks)


class Cohort:
    """Bags that began together, in groups that each fill the frame. Those with long chunks share a group."""

    def __init__(self, backend: Backend, frame: Frame, table: PlacedRows, chunks: list[Chunk]) -> None:
        self._backend, self._frame, self._table, self._dtype = backend, frame, table, chunks[0].rows.x.dtype
        self._size = size = frame.network.num_subnetworks * backend.count
        self._places = [frame.places(chunk.network) for chunk in chunks]
        # For each group and each bag in it: the slots, and the members that have them.
        self._groups: list[dict[int, tuple[slice, slice]]] = []
        taken = 0
        for bag in sorted(range(len(chunks)), key=lambda bag: -len(chunks[bag].batches.positions)):
            first, total = 0, len(chunks[bag].members.weights)
            while count := min(total - first, size - taken):
                self._groups += [{}] * (not taken)
                self._groups[-1][bag] = slice(taken, taken + count), slice(first, first + count)
                first, taken = first + count, (taken + count) % size
        self._states, self._slots = list[Any](), list[Slots]()
        for group in self._groups:
            state = np.zeros((size, 3, frame.network.subnetwork_size), self._dtype)
            slots = frame.empty_slots(size, self._dtype)
            for bag, (at, own) in group.items():
                members = chunks[bag].members
                frame.fill(slots, at, chunks[bag], own)
                state[at, 0] = frame.surroundings(chunks[bag].network)
                for i, array in enumerate((members.weights, members.mean, members.square)):
                    state[at, i, self._places[bag]] = np.asarray(array)[own]
            self._states.append(state)  # NumPy's until the first call
            self._slots.append(Slots._make(map(backend.shard, slots)))

    def train(self, chunks: Mapping[int, Chunk]) -> dict[int, Members]:
        """A copy of the weights comes home, for the host's checks and bases. The moments do only for a checkpoint."""
        due = [g for g, group in enumerate(self._groups) if group.keys() & chunks.keys()]
        placed = [self._run(g, chunks) for g in due]  # all are under way before the first is waited for
        weights, trained = dict(zip(due, map(self._backend.fetch, placed), strict=True)), {}
        for bag, chunk in chunks.items():
            slots, places = {g: self._groups[g][bag][0] for g in due if bag in self._groups[g]}, self._places[bag]
            states = [(self._states[g], at) for g, at in slots.items()]
            mean, square = (Resident(partial(_moment, self._backend, states, i, places), (self, bag)) for i in (1, 2))
            own = np.concatenate([weights[g][at].take(places, axis=1) for g, at in slots.items()])
            trained[bag] = replace(chunk.members, weights=own, mean=mean, square=square)
        return trained

    def _run(self, g: int, chunks: Mapping[int, Chunk]) -> Any:
        backend, frame, network = self._backend, self._frame, self._frame.network
        group = [(bag, chunks[bag], at, own) for bag, (at, own) in self._groups[g].items() if bag in chunks]
        rate, decay = np.zeros((2, self._size, network.subnetwork_size), self._dtype)
        bases = {i: np.tile(np.eye(network.sizes[i] + 1, dtype=self._dtype), (self._size, 1, 1)) for i in frame.turned}
        for bag, chunk, at, own in group:
            places = self._places[bag]
            rate[at, places], decay[at, places] = chunk.members.rate[own], chunk.members.decay[own]
            for layer, basis in chunk.members.bases.items():
                lines = frame.lines(chunk.network, layer)
                bases[layer][at, lines[:, None], lines] = basis[own]
        constant = backend.shard(rate), backend.shard(decay), tuple(map(backend.shard, bases.values()))
        longest = max(len(chunk.batches.positions) for _, chunk, _, _ in group)
        for start in range(0, longest, STEPS):
            steps = Steps._make(map(backend.shard, self._steps(group, slice(start, start + STEPS))))
            count, first = np.array(min(longest - start, STEPS), np.int32), np.array(not start, self._dtype)
            divided = backend.shard(self._states[g]), self._slots[g], steps, *constant
            shared = self._table.placed, backend.share(count), backend.share(first)
            self._states[g], weights = programs.member_training(backend, frame)(divided, shared)
        return weights

    def _steps(self, group: list[tuple[int, Chunk, slice, slice]], part: slice) -> Steps:
        shape, blank = (self._size, STEPS), self._table.lines - 1
        rows, starts = np.full((*shape, self._frame.batch), blank, np.int32), np.zeros(shape, np.int32)
        sizes = np.tile(np.array([0, 0, 0, 0, *updates.ADAM[2:]], self._dtype), (*shape, 1))
        for _, chunk, at, own in group:
            batches = chunk.batches
            (count, batch), step_sizes = batches.positions[part].shape, batches.step_sizes[part]
            chosen = batches.rows[own].take(batches.positions[part], axis=1)
            rows[at, :count, :batch] = chosen + self._table.starts[id(chunk.rows)]
            starts[at, :count], sizes[at, :count, 2:] = batches.noise_starts[part], updates.ADAM
            sizes[at, :count, 0], sizes[at, :count, 1] = step_sizes * batches.corrections[part], step_sizes
        return Steps(rows, starts, sizes)


def _moment(backend: Backend, states: list[tuple[Any, slice]], which: int, places: np.ndarray) -> np.ndarray:
    return np.concatenate([backend.fetch(state)[at, which].take(places, axis=1) for state, at in states])
