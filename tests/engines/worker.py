"""Run as a program by test_devices.py: one worker of two, in a network namespace with nothing but loopback."""

import itertools
import os
import signal
import sys
from pathlib import Path

import zoo
from tests.engines.two_devices import SETTINGS, table
from zoo.cli import main
from zoo.engines import devices
from zoo.engines.keras.engine import KerasObjective
from zoo.training import checkpoints as checkpoint

if __name__ == "__main__":
    data, out, part = sys.argv[1:]
    checkpoint.INTERVAL = 0
    command = ["train", "parallel-gd", "--data", data, "--out", out, "--device", "cpu", "--export", "onnx"]
    command += [f"--set={key}={str(value).lower()}" for key, value in SETTINGS.items()]
    if part == "killed" and not devices.is_chief():
        calls, descend = itertools.count(1), KerasObjective.descend
        KerasObjective.descend = lambda *a: descend(*a) if next(calls) < 4 else os.kill(os.getpid(), signal.SIGKILL)
    if part == "resumed":
        for mistake in ({"seed": int(devices.is_chief())}, {"out": out if devices.is_chief() else Path(out, "none")}):
            try:
                zoo.train("parallel-gd", table(), settings=SETTINGS, device="cpu", resume="out" in mistake, **mistake)
            except zoo.ZooError as error:
                print(error)
        command.append("--resume")
    main(command)
