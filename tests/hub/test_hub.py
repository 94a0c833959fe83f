"""Publishing and fetching, through the real client, against a stand-in on loopback."""

import dataclasses
import subprocess
import sys
import threading
from html import unescape
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from markdown_it import MarkdownIt

import zoo
from tests.hub.stand_in import TOKEN, StandIn
from zoo.export.check import reference_rows
from zoo.export.onnx_model import OnnxModel
from zoo.hub.model_card import model_card
from zoo.hub.repository import Repository
from zoo.model import model_file

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILE = FIXTURES / "zoo-file-1" / "regression.zoo"
ADDRESS = "hf://ada/pump"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The client reads its variables on import, so their copies are set too."""
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name, value in {"HF_ENDPOINT": server.url, "HF_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_ETAG_TIMEOUT": constants.DEFAULT_ETAG_TIMEOUT,
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        huggingface_hub.close_session()
        yield server
        server.shutdown()


def answers(model):
    return model.run(reference_rows(model.schema))["prediction"]


def downloads(hub):
    return sum(method == "GET" and "resolve" in path for method, path in hub.requests)


def test_a_published_model_is_private_and_works_as_any_model(hub, command, tmp_path):
    printed = command("publish", FILE, ADDRESS, "--licence", "mit").stdout
    repo, model = hub.repos["ada/pump"], zoo.load(FILE)
    assert printed == f"Published, private: {ADDRESS}@{repo.main}\n" and repo.private
    assert set(repo.files) == {".gitattributes", "README.md", "model.zoo", "model.onnx", "model.onnx.json"}
    np.testing.assert_array_equal(answers(zoo.load(ADDRESS)), answers(model))
    (tmp_path / "m.onnx").write_bytes(repo.files["model.onnx"])
    np.testing.assert_allclose(answers(OnnxModel(tmp_path / "m.onnx")), answers(model), rtol=1e-4)
    assert command("show", ADDRESS).stdout == command("show", FILE).stdout
    assert downloads(hub) == 1

    data = huggingface_hub.ModelCard(repo.files["README.md"].decode()).data
    assert (data.library_name, data.pipeline_tag, data.license) == ("descent-zoo", "tabular-regression", "mit")
    stated = {each.metric_type: each.metric_value for each in data.eval_results}
    assert stated["rmse"] == model.card["scores"]["validation"]["rmse"]


def test_a_revision_stays_while_main_moves_on_and_both_work_offline(hub, monkeypatch):
    first, second = zoo.load(FILE), zoo.load("yacht-resistance")
    pinned = first.publish(ADDRESS, public=True)
    zoo.load(ADDRESS)
    second.publish(ADDRESS, public=True)
    assert b"license: cc-by-4.0" in hub.repos["ada/pump"].files["README.md"]
    monkeypatch.delenv("HF_TOKEN")
    for hub.down, constants.HF_HUB_OFFLINE in ((False, False), (True, False), (False, True)):
        hub.requests.clear()
        assert (zoo.load(pinned).schema, zoo.load(ADDRESS).schema) == (first.schema, second.schema)
    assert not hub.requests
    with pytest.raises(zoo.ZooError, match="not in the cache, and the Hub cannot be reached"):
        zoo.load("hf://ada/other")


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://ada/absent", "does not exist, or is private"),
        ("hf://ada/private", "does not exist, or is private"),
        ("hf://ada/gated", "is gated"),
        ("hf://ada/bert", "is no model of descent-zoo"),
        ("hf://ada/bert@v9", "names no branch, tag or commit"),
        ("hf://ada", "hf://OWNER/NAME"),
        ("hf://ada/bert@../x", "hf://OWNER/NAME"),
    ],
)
def test_each_failure_to_fetch_has_its_own_message(address, message, hub, command, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    hub.add("ada/bert", {"config.json": b"{}"})
    for state in ("private", "gated"):
        hub.add(f"ada/{state}", {"model.zoo": FILE.read_bytes()}, **{state: True})
    assert message in command("show", address, fails=True).stderr


def test_a_damaged_download_is_refused_and_does_not_stay_in_the_cache(hub):
    hub.add("ada/pump", {"model.zoo": FILE.read_bytes()})
    hub.garbled = 2
    with pytest.raises(zoo.ZooError, match="damaged"):
        zoo.load(ADDRESS)
    np.testing.assert_array_equal(answers(zoo.load(ADDRESS)), answers(zoo.load(FILE)))


def test_an_oversized_file_is_not_downloaded(hub, monkeypatch):
    hub.add("ada/pump", {"model.zoo": FILE.read_bytes()})
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with pytest.raises(zoo.ZooError, match="too large"):
        zoo.load(ADDRESS)
    assert downloads(hub) == 0


@pytest.mark.parametrize(
    ("arguments", "token", "message"),
    [
        (["hf://ada/open"], TOKEN, "is public, so nothing was uploaded"),
        (["hf://ada/bert", "--public"], TOKEN, "is private, so nothing was uploaded"),
        (["hf://ada/bert"], TOKEN, "holds something other"),
        ([f"{ADDRESS}@v1"], TOKEN, "Leave out @v1"),
        ([ADDRESS, "--licence", "My own"], TOKEN, "identifiers"),
        ([ADDRESS], "another", "refused your token"),
        ([ADDRESS], "", "hf auth login"),
    ],
)
def test_a_refused_publication_sends_and_changes_nothing(arguments, token, message, hub, command, monkeypatch):
    hub.add("ada/open", {})
    hub.add("ada/bert", {"config.json": b"{}"}, private=True)
    before = repr(hub.repos)
    monkeypatch.setenv("HF_TOKEN", token)
    assert message in command("publish", "yacht-resistance", *arguments, fails=True).stderr
    assert repr(hub.repos) == before and not hub.objects


def test_users_text_stays_text_in_the_model_card():
    text = "<img src=x> [a](b) | `c` **d** _e_ $$f$$ {{ 7*7 }} &amp; \\( www.g.test"
    model = zoo.load(FIXTURES / "format-2" / "classification")
    columns = (dataclasses.replace(model.schema.columns[0], name=text), *model.schema.columns[1:])
    schema = dataclasses.replace(model.schema, columns=columns, targets=(text,), classes=(text, "\n# h"))
    model.card["data"]["name"] = "\n---\nlicense: other\n"
    card = huggingface_hub.ModelCard(model_card(model.card, schema, Repository("ada/a_b.c"), None))
    page = MarkdownIt().enable("table").render(card.text)
    assert card.data.license is None
    assert not any(tag in page for tag in ("<img", "<a ", "<em", "<strong", "<code>c")) and page.count("<h1>") == 1
    assert f"<td>{text}</td>" in unescape(page) and 'zoo.load("hf://ada/a_b.c")' in unescape(page)


def test_nothing_else_imports_the_client_and_its_absence_is_explained():
    script = "import sys, zoo; sys.modules['huggingface_hub'] = None; zoo.load('digits'); zoo.load('hf://ada/pump')"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "hf://ada/pump needs the extra `hub`" in result.stderr.splitlines()[-1]
