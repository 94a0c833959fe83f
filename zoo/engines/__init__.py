"""Engines compute gradients and run steps. `base` has the seam that both stand behind."""

from zoo.engines import devices
from zoo.engines.base import Engine
from zoo.errors import ZooError, suggest

DEVICES = ("auto", "cpu", "gpu", "tpu")


def choose_engine(engine: str = "auto", device: str = "auto") -> Engine:
    """The fused engine on one machine's CPU, and the Keras engine everywhere else, unless told otherwise."""
    if device not in DEVICES:
        raise ZooError(f"There is no device {device!r}. {suggest(str(device), DEVICES)}")
    if engine == "fused" and device in ("gpu", "tpu"):
        raise ZooError(f"The fused engine runs on a CPU only. For --device {device}, leave out engine=fused.")
    if engine == "fused" and devices.cluster():
        raise ZooError("The fused engine runs on one machine only. Leave out engine=fused, or unset TF_CONFIG.")
    if engine != "fused" and device == "auto":
        device = "gpu" if devices.has_gpu() else "cpu"
    if engine == "keras" or device in ("gpu", "tpu") or devices.cluster():
        from zoo.engines.keras.engine import KerasEngine

        return KerasEngine(devices.backend(device))

    from zoo.engines.fused.engine import FusedEngine

    return FusedEngine()
