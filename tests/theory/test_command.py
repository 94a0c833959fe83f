import json
import subprocess
import sys
from typing import get_args

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.cli.theory import theory
from zoo.errors import ZooError
from zoo.theory import parallel, toeplitz
from zoo.theory.losses import LossName

PROBLEM = ["--n", "1e6", "--d", "100", "--smoothness", "2"]


def run(*arguments):
    return CliRunner().invoke(theory, [*arguments, *PROBLEM], catch_exceptions=False).output


def test_json_is_the_result():
    assert json.loads(run("parallel", "--json", "--set", "c3=2")) == parallel(10**6, 100, 2, c3=2).to_dict()


def test_the_table_shows_values_parts_and_open_constants():
    lines = [line.split() for line in run("toeplitz", "--set", "intrinsic_dimension=2").splitlines()]
    starts = [line[:2] for line in lines]
    assert ["reduced_dimension", "43"] in starts
    assert ["c0", "1"] in starts
    assert ["Manifold:", "Loss"] in starts


def test_the_problem_is_not_a_setting():
    with pytest.raises(ZooError, match="--n"):
        run("parallel", "--set", "n=5")


def test_nothing_heavy_is_imported():
    code = (
        "import sys; from zoo.cli.theory import theory; theory(sys.argv[1:], standalone_mode=False); "
        "assert not {'keras', 'tensorflow', 'numpy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "toeplitz", *PROBLEM], check=True, capture_output=True)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    n=st.integers(2, 10**39),
    d=st.integers(1, 10**9),
    smoothness=st.floats(0.001, 1000),
    loss=st.sampled_from(get_args(LossName)),
    constant=st.floats(1e-100, 1e100),
    distortion=st.floats(1e-6, 1, exclude_max=True),
)
def test_every_allowed_problem_gives_strict_json(n, d, smoothness, loss, constant, distortion):
    manifold = {"intrinsic_dimension": 1, "distortion": distortion, "embedding_constant": constant}
    for result in (
        parallel(n, d, smoothness, c2=constant, c3=constant, c6=constant),
        toeplitz(n, d, smoothness, loss=loss, norm=constant, c0=constant, **manifold),
    ):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
