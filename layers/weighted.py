"""What the layers with weights share: each weight has an initialiser, a regulariser and a constraint, as in Keras."""

from typing import Any

import keras

_KINDS = {"initializer": keras.initializers, "regularizer": keras.regularizers, "constraint": keras.constraints}


class WeightedLayer(keras.layers.Layer):
    """Keeps arguments such as `kernel_regularizer` as attributes, applies them to their weight, and stores them."""

    _options: tuple[str, ...] = ()

    def _configure(self, weight: str, **options: Any) -> None:
        """`options` has a name, a config, an object or None for `initializer`, `regularizer` and `constraint`."""
        for kind, value in options.items():
            setattr(self, f"{weight}_{kind}", None if value is None else _KINDS[kind].get(value))
            self._options += (f"{weight}_{kind}",)

    def _add(self, weight: str, shape: tuple[int, ...], **fixed: Any) -> Any:
        options = {kind: getattr(self, f"{weight}_{kind}", None) for kind in _KINDS}
        return self.add_weight(name=weight, shape=shape, **(options | fixed))

    def get_config(self) -> dict[str, Any]:
        options = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in self._options}
        return {**super().get_config(), **options}
