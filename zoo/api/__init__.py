"""The Python interface: `zoo.train`, `zoo.load` and the `Model` that they return."""
