"""Real servers on free ports, each started once, and a test case that runs a client through a seam."""

import atexit
import functools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import threading
from pathlib import Path

from support import HERE, ProjectCase

SERVERS = HERE.resolve().parent.parent / "examples/orders/servers"
os.environ.setdefault("NODE_PATH", str(HERE.resolve().parent.parent / "target/tools/node/node_modules"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def folder():
    made = tempfile.TemporaryDirectory()
    atexit.register(made.cleanup)
    os.chmod(made.name, 0o755)
    return Path(made.name)


def start(words, sign_of_life):
    log = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    server = subprocess.Popen(list(map(str, words)), start_new_session=True, **log)
    atexit.register(server.wait)
    atexit.register(os.killpg, server.pid, signal.SIGKILL if "rabbitmq" in str(words[0]) else signal.SIGINT)
    seen = []
    for line in server.stdout:
        if sign_of_life in line:
            threading.Thread(target=server.stdout.read, daemon=True).start()
            return
        seen.append(line)
    raise AssertionError("".join(seen))


@functools.cache
def certificate():
    """The files of a certificate for 127.0.0.1 and of its key."""
    files = [folder() / name for name in ("server.pem", "server.key")]
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -subj /CN=server".split()
    subprocess.run(
        [*words, "-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]],
        check=True,
        capture_output=True,
    )
    if os.geteuid() == 0:
        subprocess.run(["chown", "postgres", files[1]], check=True)
    return files


@functools.cache
def postgres():
    port, (pem, key) = free_port(), certificate()
    tls = ["--ssl=on", f"--ssl_cert_file={pem}", f"--ssl_key_file={key}"]
    start([SERVERS / "postgres", folder(), port, *tls], "ready to accept connections")
    return f"postgresql://shop:shop-password@127.0.0.1:{port}/postgres"


@functools.cache
def redis():
    """Its plain URL, and the one with TLS."""
    plain, secure, (pem, key) = free_port(), free_port(), certificate()
    tls = ["--tls-port", secure, "--tls-cert-file", pem, "--tls-key-file", key, "--tls-auth-clients", "no"]
    own = ["--bind", "127.0.0.1", "--port", plain, "--save", "", "--requirepass", "cache-password"]
    start(["redis-server", *own, *tls], "Ready to accept connections")
    return f"redis://:cache-password@127.0.0.1:{plain}/2", f"rediss://:cache-password@127.0.0.1:{secure}/2"


@functools.cache
def rabbitmq():
    port = free_port()
    start([SERVERS / "rabbitmq", folder(), port, free_port(), free_port()], "Server startup complete")
    return f"amqp://guest:guest@127.0.0.1:{port}/"


class SeamCase(ProjectCase):
    """Its environment has one service, `seam`."""

    protocol = ""

    def target(self):
        return None

    def client(self, code, program=sys.executable):
        """A step that runs it with the seam's URL in the variable URL."""
        self.write("client", textwrap.dedent(code))
        return {"exec": [program, "client"], "env": {"URL": "{{seam.url}}", "PORT": "{{seam.port}}"}}

    def node(self, code):
        return self.client(f"(async () => {{ {code} }})()", "node")

    def run_steps(self, *steps, verdict="passed", service=None, **test):
        """Gives the summary of the execution."""
        seam = {"protocol": self.protocol, "target": self.target(), **(service or {})}
        seam = {key: value for key, value in seam.items() if value is not None}
        self.write("environment.yaml", json.dumps({"seamtest": 1, "kind": "Environment", "services": {"seam": seam}}))
        self.write("test.yaml", json.dumps({"seamtest": 1, "steps": steps, **test}))
        code = {"passed": 0, "failed": 1, "error": 3}[verdict]
        self.output = self.seamtest("run", "test.yaml", "--no-store", "--json", code=code)
        return json.loads(self.output)["tests"][0]["summary"]

    def calls_of(self, step, **options):
        """The request and the response of each call, in the order of their arrival."""
        calls = sorted(self.run_steps(step, **options).get("calls", []), key=lambda call: padded(call["started_at"]))
        return [{**call[self.protocol], "error": call.get("error")} for call in calls]

    def expecting(self, step, *calls):
        return {**step, "expect": {"calls": [{"service": "seam", **call} for call in calls]}}


def padded(timestamp):
    seconds, _, fraction = timestamp.rstrip("Z").partition(".")
    return seconds, fraction.ljust(9, "0")
