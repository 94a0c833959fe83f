"""A Hub on loopback, with the calls that `huggingface_hub` makes to create a repository, commit by LFS and download."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "stand-in-token"


@dataclass
class Repo:
    private: bool = False
    gated: bool = False
    commits: dict = field(default_factory=dict)

    def commit(self, files):
        name = hashlib.sha1(repr((list(self.commits), files)).encode()).hexdigest()
        self.commits[name] = self.files | files
        return name

    @property
    def files(self):
        return self.commits[self.main] if self.commits else {}

    @property
    def main(self):
        return next(reversed(self.commits))


class StandIn(ThreadingHTTPServer):
    """While it is `down` it drops each connection. `garbled` is the number of downloads still to get a wrong byte."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.objects, self.requests, self.down, self.garbled = {}, {}, [], False, 0

    def add(self, name, files, **state):
        self.repos[name] = Repo(**state)
        return self.repos[name].commit({".gitattributes": b"", **files})


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        path = urlsplit(self.path).path
        self.server.requests.append((self.command, path))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.owner = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if self.server.down:
            return None
        for pattern, route in {
            r"/api/repos/create": self.create,
            r"/api/validate-yaml": lambda: self.reply({"errors": [], "warnings": []}),
            r"/api/models/([^/]+/[^/]+)": self.info,
            r"/api/models/([^/]+/[^/]+)/preupload/main": self.preupload,
            r"/api/models/([^/]+/[^/]+)/commit/main": self.commit,
            r"/([^/]+/[^/]+)\.git/info/lfs/objects/batch": self.batch,
            r"/objects/(\w+)": self.store,
            r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)": self.resolve,
        }.items():
            if found := re.fullmatch(pattern, path):
                if self.command == "POST" and not self.owner:
                    return self.reply({}, 401, {"X-Error-Message": "Invalid credentials in Authorization header"})
                return route(*map(unquote, found.groups()))
        return self.reply({"error": f"The stand-in has no {path}"}, 400)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def reply(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def log_message(self, *arguments):
        pass

    def create(self):
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        if not (existed := name in self.server.repos):
            self.server.add(name, {}, private=asked.get("visibility") == "private")
        self.reply({"url": f"{self.server.url}/{name}"}, 409 if existed else 200)

    def info(self, name):
        if not (repo := self.server.repos.get(name)):
            return self.reply({}, 401, {"X-Error-Code": "RepoNotFound"})
        files = [{"rfilename": each} for each in repo.files]
        return self.reply({"id": name, "private": repo.private, "sha": repo.main, "siblings": files})

    def preupload(self, name):
        files = [
            {**each, "uploadMode": "lfs" if each["path"].endswith((".zoo", ".onnx")) else "regular"}
            for each in json.loads(self.body)["files"]
        ]
        self.reply({"files": [{**each, "shouldIgnore": False} for each in files]})

    def batch(self, name):
        objects = json.loads(self.body)["objects"]
        for each in objects:
            each["actions"] = {"upload": {"href": f"{self.server.url}/objects/{each['oid']}"}}
        self.reply({"transfer": "basic", "objects": objects})

    def store(self, oid):
        self.server.objects[oid] = self.body
        self.reply({}, 200 if hashlib.sha256(self.body).hexdigest() == oid else 400)

    def commit(self, name):
        entries = [json.loads(line)["value"] for line in self.body.splitlines()[1:]]
        files = {
            each["path"]: self.server.objects[each["oid"]] if "oid" in each else base64.b64decode(each["content"])
            for each in entries
        }
        commit = self.server.repos[name].commit(files)
        self.reply({"commitOid": commit, "commitUrl": f"{self.server.url}/{name}/commit/{commit}"})

    def resolve(self, name, revision, file):
        repo = self.server.repos.get(name)
        if not repo or (repo.private and not self.owner):
            return self.reply({}, 401, {"X-Error-Code": "RepoNotFound"})
        if repo.gated and not self.owner:
            return self.reply({}, 401, {"X-Error-Code": "GatedRepo"})
        if (commit := repo.main if revision == "main" else revision) not in repo.commits:
            return self.reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
        if (content := repo.commits[commit].get(file)) is None:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if self.command == "GET" and self.server.garbled:
            self.server.garbled -= 1
            middle = len(content) // 2
            content = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
        return self.reply(content, headers=headers)
