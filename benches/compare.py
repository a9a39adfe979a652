"""Runs the parts of the benchmark and prints a line for each figure. Exits with 1 for a missed target or peer."""

import argparse
import sys
import tempfile
from pathlib import Path

import backends
import growth
import runners
import servers
from harness import Bench, Missing

PARTS = {
    "files": runners.many_files,
    "cold": runners.one_test,
    "mock": servers.mock,
    "proxy": servers.proxy,
    "load": servers.load,
    "grpc": servers.grpc,
    "postgres": backends.postgres,
    "redis": backends.redis,
    "threads": servers.threads,
    "counts": growth.counts,
    "memory": growth.memory,
    "refusals": growth.refusals,
    "scale": runners.scale,
    "isolation": runners.isolation,
    "sweep": runners.sweep,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/run")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; the default is all")
    parser.add_argument("--quick", action="store_true", help="shorter and noisier")
    parser.add_argument("--without-missing", action="store_true", help="do not fail for a peer that is not installed")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    missed = 0
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder, Bench(Path(folder), arguments.quick) as bench:
            try:
                for figure in PARTS[name](bench):
                    print(figure, flush=True)
                    missed += not figure.is_met()
            except Missing as peer:
                print(f"{'':6} {name}: not measured in full, since {peer} is not installed", flush=True)
                missed += not arguments.without_missing
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
