"""Engines compute gradients and run steps. `base` has the seam that both stand behind."""

from zoo.engines import devices
from zoo.engines.base import Engine
from zoo.errors import ZooError, suggest
from zoo.system.threads import num_threads

DEVICES = ("auto", "cpu", "gpu", "tpu")
GPU_WORK = 5e11
"""A core does this many multiplications in about the time that a backend takes to start and to compile."""


def choose_engine(engine: str = "auto", device: str = "auto", work: float = 0) -> Engine:
    """The fused engine on one machine's CPU, and the Keras engine everywhere else, unless told otherwise.

    `work` is about the multiplications that a fit takes. Looking for a GPU imports a backend, so a small job does not.
    """
    if device not in DEVICES:
        raise ZooError(f"There is no device {device!r}. {suggest(str(device), DEVICES)}")
    if engine == "fused" and device in ("gpu", "tpu"):
        raise ZooError(f"The fused engine runs on a CPU only. For --device {device}, leave out engine=fused.")
    if engine == "fused" and devices.cluster():
        raise ZooError("The fused engine runs on one machine only. Leave out engine=fused, or unset TF_CONFIG.")
    if engine != "fused" and device == "auto":
        worth_asking = work >= GPU_WORK * num_threads() or engine == "keras" or devices.cluster()
        device = "gpu" if worth_asking and devices.has_gpu() else "cpu"
    if engine == "keras" or device in ("gpu", "tpu") or devices.cluster():
        from zoo.engines.keras.engine import KerasEngine

        return KerasEngine(devices.backend(device))

    from zoo.engines.fused.engine import FusedEngine

    return FusedEngine()
