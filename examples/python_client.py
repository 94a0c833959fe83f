"""Run ONNX exports with only onnxruntime, and check them: python python_client.py MODEL.onnx..."""

import os
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is on by default, and is read at import

import onnxruntime
from reference import Arrays, check, report


def check_model(path: str) -> bool:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]

    def run(inputs: Arrays) -> Arrays:
        """`inputs` has an array of float64 or of strings for each name, with an entry for each row."""
        return dict(zip(names, session.run(names, inputs), strict=True))

    return report(path, check(Path(f"{path}.json"), run))


if __name__ == "__main__":
    passed = [check_model(path) for path in sys.argv[1:]]
    sys.exit(not all(passed) if passed else __doc__)
