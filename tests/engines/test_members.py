"""The Keras engine trains members of every kind side by side, in few programs, and keeps them on the device."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import zoo
from tests.engines.problems import LOSSES, PARALLEL, assert_close, draw_chunk
from tests.tables import QUICK, smooth
from zoo.engines import choose_engine
from zoo.engines.base import Resident
from zoo.engines.fused.engine import FusedEngine
from zoo.engines.keras import cohort, programs, tensorflow_backend
from zoo.networks.embedded import EmbeddedNetwork
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging import adam
from zoo.training.ensemble import race


def test_unlike_members_train_side_by_side_as_the_fused_engine_trains_them_apart(monkeypatch):
    monkeypatch.setattr(cohort, "STEPS", 4)  # a chunk takes two calls, and the 11 members take three groups
    additive = EmbeddedNetwork(2, 1, (2,), 2, periodic=1, frequencies=4, channels=2)
    chunks = [
        draw_chunk(PARALLEL, "float64", LOSSES["huber"]),
        draw_chunk(EmbeddedNetwork(4, 3, (5, 6, 2), 2, periodic=2, frequencies=3), "float64", steps=7, turned=(0, 1)),
        draw_chunk(additive, "float64", LOSSES["softmax"], steps=2, batch=5, turned=(0,)),
        draw_chunk(ParallelNetwork(5, 2, (8, 2), 2), "float64", LOSSES["tweedie"], batch=16, turned=()),
    ]
    keras, fused = choose_engine("keras", "cpu"), choose_engine("fused")
    ours, theirs = (engine.train_members(chunks) for engine in (keras, fused))
    for engine, trained in ((keras, ours), (fused, theirs)):  # all but the first go on, with other rates and decays
        later = [
            replace(c, members=replace(m, rate=m.decay, decay=m.rate)) for c, m in zip(chunks, trained, strict=True)
        ]
        trained += engine.train_members(later[1:])
    for chunk, actual, expected in zip(chunks + chunks[1:], ours, theirs, strict=True):
        assert np.abs(expected.weights - chunk.members.weights).max() > 0.01
        for name in ("weights", "mean", "square"):
            assert_close(np.asarray(getattr(actual, name)), getattr(expected, name))


@pytest.fixture
def counts(monkeypatch):
    """The programs that are compiled, the calls, and the arrays that travel."""
    counts, backend, graph = Counter(), tensorflow_backend.TensorFlowBackend, tensorflow_backend._graph

    def counted(name, function):
        return lambda *arguments: counts.update([name(*arguments)]) or function(*arguments)

    def compiling(function, xla):  # its Python runs once for each program. XLA would add only time
        return counted(lambda *_: "calls", graph(counted(lambda *_: "programs", function), xla=False))

    def travelling(way):
        def name(_, array):
            if way == "up" and not isinstance(array, np.ndarray):
                return "staying"
            kinds = {"states": array.shape[1:-1] == (3,), "tables": array.ndim > 1 and len(array) > 1000}
            return f"{next((kind for kind in kinds if kinds[kind]), 'others')} {way}"

        return name

    programs.member_training.cache_clear()
    monkeypatch.setattr(tensorflow_backend, "_graph", compiling)
    monkeypatch.setattr(backend, "share", counted(travelling("up"), backend.share))
    monkeypatch.setattr(backend, "fetch", counted(travelling("down"), backend.fetch))
    monkeypatch.setattr(adam._Run, "next_chunk", counted(lambda *_: "chunks", adam._Run.next_chunk))
    monkeypatch.setitem(cohort.SLOTS, "cpu", cohort.SLOTS["gpu"])
    yield counts
    programs.member_training.cache_clear()


def test_a_regression_compiles_few_programs_and_sends_its_members_once(counts):
    """With the default kinds, race and calibration. The number of steps is no part of a program."""
    model = zoo.train("regression", smooth(), settings={"engine": "keras", "steps": 12}, baseline=False)
    assert model.card["scores"]["validation"]["r2"] > 0.9
    assert 0 < counts["programs"] <= 4
    assert 0 < counts["tables up"] <= 3
    assert 0 < counts["states up"] < counts["calls"] < counts["chunks"]
    assert counts["states down"] == 0
    assert counts["others down"] == counts["calls"]  # a copy of the weights


def test_bags_that_train_together_and_are_interrupted_end_as_they_would_apart(monkeypatch, tmp_path):
    request = {"recipe": "regression", "data": smooth(), "settings": QUICK["regression"], "baseline": False}
    with monkeypatch.context() as patch:
        patch.setattr(race, "together", lambda trainer, tasks: [task() for task in tasks])
        apart, sizes, train = zoo.train(**request), [], FusedEngine.train_members

    def resident(engine, chunks):
        sizes.append(len(chunks))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return [replace(each, mean=Resident(each.mean.copy, None)) for each in train(engine, chunks)]

    monkeypatch.setattr(FusedEngine, "train_members", resident)
    with pytest.raises(KeyboardInterrupt):
        zoo.train(**request, out=tmp_path / "run")
    assert len(list(tmp_path.glob("run.partial/stage-*"))) >= sizes[0] > 4
    resumed = zoo.train(**request, out=tmp_path / "run", resume=True)
    for ours, theirs in zip(resumed.fitted.network.blocks, apart.fitted.network.blocks, strict=True):
        np.testing.assert_array_equal(ours.weights, theirs.weights)
