"""No test here reaches a real accelerator or cluster: discovery is replaced wherever it would start."""

import json
import os
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.distribute.cluster_resolver.tpu import tpu_cluster_resolver

from tests.api.test_destination import Interrupter
from tests.engines.problems import PARALLEL, draw
from tests.tables import QUICK, smooth
from zoo import ZooError, train
from zoo.engines import GPU_WORK, choose_engine, devices
from zoo.engines.keras import tensorflow_backend
from zoo.system.threads import num_threads

WORKERS = {"worker": ["localhost:1", "localhost:2"]}


def config(cluster, role, index):
    return json.dumps({"cluster": cluster, "task": {"type": role, "index": index}})


@pytest.fixture(autouse=True)
def searches(monkeypatch):
    """A machine with neither GPU nor TPU. TensorFlow's own resolver runs, but all that it would call is replaced.

    The result lists the searches for a TPU in the cloud.
    """
    calls = []

    def cloud_client(**_):
        calls.append("cloud")
        raise ValueError("Please provide a TPU Name to connect to.")

    for name in ("TF_CONFIG", "TPU_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(tensorflow_backend, "has_gpu", lambda: False)
    monkeypatch.setattr(tpu_cluster_resolver, "client", SimpleNamespace(Client=cloud_client))
    monkeypatch.setattr(tpu_cluster_resolver, "remote", Mock())
    monkeypatch.setattr(tpu_cluster_resolver, "tpu_strategy_util", Mock())
    monkeypatch.setattr(tf.distribute, "TPUStrategy", Mock(return_value=SimpleNamespace(num_replicas_in_sync=8)))
    monkeypatch.setattr(devices, "backend", devices.backend.__wrapped__)
    return calls


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_cpu_gets_the_fused_engine_unless_told_otherwise(device, searches):
    assert choose_engine("auto", device).description.startswith("fused CPU engine")
    assert choose_engine("keras", device).description == "Keras engine on TensorFlow, 1 CPU"
    assert not searches


def test_a_gpu_gets_a_large_job_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(devices, "may_have_gpu", lambda: True)
    monkeypatch.setattr(tensorflow_backend, "has_gpu", lambda: True)
    large = GPU_WORK * num_threads()
    for choice in (("auto", "auto", large), ("auto", "gpu", 1), ("keras", "auto", 1)):
        assert choose_engine(*choice).description == "Keras engine on TensorFlow, 1 GPU"
    for choice in (("auto", "auto", large - 1), ("fused", "auto", large), ("auto", "cpu", large)):
        assert choose_engine(*choice).description.startswith("fused")


@pytest.mark.parametrize(
    ("recipe", "large"),
    [
        ("parallel-gd", {"steps": 10**8}),
        ("toeplitz-gd", {"steps": 10**9}),
        ("regression", {"steps": 10**7}),
        ("signals", None),
    ],
)
def test_only_much_work_starts_a_backend_to_look_for_a_gpu(recipe, large, monkeypatch):
    """The size of the table does not say: a large network on few rows gains too."""
    monkeypatch.setattr(devices, "may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "keras_backend", Mock(side_effect=InterruptedError))
    with pytest.raises(KeyboardInterrupt):  # at the first stage, with no backend started
        train(recipe, progress=Interrupter(0))
    if not large:
        monkeypatch.setattr("zoo.engines.GPU_WORK", 1e6)
    with pytest.raises(InterruptedError):
        train(recipe, settings=large)


def test_the_card_names_the_engine_that_the_work_chose(monkeypatch):
    monkeypatch.setattr("zoo.engines.GPU_WORK", 1)
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    monkeypatch.setattr(devices, "backend", lambda _: tensorflow_backend.TensorFlowBackend("cpu"))
    model = train("parallel-gd", smooth(), settings=QUICK["parallel-gd"], baseline=False)
    assert model.card["engine"].startswith("Keras engine")


def test_a_gpus_memory_is_taken_as_needed_unless_the_user_says_otherwise(monkeypatch):
    monkeypatch.delenv("TF_FORCE_GPU_ALLOW_GROWTH", raising=False)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "true")
    monkeypatch.setattr(tensorflow_backend, "has_gpu", lambda: os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] == "true")
    assert choose_engine("auto", "gpu").description.endswith("GPU")
    assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == "true"


@pytest.mark.parametrize(
    ("engine", "device", "message"),
    [
        ("auto", "gpu", "sees no GPU"),
        ("keras", "tpu", "finds no TPU"),
        ("fused", "gpu", "CPU only"),
        ("fused", "tpu", "CPU only"),
        ("auto", "GPU", "Did you mean 'gpu'"),
    ],
)
def test_an_absent_device_or_an_impossible_pair_is_refused(engine, device, message):
    with pytest.raises(ZooError, match=message):
        choose_engine(engine, device)


def test_a_named_tpu_is_looked_up_in_the_cloud(monkeypatch, searches):
    monkeypatch.setenv("TPU_NAME", "mine")
    with pytest.raises(ZooError, match="finds no TPU"):
        choose_engine("auto", "tpu")
    assert searches == ["cloud"]


def test_a_local_tpu_is_started_without_the_cloud_and_refuses_float64(monkeypatch, searches):
    monkeypatch.setenv("TPU_NAME", "local")
    engine = choose_engine("auto", "tpu")
    assert engine.description == "Keras engine on TensorFlow, 8 TPUs"
    assert not searches
    (resolver,) = tf.distribute.TPUStrategy.call_args.args
    assert resolver.master() == ""
    assert tpu_cluster_resolver.tpu_strategy_util.initialize_tpu_system_impl.call_args.args[0] is resolver
    with pytest.raises(ZooError, match="float64"):
        engine.outputs(PARALLEL, draw(PARALLEL)[0], np.zeros((2, 3)))


@pytest.mark.parametrize(("engine", "device", "message"), [("fused", "auto", "one machine"), ("auto", "tpu", "Unset")])
def test_a_cluster_refuses_what_it_cannot_share(monkeypatch, engine, device, message):
    monkeypatch.setenv("TF_CONFIG", config(WORKERS, "worker", 0))
    with pytest.raises(ZooError, match=message):
        choose_engine(engine, device)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{}", True),
        (config(WORKERS, "worker", 0), True),
        (config(WORKERS, "worker", 1), False),
        (config({**WORKERS, "chief": ["localhost:3"]}, "worker", 0), False),
        (config({**WORKERS, "chief": ["localhost:3"]}, "chief", 0), True),
    ],
)
def test_one_process_is_the_chief(monkeypatch, text, expected):
    monkeypatch.setenv("TF_CONFIG", text)
    assert devices.is_chief() is expected


@pytest.mark.parametrize(
    "text",
    ["{", "[1]", json.dumps({"cluster": WORKERS}), config(WORKERS, "worker", 2), config({"ps": ["a:1"]}, "ps", 0)],
)
def test_a_bad_tf_config_is_explained(monkeypatch, text):
    monkeypatch.setenv("TF_CONFIG", text)
    with pytest.raises(ZooError, match="TF_CONFIG must"):
        devices.cluster()
