import numpy as np
import pytest

from zoo.data.dataset import load_dataset, load_labelled
from zoo.data.options import ReadOptions
from zoo.errors import ZooError

IMAGES = np.arange(8 * 6, dtype=np.uint8).reshape(8, 2, 3, 1)


@pytest.fixture(scope="module", autouse=True)
def local_sets(tmp_path_factory):
    """Two data sets that are made on this machine, so that `download` has nothing to fetch."""
    import tensorflow_datasets as tfds

    class Local(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _split_generators(self, manager):
            return {"train": self._generate_examples(range(6)), "test": self._generate_examples(range(6, 8))}

    class ZooImages(Local):
        def _info(self):
            features = {
                "image": tfds.features.Image(shape=(2, 3, 1)),
                "label": tfds.features.ClassLabel(names=["even", "odd"]),
            }
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features), supervised_keys=("image", "label")
            )

        def _generate_examples(self, rows):
            return ((row, {"image": IMAGES[row], "label": row % 2}) for row in rows)

    class ZooTable(Local):
        def _info(self):
            features = tfds.features.FeaturesDict(
                {"features": {"size": np.float32, "city": np.str_}, "price": np.float32}
            )
            return tfds.core.DatasetInfo(builder=self, features=features, supervised_keys=("features", "price"))

        def _generate_examples(self, rows):
            return (
                (row, {"features": {"size": row, "city": ["Bern", "Zürich"][row % 2]}, "price": row * 2})
                for row in rows
            )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path_factory.mktemp("tfds")))
        patch.setattr("tensorflow_datasets.core.utils.gcs_utils._is_gcs_disabled", True)
        ZooImages().download_and_prepare()
        yield


def test_images_and_their_test_split():
    train = load_dataset("tfds:zoo_images", task="classification")
    test = load_labelled("tfds:zoo_images:1.0.0:test", train.schema)
    assert (train.schema.shape, train.schema.classes) == ((2, 3, 1), ("even", "odd"))
    for dataset, images in [(train, IMAGES[:6]), (test, IMAGES[6:])]:
        assert sorted(dataset.x.tolist()) == images.reshape(-1, 6).tolist()
        assert dataset.y.tolist() == (dataset.x[:, 0] // 6 % 2).tolist()
    assert len(load_dataset("tfds:zoo_images:train[:5]", task="classification").x) == 5


def test_a_table_is_prepared_only_on_request():
    with pytest.raises(ZooError, match="--download"):
        load_dataset("tfds:zoo_table", task="regression")
    dataset = load_dataset("tfds:zoo_table", task="regression", options=ReadOptions(download=True))
    assert [(c.name, c.categories) for c in dataset.schema.columns] == [("city", ("Bern", "Zürich")), ("size", ())]
    assert sorted(np.hstack([dataset.x, dataset.y]).tolist(), key=max) == [[n % 2, n, 2 * n] for n in range(6)]
    assert load_dataset("tfds:zoo_table", task="regression").fingerprint() == dataset.fingerprint()


@pytest.mark.parametrize(("name", "message"), [("zoo_images:dev", "no split 'dev'"), ("a b", "not of the form")])
def test_mistakes_are_named(name, message):
    with pytest.raises(ZooError, match=message):
        load_dataset(f"tfds:{name}", task="classification")


def prepare(name, features, keys):
    """A set of eight random rows with these features, stored as tensorflow-datasets stores any."""
    import tensorflow_datasets as tfds

    random = np.random.default_rng(0)

    def draw(feature):
        if isinstance(feature, tfds.features.FeaturesDict):
            return {key: draw(each) for key, each in feature.items()}
        if isinstance(feature, tfds.features.ClassLabel):
            return int(random.integers(feature.num_classes))
        values = 50 * random.random(feature.shape)
        return (
            "ab"[int(values > 25)]
            if feature.np_dtype in (object, np.str_)
            else np.asarray(values, feature.np_dtype)[()]
        )

    class Copy(tfds.core.GeneratorBasedBuilder, skip_registration=True):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            return tfds.core.DatasetInfo(builder=self, features=features, supervised_keys=keys)

        def _split_generators(self, manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            return ((row, draw(self.info.features)) for row in range(8))

    Copy.name = name
    Copy().download_and_prepare()
    return f"tfds:{name}"


def from_catalogue(name):
    import tensorflow_datasets as tfds

    base, _, config = name.partition("/")
    info = tfds.builder_cls(base)(config=config or None).info
    return prepare("copy_of_" + name.replace("/", "_"), info.features, info.supervised_keys)


@pytest.mark.parametrize(
    ("name", "target", "width"),
    [
        ("titanic", "survived", 13),
        ("forest_fires", "area", 12),
        ("penguins/simple", "species", 6),
        ("penguins/processed", "species", 4),
    ],
)
def test_the_catalogue_s_own_keys_are_followed(name, target, width):
    schema = load_dataset(from_catalogue(name), task="classification-unless-fractional").schema
    assert (schema.targets, len(schema.columns) + len(schema.left_out)) == ((target,), width)


def test_a_set_that_names_no_target_asks_for_one():
    source = from_catalogue("higgs")
    with pytest.raises(ZooError, match=r"names no target\. Choose one with --target: class_label"):
        load_dataset(source, task="regression")
    dataset = load_dataset(source, targets=["class_label"], task="regression")
    assert dataset.x.shape == (8, 28)
    assert load_labelled(source, dataset.schema).fingerprint() == dataset.fingerprint()


def test_nested_keys_with_weights_and_a_signal_with_no_keys():
    import tensorflow_datasets as tfds

    scalars = dict.fromkeys(["a", "p", "q", "w"], np.float32)
    features = tfds.features.FeaturesDict({**scalars, "v": tfds.features.Tensor(shape=(2,), dtype=np.float32)})
    dataset = load_dataset(
        prepare("nested", features, (("a", {"more": "v"}), {"1": "p", "2": "q"}, "w")), task="regression"
    )
    assert ([column.name for column in dataset.schema.columns], dataset.schema.targets) == (
        ["a", "v_1", "v_2"],
        ("p", "q"),
    )
    assert dataset.weights.shape == (8,)
    dataset = load_dataset(prepare("unkeyed", features, None), targets=["q"], task="regression")
    assert load_labelled("tfds:unkeyed", dataset.schema).y.tolist() == dataset.y.tolist()
