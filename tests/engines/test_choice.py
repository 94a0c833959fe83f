"""No test here reaches a real accelerator or cluster: discovery is replaced wherever it would start."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.engines.problems import PARALLEL, draw
from zoo import ZooError
from zoo.engines import choose_engine, devices
from zoo.engines.keras import tensorflow_backend

WORKERS = {"worker": ["localhost:1", "localhost:2"]}


def config(cluster, role, index):
    return json.dumps({"cluster": cluster, "task": {"type": role, "index": index}})


@pytest.fixture(autouse=True)
def searches(monkeypatch):
    """A machine with neither GPU nor TPU. The result lists the searches for a TPU."""
    calls = []

    def connect():
        calls.append("tpu")
        raise ValueError("Please provide a TPU Name to connect to.")

    monkeypatch.delenv("TF_CONFIG", raising=False)
    monkeypatch.setattr(tensorflow_backend, "has_gpu", lambda: False)
    monkeypatch.setattr(tf.distribute.cluster_resolver.TPUClusterResolver, "connect", connect)
    monkeypatch.setattr(devices, "backend", devices.backend.__wrapped__)
    return calls


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_cpu_gets_the_fused_engine_unless_told_otherwise(device, searches):
    assert choose_engine("auto", device).description.startswith("fused CPU engine")
    assert choose_engine("keras", device).description == "Keras engine on TensorFlow, 1 CPU"
    assert not searches


def test_a_gpu_gets_the_keras_engine_unless_told_otherwise(monkeypatch):
    monkeypatch.setattr(devices, "may_have_gpu", lambda: True)
    monkeypatch.setattr(tensorflow_backend, "has_gpu", lambda: True)
    assert choose_engine().description == "Keras engine on TensorFlow, 1 GPU"
    assert choose_engine("fused").description.startswith("fused")
    assert choose_engine("auto", "cpu").description.startswith("fused")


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


def test_a_tpu_gets_its_strategy_and_refuses_float64(monkeypatch):
    monkeypatch.setattr(tf.distribute.cluster_resolver.TPUClusterResolver, "connect", lambda: 8)
    monkeypatch.setattr(tf.distribute, "TPUStrategy", lambda found: SimpleNamespace(num_replicas_in_sync=found))
    engine = choose_engine("auto", "tpu")
    assert engine.description == "Keras engine on TensorFlow, 8 TPUs"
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
