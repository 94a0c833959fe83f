"""Run as a program by test_devices.py: two workers, in a network namespace with nothing but loopback."""

import itertools
import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import tensorflow  # noqa: F401 - imported once for both workers, which are forked before it has run anything

import zoo
from tests.engines.two_devices import SETTINGS, table
from zoo.cli import main
from zoo.engines import devices
from zoo.engines.keras.engine import KerasObjective
from zoo.training import checkpoints as checkpoint

CLUSTER = {"worker": ["127.0.0.1:23456", "127.0.0.1:23457"]}


def work(folder, part, index, name):
    os.environ["TF_CONFIG"] = json.dumps({"cluster": CLUSTER, "task": {"type": "worker", "index": index}})
    with (folder / f"{part}-{name}.log").open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    data, out = str(folder / "rows.parquet"), str(folder / name / "run")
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


if __name__ == "__main__":
    places = [(Path(sys.argv[1]), sys.argv[2], *place) for place in enumerate(["chief", "other"])]
    workers = [multiprocessing.get_context("fork").Process(target=work, args=place) for place in places]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print(*(worker.exitcode for worker in workers))
