"""Certificates from `openssl req -x509`, served by Python and named as `tls.ca`."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from support import ProjectCase

P256 = "-newkey ec -pkeyopt ec_paramgen_curve:P-256"
FOR_HOST = "-addext subjectAltName=IP:127.0.0.1"
CERTIFICATES = [
    (f"{P256} {FOR_HOST} -addext extendedKeyUsage=serverAuth,clientAuth", 0, "PASS"),
    (f"{P256} {FOR_HOST} -addext extendedKeyUsage=clientAuth", 3, "is not one for a server"),
    (f"{P256} -addext subjectAltName=email:shop@example.com", 3, "lists no host as a subjectAltName"),
    (f"{P256} {FOR_HOST} -addext 1.2.3.4=critical,ASN1:NULL", 3, "has a critical extension"),
    (f"{P256} {FOR_HOST} -set_serial 0x{'7f' * 30}", 3, "is malformed"),
    (f"-newkey rsa:1024 {FOR_HOST}", 3, "at least 2048 bits"),
    (f"-newkey ed448 {FOR_HOST}", 3, "Ed448"),
]


class Answer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(204)
        self.end_headers()


class Tls(ProjectCase):
    def serve(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers("DEFAULT@SECLEVEL=0")
        context.load_cert_chain(self.folder / "server.pem", self.folder / "server.key")
        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Answer))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        return server.server_port

    def test_a_certificate_is_trusted_or_refused_in_words(self):
        for options, code, words in CERTIFICATES:
            with self.subTest(options):
                request = f"openssl req -x509 -noenc -subj /CN=shop -out server.pem -keyout server.key {options}"
                self.command(*request.split())
                step = {"GET": f"https://127.0.0.1:{self.serve()}/", "tls": {"ca": "server.pem"}}
                self.write("test.json", json.dumps({"seamtest": 1, "steps": [step]}))
                self.assertIn(words, self.seamtest("run", "test.json", code=code))
