"""Getting an encoder by name, with the real client and a stand-in for Hugging Face."""

import hashlib
import json
import shutil
import socket
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import huggingface_hub
import numpy as np
import onnx
import pytest
from encoders import TEXTS, WIDTH, WORDS, change, embed, tiny_encoder
from huggingface_hub import constants, hf_hub_download, snapshot_download
from onnx import TensorProto, helper, numpy_helper

import bayestopics as bt

COMMIT = "c0ffee00" * 5
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), WIDTH)).astype(np.float32)


class Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.reply(403)

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.asked.append(path)
        files = {
            file.relative_to(hub.folder).as_posix(): file.read_bytes()
            for file in hub.folder.rglob("*")
            if file.is_file()
        }
        if refusal := next((hub.refuses[part] for part in hub.refuses if part in path), None):
            self.reply(*refusal)
        elif "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(content), "oid": digest(content)}
                for name, content in files.items()
            ]
            self.reply(200, content=json.dumps(tree).encode())
        elif path.startswith("/api/models/"):
            about = {"id": hub.name, "sha": COMMIT, "siblings": [{"rfilename": f} for f in files]}
            self.reply(200, content=json.dumps(about).encode())
        elif (content := files.get(path.split("/", 5)[-1])) is not None:
            self.reply(200, {"ETag": digest(content), "X-Repo-Commit": COMMIT}, content)
        else:
            self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT})

    do_HEAD = do_GET

    def reply(self, status, headers=None, content=b""):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def digest(content):
    return hashlib.sha1(content).hexdigest()


def connect(monkeypatch, endpoint, proxy=""):
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.setenv(name, proxy if name == "https_proxy" else "")
    huggingface_hub.close_session()


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A hub with one encoder, which pools in a way that only its settings tell."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.name, hub.folder = f"tiny/{uuid.uuid4().hex}", tmp_path / "published"
        hub.asked, hub.refuses, hub.address = [], {}, f"127.0.0.1:{hub.server_port}"
        tiny_encoder(hub.folder, pooling="max_tokens")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        connect(monkeypatch, f"http://{hub.address}")
        threading.Thread(target=hub.serve_forever, args=[0.01]).start()
        yield hub
        hub.shutdown()
    huggingface_hub.close_session()


def cut_off(site, monkeypatch, how):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = f"http://127.0.0.1:{listener.getsockname()[1]}"
    if how == "offline":
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    elif how == "no network":
        connect(monkeypatch, closed)
    else:
        proxy = closed if how == "proxy is down" else f"http://{site.address}"
        connect(monkeypatch, f"https://{site.address}", proxy)


def add_graph(folder, path="onnx/model.onnx", outside=None):
    """Add a graph whose states are rows of TABLE, and return its embeddings of TEXTS."""
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(TABLE, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (folder / path).parent.mkdir(exist_ok=True)
    options = {"save_as_external_data": bool(outside), "location": outside, "size_threshold": 0}
    onnx.save(model, str(folder / path), **options)
    rows = np.array([TABLE[[1, 2, *map(WORDS.index, t.split())]].max(axis=0) for t in TEXTS])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def fetch(site, *names):
    """Cache files one by one, as Sentence Transformers does. By default: all outside onnx/."""
    for name in names or [path.name for path in site.folder.glob("*.*")] + ["pool/config.json"]:
        hf_hub_download(site.name, name)


def fitted(name):
    corpus = bt.Corpus.from_texts(TEXTS, embed=name, n_jobs=1)
    return bt.Mixture(2, max_iter=4, tol=0, random_state=0, n_jobs=1).fit(corpus)


@pytest.mark.parametrize("how", ["offline", "no network", "proxy is down", "proxy refuses"])
@pytest.mark.parametrize("cached", ["all", "no onnx/", "file by file", "nothing"])
def test_without_the_hub_a_cached_encoder_runs(site, monkeypatch, how, cached):
    expected, from_graph = embed(TEXTS, site.folder), add_graph(site.folder)
    (site.folder / "onnx/tokenizer_config.json").write_text("{}")
    if cached == "file by file":
        fetch(site)
    elif cached != "nothing":
        snapshot_download(site.name, ignore_patterns=None if cached == "all" else "onnx/*")
    cut_off(site, monkeypatch, how)
    if cached == "nothing":
        with pytest.raises(bt.InputError, match=r"network and any proxy.*embed=FOLDER"):
            embed(TEXTS, site.name)
        return
    corpus = bt.Corpus.from_texts(TEXTS, embed=site.name, n_jobs=1)
    assert np.allclose(corpus.embeddings, from_graph if cached == "all" else expected, atol=1e-6)
    assert corpus.encoder.revision == COMMIT


def test_cached_weights_run_when_only_the_graph_is_out_of_reach(site):
    expected = embed(TEXTS, site.folder)
    add_graph(site.folder, outside="model.onnx_data")
    fetch(site)
    site.refuses["model.onnx_data"] = (403,)
    np.testing.assert_array_equal(embed(TEXTS, site.name), expected)


@pytest.mark.parametrize("settings", [[], ["modules.json"]])
def test_cached_weights_without_their_pooling_are_refused(site, monkeypatch, settings):
    fetch(site, "config.json", "tokenizer.json", "model.safetensors", *settings)
    cut_off(site, monkeypatch, "offline")
    with pytest.raises(bt.InputError, match="cannot get the encoder"):
        embed(TEXTS, site.name)


def test_a_model_finds_its_encoder_without_asking_the_hub(site):
    model = fitted(site.name)
    site.asked.clear()
    found = bt.read(TEXTS, like=model, n_jobs=1).embeddings
    np.testing.assert_array_equal(found, embed(TEXTS, site.folder))
    assert not site.asked


def test_a_model_fetches_the_graph_if_the_cached_weights_cannot_run(site):
    change(site.folder / "config.json", model_type="mpnet")
    expected, model = add_graph(site.folder), fitted(site.name)
    shutil.rmtree(constants.HF_HUB_CACHE)
    fetch(site)
    assert np.allclose(bt.read(TEXTS, like=model, n_jobs=1).embeddings, expected, atol=1e-6)


@pytest.mark.parametrize("graph", ["onnx/model.onnx", "model.onnx"])
@pytest.mark.parametrize("outside", ["model.onnx_data", "model.onnx.data"])
def test_weights_beside_the_graph_are_fetched_and_nothing_needless(site, graph, outside):
    expected = add_graph(site.folder, graph, outside)
    needless = ("modeling.py", "pytorch_model.bin", "model_O4.onnx", "model.safetensors")
    for name in needless[:-1]:
        (site.folder / name).write_text(name)
    for given in (site.folder, site.name):
        assert np.allclose(embed(TEXTS, given), expected, atol=1e-6)
    assert not [path for path in site.asked if path.endswith(needless)]


@pytest.mark.parametrize("outside", ["model.onnx_data", "model.onnx.data"])
def test_weights_beside_the_graph_may_be_links_to_a_shared_store(tmp_path, outside):
    tiny_encoder(folder := tmp_path / "snapshot", pooling="max_tokens")
    expected = add_graph(folder, outside=outside)
    for file in list((folder / "onnx").iterdir()):
        (store := tmp_path / digest(file.read_bytes())).mkdir()
        file.symlink_to(file.rename(store / "blob"))
    assert np.allclose(embed(TEXTS, folder), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("path", "status", "headers", "message"),
    [
        ("/resolve/", 401, {"X-Error-Code": "GatedRepo"}, "gated. Accept its terms"),
        ("/resolve/", 403, {"X-Error-Code": "GatedRepo"}, "gated. Accept its terms"),
        ("/", 401, {"X-Error-Code": "RepoNotFound"}, "spelling. If it is private"),
        ("/", 401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "token was"),
    ],
)
def test_a_closed_encoder_says_how_to_log_in(site, path, status, headers, message):
    site.refuses[path] = (status, headers)
    with pytest.raises(bt.InputError, match=f"{message}.*hf auth login"):
        embed(TEXTS, site.name)


def test_an_impossible_name_is_not_blamed_on_the_network(site):
    with pytest.raises(bt.InputError, match="Check its spelling"):
        embed(TEXTS, "my models/encoder")
