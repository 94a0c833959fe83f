"""One shape for members of every kind, so that one program trains them all.

A member sits in a corner of each of the frame's arrays. The rest is zero and has no rate, so it changes nothing. After
a shallow member's last layer come layers that pass its sums on unchanged, as far as the frame's tanh heads.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zoo.engines.base import Chunk
from zoo.networks.arrays import Array
from zoo.networks.embedded import EmbeddedNetwork
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork

_LINE, _TANH, _SILU, _DROPOUT = range(4)


class Slots(NamedTuple):
    """What does not change as members train. Each array has a line for each slot."""

    turned: Array  # 1 for a weight in a layer that has a basis
    offset: Array
    jitter: Array
    activations: Array  # for each hidden layer: 1 for a straight line, for tanh or for SiLU; and the dropout
    losses: Array  # for each of the frame's: 1/batch for the member's own, else 0
    noise: Array
    draws: Array  # where each input and hidden neuron reads the noise, from a step's start


class Steps(NamedTuple):
    """Each is `(slots, steps, ...)`."""

    rows: Array  # those of the batch, in the table
    noise_starts: Array
    sizes: Array  # the step, the shrinking, and `ADAM`. A member that has no such step gets zeros for the first four


@dataclass(frozen=True)
class Frame:
    """`network` has one device's slots. `spare_noise` is the part of the noise that one step does not read."""

    network: EmbeddedNetwork
    batch: int = 1
    spare_noise: int = 0
    losses: tuple[Loss, ...] = ()
    turned: tuple[int, ...] = ()

    @classmethod
    def empty(cls, slots: int, outputs: int) -> "Frame":
        return cls(EmbeddedNetwork(1, slots, (1,), outputs, frequencies=1, channels=1))

    def holding(self, chunk: Chunk) -> "Frame":
        """This frame, grown as far as those members need."""
        ours, theirs, batch = self.network, chunk.network, chunk.batches.positions.shape[1]
        assert not theirs.subsets, "the table recipes make no such member"
        depth = max(len(ours.widths), len(theirs.widths))
        widths = np.max([np.pad(each.widths, (0, depth - len(each.widths)), "edge") for each in (ours, theirs)], axis=0)
        _, periodic, frequencies, channels = map(max, ours.embedding, theirs.embedding)
        ours = replace(ours, periodic=periodic, frequencies=frequencies, channels=channels)
        return Frame(
            replace(ours, inputs=max(ours.inputs, theirs.inputs), widths=tuple(widths.tolist())),
            max(self.batch, batch),
            max(self.spare_noise, len(chunk.batches.noise) - (theirs.inputs + sum(theirs.widths)) * batch),
            tuple(sorted({*self.losses, chunk.loss}, key=repr)),
            tuple(sorted({*self.turned, *chunk.members.bases})),
        )

    def lines(self, network: ParallelNetwork, layer: int) -> np.ndarray:
        """Where that layer of a member has its inputs and its bias, among those of the frame's."""
        ours, (_, periodic, _, channels) = self.network, network.embedding
        if layer:
            return np.append(np.arange(network.sizes[layer]), ours.sizes[layer])
        embedded = ours.inputs + ours.channels * np.arange(periodic)[:, None] + np.arange(channels)
        return np.concatenate([np.arange(network.inputs), embedded.ravel(), [ours.sizes[0]]])

    def places(self, network: ParallelNetwork) -> np.ndarray:
        """Where each of a member's weights is, among those of a slot."""
        ours = [part[0] for part in self.network.split(np.arange(self.network.subnetwork_size))]
        depth = len(network.widths)
        layers = [ours[layer - len(self.network.widths) - 1][self.lines(network, layer)] for layer in range(depth)]
        parts = [*ours[: len(network.shapes) - depth - 1], *layers, ours[-1]]
        corners = (part[tuple(map(slice, shape))] for part, shape in zip(parts, network.shapes, strict=True))
        return np.concatenate([corner.ravel() for corner in corners])

    def surroundings(self, network: ParallelNetwork) -> np.ndarray:
        """The weights of a slot, before such a member's go in."""
        weights, heads = np.zeros(self.network.subnetwork_size), np.arange(network.widths[-1])
        self.network.split(weights)[0][:] = 1
        for layer in self.network.dense(weights)[len(network.widths) : -1]:
            layer[0, heads, heads] = 1
        return weights

    def empty_slots(self, count: int, dtype: np.dtype) -> Slots:
        ours, size = self.network, self.network.subnetwork_size
        draws, hidden = ours.inputs + sum(ours.widths), len(ours.widths) - 1
        shapes = [size], [ours.outputs], [ours.inputs], [hidden, 4], [len(self.losses)]
        arrays = [np.zeros((count, *shape), dtype) for shape in (*shapes, [self.spare_noise + draws * self.batch])]
        return Slots._make([*arrays, np.zeros((count, draws), np.int32)])

    def fill(self, slots: Slots, at: slice, chunk: Chunk, own: slice) -> None:
        """Give the slots `at` to the chunk's members `own`."""
        network, members, noise = chunk.network, chunk.members, chunk.batches.noise
        batch = chunk.batches.positions.shape[1]
        slots.offset[at] = members.offset[own]
        slots.jitter[at, : network.inputs], slots.noise[at, : len(noise)] = members.jitter[own], noise
        slots.losses[at, self.losses.index(chunk.loss)] = 1 / batch
        for layer in members.bases:
            self.network.dense(slots.turned)[layer][at] = 1
        hidden, silu = len(network.widths) - 1, isinstance(network, EmbeddedNetwork)
        slots.activations[at, :hidden, _SILU if silu else _TANH] = slots.activations[at, hidden:, _LINE] = 1
        slots.activations[at, :hidden, _DROPOUT] = members.dropout * silu
        starts = np.cumsum([0, self.network.inputs, *self.network.widths])
        sizes = [network.inputs, *network.widths[:-1]]
        lines = np.concatenate([start + np.arange(size) for start, size in zip(starts, sizes, strict=False)])
        slots.draws[at, lines] = batch * np.arange(len(lines))
