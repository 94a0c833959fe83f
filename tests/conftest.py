import os
import runpy
from pathlib import Path

STARTUP = Path(__file__).parent / "startup"
runpy.run_path(str(STARTUP / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
for name, value in {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0", "ORT_DISABLE_TELEMETRY": "1"}.items():
    os.environ.setdefault(name, value)
os.environ["HF_HUB_OFFLINE"] = "1"  # only the stand-in's fixture lifts it

import pytest  # noqa: E402
from click.testing import CliRunner  # noqa: E402

from zoo.cli import main  # noqa: E402


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `zoo` in this process, in an empty folder. Any exception but an exit fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run
