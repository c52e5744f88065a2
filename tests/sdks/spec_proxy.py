"""A loopback proxy that holds every answer the SDKs get against the protocol's OpenAPI file."""

import json
import re
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from jsonschema import Draft202012Validator


class Spec:
    def __init__(self, file: Path):
        self.document = yaml.safe_load(file.read_text(encoding="utf-8"))

    def violations(self, method: str, path: str, status: int, body: bytes) -> list[str]:
        response = self._responses(method, path).get(str(status))
        if response is None:
            return ["the spec lists no such response"]
        if "$ref" in response:
            response = self.document["components"]["responses"][response["$ref"].split("/")[-1]]
        schema = response["content"]["application/json"]["schema"]
        return self.departures(schema, json.loads(body))

    def departures(self, schema: dict, value: object) -> list[str]:
        validator = Draft202012Validator({**schema, "components": self.document["components"]})
        return [f"{e.json_path}: {e.message}" for e in validator.iter_errors(value)]

    def _responses(self, method: str, path: str) -> dict:
        for template, operations in self.document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
                return operations.get(method.lower(), {}).get("responses", {})
        return {}


class SpecProxy(ThreadingHTTPServer):
    """Forwards to `upstream` while it is entered, collecting what the spec does not allow."""

    def __init__(self, upstream: str, spec: Spec):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.upstream = urlsplit(upstream).netloc
        self.spec = spec
        self.checked = 0
        self.violations: list[str] = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def check(self, method: str, path: str, status: int, body: bytes) -> None:
        try:
            found = self.spec.violations(method, path, status, body)
        except ValueError as error:
            found = [f"the body is not JSON: {error}"]
        self.violations += [f"{method} {path} {status}: {violation}" for violation in found]
        self.checked += 1


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        upstream = HTTPConnection(self.server.upstream, timeout=30)
        upstream.request(self.command, self.path, request or None, dict(self.headers))
        response = upstream.getresponse()
        body = response.read()
        upstream.close()

        self.server.check(self.command, urlsplit(self.path).path, response.status, body)

        self.send_response_only(response.status)
        for name, value in response.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = forward
