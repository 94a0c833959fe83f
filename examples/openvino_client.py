"""Run --portable exports with only OpenVINO, and check them: python openvino_client.py MODEL.onnx..."""

import sys
from pathlib import Path

sys.modules["openvino_telemetry"] = None  # or importing openvino reports to its makers

import openvino  # noqa: E402
from reference import Arrays, check, report  # noqa: E402


def check_model(path: str) -> bool:
    # Without the hint it computes in 16 bits where the processor can, which is far outside the tolerance.
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def run(inputs: Arrays) -> Arrays:
        return {name: values for output, values in model(inputs).items() for name in output.get_names()}

    return report(path, check(Path(f"{path}.json"), run))


if __name__ == "__main__":
    passed = [check_model(path) for path in sys.argv[1:]]
    sys.exit(not all(passed) if passed else __doc__)
