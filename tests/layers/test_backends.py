import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_the_contract_holds_on_the_other_backends(backend):
    """PyTorch may be in a folder of its own, which ZOO_TORCH_PATH names."""
    folder = os.environ.get("ZOO_TORCH_PATH") if backend == "torch" else None
    if not (folder or find_spec(backend)):
        pytest.skip(f"{backend} is not installed")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-k",
        "not config and not new_process",  # serialisation is the same on every backend
        Path(__file__).with_name("test_contract.py"),
    ]
    variables = os.environ | {"KERAS_BACKEND": backend, "JAX_PLATFORMS": "cpu"}
    if folder:
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), folder]))
    # JAX compiles every small operation: let it do so quickly.
    variables["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    variables["XLA_FLAGS"] = "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"
    result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
