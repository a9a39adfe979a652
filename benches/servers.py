"""Mocks, the proxy and `seamtest bench`, each under load beside its peers."""

import importlib.util
import json
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import BODY, SEAMTEST, Bench, Figure, Missing, Server, free_port, need, number
from runners import write_tests

FIXTURES = 1000
PROTO = 'syntax = "proto3"; service Stock { rpc Get(Item) returns (Item); } message Item { string name = 1; }'


def rates(what: str, ours: float, theirs: float, at_least: float) -> Figure:
    return Figure(what, ours / theirs, f"{ours:,.0f} against {theirs:,.0f} a second", at_least=at_least)


def mock(bench: Bench) -> Iterator[Figure]:
    fixtures = [{"when": {"GET": f"/items/{n}"}, "then": {"json": BODY}} for n in range(FIXTURES)]
    ours, nginx = bench.seamtest_up({"fixtures": fixtures}), bench.nginx()
    ends = ["/items/0", f"/items/{FIXTURES - 1}"]
    *own, plain = bench.medians(*[partial(bench.wrk, url) for url in [*(ours.url + end for end in ends), nginx.url]])
    yield rates("a mock of 1,000 fixtures, the slower end: rate against nginx", min(own), plain, 1)

    fresh = bench.seamtest_up({"fixtures": fixtures})
    bench.wrk(fresh.url + ends[1], 5)
    early = fresh.peak_mib()
    bench.wrk(fresh.url + ends[1], 5 if bench.is_quick else 60)
    yield Figure("that mock: peak MiB", fresh.peak_mib(), at_most=40)
    yield Figure("that mock: peak after a further minute against 5 s", fresh.peak_mib() / early, at_most=1.05)

    peer = wiremock(bench)
    bench.wrk(peer.url + ends[1], 5 if bench.is_quick else 30)
    theirs = bench.medians(*[partial(bench.wrk, peer.url + end) for end in ends])
    yield rates("that mock: rate against a warm WireMock's faster end", min(own), max(theirs), 3)


def wiremock(bench: Bench) -> Server:
    need("java")
    jar = next(Path(os.environ["PEERS"]).glob("node_modules/wiremock/**/*.jar"), None)
    if not jar:
        raise Missing("WireMock")
    stubs = [
        {"request": {"method": "GET", "url": f"/items/{n}"}, "response": {"jsonBody": BODY}} for n in range(FIXTURES)
    ]
    bench.write("mappings/all.json", {"mappings": stubs})
    port = free_port()
    flags = ["--bind-address", "127.0.0.1", "--port", str(port), "--no-request-journal", "--disable-request-logging"]
    return bench.start(port, "java", "-jar", str(jar), *flags)


def proxy(bench: Bench) -> Iterator[Figure]:
    target = bench.nginx()
    servers = [bench.seamtest_up({"target": target.url}), bench.nginx(target)]
    ours, theirs = bench.medians(*[partial(bench.wrk, server.url) for server in servers])
    yield rates("the recording proxy: rate against nginx's", ours, theirs, 0.9)


def bench_rate(bench: Bench, *words: str) -> float:
    text = bench.output(SEAMTEST, "bench", *words, "-c", "32", "--duration", f"{bench.seconds}s", "--json", "-q")
    return float(json.JSONDecoder().raw_decode(text)[0]["requests"]["per_second"])


def threads(bench: Bench) -> Iterator[Figure]:
    """Each request takes hundreds of patterns, so that seamtest and not its peer uses the processor."""
    misses = [{"when": {"query": {"n": {"$regex": f"^{n}$"}}}, "then": {}} for n in range(FIXTURES)]
    service: dict[str, object] = {"fixtures": [*misses, {"then": {}}]}
    mocks = [bench.seamtest_up(service, "--threads", count) for count in "21"]
    two, one = bench.medians(*[partial(bench.wrk, f"{server.url}/?n=none") for server in mocks])
    yield rates("`up --threads 2`: rate against one thread", two, one, 1.6)

    bench.write("load/environment.json", {"seamtest": 1, "kind": "Environment"})
    paths = {f"$..tags[?@ != 'other {n}']": {"$len": 3} for n in range(100)}
    bench.write("load/checks.json", {"seamtest": 1, "steps": [{"GET": bench.nginx().url, "expect": {"paths": paths}}]})
    two, one = bench.medians(*[partial(bench_rate, bench, "load/checks.json", "--threads", count) for count in "21"])
    yield rates("`bench --threads 2`: rate against one thread", two, one, 1.6)


def load(bench: Bench) -> Iterator[Figure]:
    url, duration = bench.nginx().url, f"{bench.seconds}s"
    test = write_tests(bench, "yaml", 1, url)

    seamtest = partial(bench_rate, bench, test)

    def oha() -> float:
        return number(r"Requests/sec:\s*([\d.]+)", bench.output("oha", "--no-tui", "-c", "32", "-z", duration, url))

    ours, of_wrk = bench.medians(seamtest, partial(bench.wrk, url))
    yield rates("bench, checking status and a field: rate against wrk", ours, of_wrk, 0.8)
    need("oha")
    ours, of_oha = bench.medians(seamtest, oha)
    yield rates("bench, checking status and a field: rate against oha", ours, of_oha, 1)


def grpc(bench: Bench) -> Iterator[Figure]:
    need("h2load")
    if not importlib.util.find_spec("grpc"):
        raise Missing("grpcio")
    bench.write("stock.proto", PROTO)
    bench.write("message", "\0\0\0\0\x06\x0a\x04lamp")
    fixture = {"when": {"grpc": "Get", "json": {"name": "lamp"}}, "then": {"json": {"name": "lamp"}}}
    port, script = free_port(), Path(__file__).with_name("grpcio_server.py")
    servers = [
        bench.seamtest_up({"proto": "stock.proto", "fixtures": [fixture]}),
        bench.start(port, sys.executable, str(script), str(port)),
    ]

    def h2load(server: Server) -> float:
        flags = ["-c4", "-m8", f"-D{bench.seconds}", "-dmessage", "-Hcontent-type: application/grpc", "-Hte: trailers"]
        text = bench.output("h2load", *flags, f"{server.url}/Stock/Get")
        # A gRPC error has the HTTP status 200 too, but no message.
        return number(r"\((\d+)\) data", text) / len((bench.folder / "message").read_bytes()) / bench.seconds

    ours, theirs = bench.medians(*[partial(h2load, server) for server in servers])
    yield rates("a unary gRPC mock: rate against grpcio", ours, theirs, 5)
