"""grpcio as a client and as a server, and grpcurl."""

import json
import queue
import sys
import threading
from concurrent import futures

import grpc
from google.protobuf import any_pb2
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_status import rpc_status
from support import HERE, PATIENCE, ProjectCase

sys.path.append(str(HERE))
messages, services = grpc.protos_and_services("talk.proto")
Note = messages.Note
LARGEST = 2**64 - 1

MOCK = """
setup: [exec: "cp {{tls.ca}} ca.pem"]
services:
  secure: {proto: talk.proto, tls: true, target: "{{mock.address}}"}
  mock:
    proto: talk.proto
    fixtures:
      - when: {grpc: One, json: {text: refuse}}
        then:
          status: NotFound
          text: "gone ✓"
          details: [{"@type": type.googleapis.com/google.rpc.ErrorInfo, reason: GONE}]
      - when: {grpc: One}
        then: {json: "{{request.json}}", trailers: {x-raw-bin: AP8, x-many: [a, b]}}
      - {when: {grpc: Down}, then: {messages: [{number: 1}, {number: 2}]}}
      - {when: {grpc: Up, messages: {$len: 2}}, then: {json: {number: 3}}}
      - {when: {grpc: Both}, then: {json: "{{request.json}}"}}
"""


class Talker(services.TalkServicer):
    def __init__(self):
        self.entered, self.cancelled = threading.Event(), threading.Event()

    def One(self, note, context):
        if note.text == "refuse":
            detail = any_pb2.Any()
            detail.Pack(error_details_pb2.ErrorInfo(reason="GONE"))
            context.abort_with_status(
                rpc_status.to_status(status_pb2.Status(code=5, message="gone ✓", details=[detail]))
            )
        if note.text == "hang":
            context.add_callback(self.cancelled.set)
            self.entered.set()
            self.cancelled.wait(PATIENCE)
        if note.text == "deadline":
            return Note(number=int(context.time_remaining()))
        context.set_trailing_metadata([("x-raw-bin", b"\x00\xff"), ("x-many", "a"), ("x-many", "b")])
        return note

    def Down(self, note, context):
        yield from [Note(number=1), Note(number=2)]

    def Up(self, notes, context):
        return Note(number=sum(note.number for note in notes))

    def Both(self, notes, context):
        yield from notes


class Grpc(ProjectCase):
    def serve(self, credentials=None):
        self.talker = Talker()
        server = grpc.server(futures.ThreadPoolExecutor(4), compression=grpc.Compression.Gzip)
        services.add_TalkServicer_to_server(self.talker, server)
        reflection.enable_server_reflection(["talk.Talk"], server)
        anywhere = "127.0.0.1:0"
        port = server.add_secure_port(anywhere, credentials) if credentials else server.add_insecure_port(anywhere)
        server.start()
        self.addCleanup(server.stop, None)
        return f"127.0.0.1:{port}"

    def channel(self, url):
        return self.enterContext(grpc.insecure_channel(url.removeprefix("http://")))

    def check_every_kind_of_call(self, channel):
        talk = services.TalkStub(channel)
        note = Note(text="x" * 300_000, number=LARGEST)
        answer, call = talk.One.with_call(note, timeout=PATIENCE, compression=grpc.Compression.Gzip)
        self.assertEqual(answer, note)
        trailers = [("x-many", "a"), ("x-many", "b"), ("x-raw-bin", b"\x00\xff")]
        self.assertEqual(sorted(tuple(pair) for pair in call.trailing_metadata()), trailers)
        self.assertEqual([note.number for note in talk.Down(Note(), timeout=PATIENCE)], [1, 2])
        self.assertEqual(talk.Up(iter([Note(number=1), Note(number=2)]), timeout=PATIENCE).number, 3)

        # Each answer is awaited before the next message goes out, so nothing may wait for the stream's end.
        outbox = queue.Queue()
        answers = talk.Both(iter(outbox.get, None), timeout=PATIENCE)
        for number in (1, 2):
            outbox.put(Note(number=number))
            self.assertEqual(next(answers).number, number)
        outbox.put(None)
        self.assertEqual(list(answers), [])

        with self.assertRaises(grpc.RpcError) as refusal:
            talk.One(Note(text="refuse"), timeout=PATIENCE)
        status, info = rpc_status.from_call(refusal.exception), error_details_pb2.ErrorInfo()
        status.details[0].Unpack(info)
        self.assertEqual((status.code, status.message, info.reason), (5, "gone ✓", "GONE"))

    def test_grpcio_calls_a_mock(self):
        urls = self.up(MOCK)
        channel = self.channel(urls["mock"])
        self.check_every_kind_of_call(channel)
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
        self.assertEqual(health.status, health_pb2.HealthCheckResponse.SERVING)
        reflected = ProtoReflectionDescriptorDatabase(channel)
        self.assertEqual(reflected.FindFileContainingSymbol("talk.Talk").name, "talk.proto")

        trust = grpc.ssl_channel_credentials((self.folder / "ca.pem").read_bytes())
        self.check_every_kind_of_call(self.enterContext(grpc.secure_channel(urls["secure"][len("https://") :], trust)))

    def test_grpcio_calls_grpcio_through_the_proxy(self):
        address = self.serve()
        self.check_every_kind_of_call(self.channel(address))
        proxied = self.channel(self.up(f"services: {{real: {{proto: reflection, target: '{address}'}}}}")["real"])
        self.check_every_kind_of_call(proxied)

        talk = services.TalkStub(proxied)
        self.assertIn(talk.One(Note(text="deadline"), timeout=1000).number, range(900, 1011))
        pending = talk.One.future(Note(text="hang"))
        self.assertTrue(self.talker.entered.wait(PATIENCE))
        pending.cancel()
        self.assertTrue(self.talker.cancelled.wait(PATIENCE))

    def test_seamtest_calls_grpcio_knowing_it_only_by_reflection(self):
        self.write(
            "test.yaml",
            """
seamtest: 1
steps:
  - grpc: talk.Talk/One
    target: "{{server}}"
    gzip: true
    json: &note {text: "{{long}}", number: 18446744073709551615}
    expect: {json: *note, trailers: {x-raw-bin: AP8, x-many: [a, b]}}
  - {grpc: Down, target: "{{server}}", expect: {messages: [{number: 1}, {number: 2}]}}
  - {grpc: Up, target: "{{server}}", messages: [{number: 1}, {number: 2}], expect: {json: {number: 3}}}
  - {grpc: Both, target: "{{server}}", messages: &notes [{text: a}, {text: b}], expect: {messages: *notes}}
  - grpc: One
    target: "{{server}}"
    json: {text: refuse}
    expect: {status: NotFound, text: "gone ✓", details: [{reason: GONE}]}
  - {grpc: One, target: "{{server}}", json: {text: hang}, timeout: 100ms, expect: {status: DeadlineExceeded}}
""",
        )
        self.seamtest("run", "-V", f"server={self.serve()}", "-V", "long=" + "x" * 5000)

    def test_a_server_that_asks_for_a_client_certificate(self):
        key = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        self.command(*key, "-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.pem")
        leaf = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-subj", "/CN=leaf", "-keyout", "leaf.key", "-out", "leaf.pem"]
        self.command(*key, *leaf, *signed)
        ca, certificate, secret = ((self.folder / name).read_bytes() for name in ("ca.pem", "leaf.pem", "leaf.key"))
        address = self.serve(grpc.ssl_server_credentials([(secret, certificate)], ca, require_client_auth=True))

        whole = {"ca": "ca.pem", "cert": "leaf.pem", "key": "leaf.key"}
        for tls, code in [(whole, 0), ({"ca": "ca.pem"}, 3), ({"cert": "leaf.pem", "key": "leaf.key"}, 3)]:
            step = {"grpc": "One", "target": address, "proto": "talk.proto", "tls": tls}
            self.write("test.json", json.dumps({"seamtest": 1, "steps": [step]}))
            self.seamtest("run", "test.json", code=code)

        service = {"proto": "talk.proto", "target": {"url": address, "tls": whole}}
        self.check_every_kind_of_call(self.channel(self.up(f"services: {json.dumps({'real': service})}")["real"]))

    def test_grpcurl_finds_and_calls_a_mock(self):
        address = self.up(MOCK)["mock"].removeprefix("http://")
        self.assertIn("talk.Talk", self.command("grpcurl", "-plaintext", address, "list").decode().split())
        answer = self.command("grpcurl", "-plaintext", "-d", '{"text": "hello"}', address, "talk.Talk/One")
        self.assertEqual(json.loads(answer), {"text": "hello"})
