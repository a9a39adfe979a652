"""curl and httpbin, directly and through the proxy."""

import json
import logging
import threading
import zlib

import brotli
import httpbin
import junitparser
import zstandard
from support import ProjectCase
from werkzeug.serving import make_server

REQUESTS = [
    ["/get?a=1&a=2&b=%2525&c=x;y"],
    ["/anything/a%2Fb", "--path-as-is", "-H", "X-Twice: 1", "-H", "X-Twice: 2", "-H", "X-Comma: a, b"],
    ["/post", "--data-binary", '{"price": 1.50}', "-H", "Content-Type: application/json"],
    ["/post", "--data-binary", "chunked", "-H", "Transfer-Encoding: chunked"],
    ["/post", "--data-binary", "x" * 5000, "-H", "Expect: 100-continue"],
    ["/post", "-F", "upload=@talk.proto", "-H", "Content-Type: text/plain", "-o", "/dev/null"],
    ["/put", "-X", "PUT"],
    ["/get", "--head"],
    ["/gzip", "--compressed"],
    ["/deflate", "--compressed"],
    ["/brotli", "--compressed"],
    ["/status/204"],
    ["/status/418"],
    ["/etag/a", "-H", "If-None-Match: a"],
    ["/response-headers?X-Twice=1&X-Twice=2"],
    ["/cookies/set?a=1&b=2"],
    ["/stream-bytes/50000?seed=1&chunk_size=1000"],
    ["/range/100", "--range", "10-19"],
    ["/encoding/utf8"],
]


class Http(ProjectCase):
    def setUp(self):
        super().setUp()
        logging.getLogger("werkzeug").disabled = True
        server = make_server("127.0.0.1", 0, httpbin.app, threaded=True)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        self.address = f"127.0.0.1:{server.port}"

    def answer(self, base, path, *flags):
        """The final status line, the headers that are not about the connection or the time, and the body."""
        body = self.command("curl", "-sS", "-D", "head", "-H", f"Host: {self.address}", *flags, base + path)
        status, *headers = (self.folder / "head").read_text().strip().split("\n\n")[-1].splitlines()
        kept = sorted(line for line in headers if not line.lower().startswith(("date:", "connection:")))
        return status, kept, b"" if "--head" in flags else body

    def test_curl_gets_the_same_answers_through_the_proxy(self):
        proxy = self.up(f"services: {{real: {{target: '{self.address}'}}}}")["real"]
        for request in REQUESTS:
            with self.subTest(request[0]):
                self.assertEqual(self.answer(proxy, *request), self.answer(f"http://{self.address}", *request))

    def test_curl_speaks_http2_and_tls_to_a_mock(self):
        urls = self.up("""
setup: [exec: "cp {{tls.ca}} ca.pem"]
services:
  plain: {fixtures: [then: {text: hello}]}
  secure: {tls: true, fixtures: [then: {text: hello}]}
""")
        for flags in (["--http2-prior-knowledge", urls["plain"]], ["--cacert", "ca.pem", urls["secure"]]):
            self.assertEqual(self.command("curl", "-sS", "-w", " %{http_version}", *flags), b"hello 2")

    def test_seamtest_reads_httpbin_and_every_compression(self):
        packers = {"deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}
        steps = []
        for coding, pack in packers.items():
            (self.folder / coding).write_bytes(pack(json.dumps({"coding": coding}).encode()))
            calls = [{"service": "real", "json": {"coding": coding}, "count": 1}]
            headers = {"Content-Encoding": coding}
            steps.append({"POST": "{{real.url}}/post", "file": coding, "headers": headers, "expect": {"calls": calls}})
        for path, expected in [
            ("gzip", {"gzipped": True}),
            ("brotli", {"brotli": True}),
            ("cookies/set?a=1", {"cookies": {"a": "1"}}),
            ("redirect/3", {"url": {"$regex": "/get$"}}),
        ]:
            steps.append({"GET": "{{real.url}}/" + path, "expect": {"json": expected}})
        upload = {"files": {"upload": {"$contains": "service Talk"}}, "form": {"title": "Zoë"}}
        parts = {"title": "Zoë", "upload": {"file": "talk.proto"}}
        steps.append({"POST": "{{real.url}}/post", "multipart": parts, "expect": {"json": upload}})
        self.write("test.json", json.dumps({"seamtest": 1, "steps": steps}))
        self.write(
            "environment.yaml", f"{{seamtest: 1, kind: Environment, services: {{real: {{target: '{self.address}'}}}}}}"
        )
        self.seamtest("run")

    def test_junit_passes_an_independent_parser(self):
        tests = {
            "passes": "true",
            "fails <&> \x1b[31m ]]>": r"printf '\033[31m \000 \357\277\276 ]]>'; false",
            "errs": "{{undefined}}",
            "is flaky": "test -e tried || { touch tried; false; }",
        }
        documents = [{"seamtest": 1, "name": name, "steps": [{"exec": command}]} for name, command in tests.items()]
        self.write("tests.yaml", "\n---\n".join(map(json.dumps, documents)))
        self.seamtest("run", "--retries", "1", "--junit", "report.xml", code=3)
        (suite,) = junitparser.JUnitXml.fromfile(str(self.folder / "report.xml"))
        kinds = [[type(result).__name__ for result in case.result] for case in suite]
        self.assertEqual(kinds, [[], ["Failure"], ["Error"], []])
        self.assertIn("<flakyFailure", (self.folder / "report.xml").read_text())

        self.seamtest("run", "--stop-on-fail", "--junit", "report.xml", code=1)
        self.assertEqual(junitparser.JUnitXml.fromfile(str(self.folder / "report.xml")).skipped, 2)
        self.seamtest("run", "absent", "--junit", "report.xml", code=2)
        self.assertFalse((self.folder / "report.xml").exists())
