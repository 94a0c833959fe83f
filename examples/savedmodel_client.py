"""Run SavedModel exports with only TensorFlow, and check them: python savedmodel_client.py FOLDER..."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from reference import Arrays, check, report


def check_model(path: str) -> bool:
    model = tf.saved_model.load(path)  # keep it: the signature does not keep its weights alive

    def run(inputs: Arrays) -> Arrays:
        outputs = model.signatures["serving_default"](**{name: tf.constant(each) for name, each in inputs.items()})
        return {
            name: np.array([text.decode() for text in each.numpy()]) if each.dtype == tf.string else each.numpy()
            for name, each in outputs.items()
        }

    return report(path, check(Path(path, "model.json"), run))


if __name__ == "__main__":
    passed = [check_model(path) for path in sys.argv[1:]]
    sys.exit(not all(passed) if passed else __doc__)
