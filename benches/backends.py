"""The proxies for PostgreSQL and Redis, each under its server's own load generator beside a peer."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Figure, Server, free_port, need, number
from servers import rates

POSTGRES = Path(__file__).resolve().parent.parent / "examples/orders/servers/postgres"
PGBOUNCER = """
[databases]
postgres = host=127.0.0.1 port={target} user=shop password=shop-password
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
"""
HAPROXY = """
global
  nbthread 1
listen relay
  mode tcp
  timeout connect 5s
  timeout client 1m
  timeout server 1m
  bind 127.0.0.1:{port}
  server redis 127.0.0.1:{target}
"""


def postgres(bench: Bench) -> Iterator[Figure]:
    need("pgbench", "pgbouncer")
    port, peer_port = free_port(), free_port()
    target = bench.start(port, str(POSTGRES), str(bench.folder), str(port), "--log_min_messages=fatal")

    def url_of(server: Server) -> str:
        return f"postgresql://shop:shop-password@127.0.0.1:{server.port}/postgres"

    def pgbench(server: Server) -> float:
        return number(
            r"tps = ([\d.]+)", bench.output("pgbench", "-n", "-S", "-c8", f"-T{bench.seconds}", url_of(server))
        )

    bench.output("sh", "-c", f"until pg_isready -q -h 127.0.0.1 -p {port}; do sleep 0.1; done")
    bench.output("pgbench", "--initialize", "--quiet", url_of(target))
    bench.write("pgbouncer.ini", PGBOUNCER.format(port=peer_port, target=port))
    as_user = ["--user", "postgres"] if os.geteuid() == 0 else []
    peer = bench.start(peer_port, "pgbouncer", "--quiet", *as_user, "pgbouncer.ini")
    ours = bench.seamtest_up({"protocol": "postgres", "target": url_of(target)})
    yield from beside_peer(bench, "the PostgreSQL proxy", "PgBouncer", ours, peer, pgbench)


def redis(bench: Bench) -> Iterator[Figure]:
    need("redis-server", "redis-benchmark", "haproxy")
    port, peer_port = free_port(), free_port()
    bench.start(port, "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "")
    bench.write("haproxy.cfg", HAPROXY.format(port=peer_port, target=port))
    peer = bench.start(peer_port, "haproxy", "-q", "-db", "-f", "haproxy.cfg")
    ours = bench.seamtest_up({"protocol": "redis", "target": f"127.0.0.1:{port}"})

    def benchmark(server: Server) -> float:
        text = bench.output(
            "redis-benchmark", "-p", str(server.port), "-t", "set,get", "-n", str(30_000 * bench.seconds), "--csv"
        )
        return (number(r'"SET","([\d.]+)"', text) + number(r'"GET","([\d.]+)"', text)) / 2

    yield from beside_peer(bench, "the Redis proxy", "HAProxy", ours, peer, benchmark)


def beside_peer(
    bench: Bench, what: str, peer_name: str, ours: Server, peer: Server, rate_of: Callable[[Server], float]
) -> Iterator[Figure]:
    rate_of(ours)
    early = ours.peak_mib()
    own, theirs = bench.medians(partial(rate_of, ours), partial(rate_of, peer))
    yield rates(f"{what}, recording: rate against {peer_name}", own, theirs, 0.9)
    yield Figure(
        "that proxy: peak after four rounds against one", ours.peak_mib() / early, f"{early:.0f} MiB", at_most=1.05
    )
