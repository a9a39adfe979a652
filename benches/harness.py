"""Starts servers on loopback, times commands, and holds figures against their targets."""

import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

SEAMTEST = os.environ["SEAMTEST"]
PATIENCE = 300
BODY = {
    "id": 7,
    "name": "A desk lamp with a long arm",
    "price": 49.5,
    "currency": "EUR",
    "tags": ["light", "office", "sale"],
    "stock": {"left": 12, "warehouse": "north"},
    "updated": "2026-01-02T03:04:05Z",
}
NGINX = """
daemon off; master_process off; pid {port}.pid; error_log stderr; events {{ worker_connections 4096; }}
http {{ access_log off; keepalive_requests 1000000000; {upstream}
        server {{ listen 127.0.0.1:{port}; location / {{ {answer} }} }} }}
"""


class Missing(Exception):
    """A peer is not installed."""


@dataclass
class Figure:
    what: str
    value: float
    detail: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def is_met(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)

    def __str__(self) -> str:
        target = f">= {self.at_least}" if self.at_least else f"<= {self.at_most}" if self.at_most else ""
        verdict = "" if not target else "met" if self.is_met() else "MISSED"
        return f"{verdict:6} {self.what:62} {self.value:7.2f} {target:8} {self.detail}"


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def peak_mib(self) -> float:
        return number(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text()) / 1024

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(PATIENCE)


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if not found:
        raise RuntimeError(f"`{pattern}` is not in:\n{text}")
    return float(found[1])


def need(*programs: str) -> None:
    for program in programs:
        if not shutil.which(program):
            raise Missing(program)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Bench(ExitStack):
    """A project folder. Leaving it stops the servers that were started in it."""

    def __init__(self, folder: Path, is_quick: bool) -> None:
        super().__init__()
        self.folder, self.is_quick = folder, is_quick
        self.seconds = 2 if is_quick else 5
        self.write("seamtest.toml", "")

    def write(self, name: str, content: object) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def output(self, *words: str) -> str:
        ran = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE, check=False)
        if ran.returncode:
            raise RuntimeError(f"{' '.join(words)} exited with {ran.returncode}:\n{(ran.stdout + ran.stderr)[-2000:]}")
        return ran.stdout + ran.stderr

    def time(self, *words: str) -> float:
        started = time.perf_counter()
        self.output(*words)
        return time.perf_counter() - started

    def peak_mib(self, *words: str) -> float:
        need("time")
        return number(r"peak=(\d+)", self.output("time", "-f", "peak=%M", *words)) / 1024

    def medians(self, *measures: Callable[[], float], rounds: int = 3) -> list[float]:
        """They take turns, so that a slow moment of the machine hits all alike."""
        results = [[measure() for measure in measures] for _ in range(rounds)]
        return [statistics.median(column) for column in zip(*results, strict=True)]

    def start(self, port: int, *words: str) -> Server:
        server = Server(subprocess.Popen(words, cwd=self.folder, stdout=subprocess.DEVNULL), port)
        self.callback(server.stop)
        deadline = time.monotonic() + PATIENCE
        while server.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return server
            time.sleep(0.01)
        raise RuntimeError(f"{words[0]} did not start")

    def nginx(self, target: Server | None = None) -> Server:
        """It answers `BODY`, or passes calls on to `target` over connections that it keeps."""
        need("nginx")
        port, upstream = free_port(), ""
        answer = f"default_type application/json; return 200 '{json.dumps(BODY)}';"
        if target:
            upstream = f"upstream u {{ server 127.0.0.1:{target.port}; keepalive 64; keepalive_requests 1000000000; }}"
            answer = "proxy_pass http://u; proxy_http_version 1.1; proxy_set_header Connection '';"
        self.write(f"{port}.conf", NGINX.format(port=port, upstream=upstream, answer=answer))
        return self.start(port, "nginx", "-p", str(self.folder), "-c", f"{port}.conf")

    def seamtest_up(self, service: dict[str, object], *flags: str) -> Server:
        port = free_port()
        self.write(
            f"{port}.json", {"seamtest": 1, "kind": "Environment", "services": {"s": {"address": port, **service}}}
        )
        return self.start(port, SEAMTEST, "up", "-q", f"{port}.json", *flags)

    def wrk(self, url: str, seconds: int = 0) -> float:
        need("wrk")
        text = self.output("wrk", "-t1", "-c32", f"-d{seconds or self.seconds}s", url)
        if "Non-2xx" in text:
            raise RuntimeError(text)
        return number(r"Requests/sec:\s*([\d.]+)", text)
