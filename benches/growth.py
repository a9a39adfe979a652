"""How time and memory grow with the size of what seamtest is given."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from harness import PATIENCE, SEAMTEST, Bench, Figure

MIB = 1 << 20


def with_mock(bench: Bench, folder: str, fixtures: object, **test: object) -> tuple[str, ...]:
    """Writes a mock and one test, and gives the command that runs it."""
    services = {"mock": {"fixtures": fixtures}}
    bench.write(
        f"{folder}/environment.json", {"seamtest": 1, "kind": "Environment", "settle": "0s", "services": services}
    )
    bench.write(f"{folder}/test.json", {"seamtest": 1, **test})
    return SEAMTEST, "run", "-q", f"{folder}/test.json"


def answered(bench: Bench, folder: str, body: str, pattern: object) -> tuple[str, ...]:
    bench.write(f"{folder}/body.txt", body)
    steps = [{"GET": "{{mock.url}}", "expect": {"json": pattern}}]
    return with_mock(bench, folder, [{"then": {"file": "body.txt"}}], steps=steps)


def tenfold(bench: Bench, what: str, size: int, command_for: Callable[[int], tuple[str, ...]]) -> Figure:
    small, large = bench.medians(*[partial(bench.time, *command_for(count)) for count in [size, 10 * size]])
    detail = f"{large:.2f} s against {small:.2f} s"
    return Figure(f"{10 * size:,} {what}: time against {size:,}", large / small, detail, at_most=13)


def counts(bench: Bench) -> Iterator[Figure]:
    def fixtures(count: int) -> tuple[str, ...]:
        bench.write(f"rpc-{count}/rows.csv", "\n".join(["n", *map(str, range(count))]))
        listed = [{"when": {"POST": "/rpc", "json": {"n": n}}, "then": {}} for n in range(count)]
        steps = [{"POST": "{{mock.url}}/rpc", "json": {"n": "{{n | int}}"}}]
        return with_mock(bench, f"rpc-{count}", listed, data="rows.csv", steps=steps)

    def unordered(count: int) -> tuple[str, ...]:
        items = [{"id": n} for n in range(count)]
        return answered(bench, f"list-{count}", json.dumps(items[::-1]), {"$unordered": items})

    yield tenfold(bench, "fixtures on one path, each called", 1000, fixtures)
    yield tenfold(bench, "items under `$unordered`", 500, unordered)


def memory(bench: Bench) -> Iterator[Figure]:
    size = 15_000_000
    for name, item in [("zeros", "0"), ("empty lists", "[]"), ("small objects", '{"a":0}')]:
        body = f"[{','.join([item] * (size // (len(item) + 1)))}]"
        peak = bench.peak_mib(*answered(bench, "body", body, {"$each": json.loads(item)}))
        yield Figure(f"15 MB of {name}, each checked: peak against the body", peak * MIB / size, at_most=16)

    url = bench.nginx().url
    columns = [f"c{n}" for n in range(1000)]
    bench.write("csv/rows.csv", "\n".join([",".join(columns), *[",".join("1" * len(columns))] * 10_000]))
    bench.write("csv/test.json", {"seamtest": 1, "data": "rows.csv", "steps": [{"GET": url + "/{{c0}}"}]})
    yield Figure("a CSV of 20 MB: peak MiB", bench.peak_mib(SEAMTEST, "run", "-q", "csv"), at_most=200)

    bench.write("many/rows.csv", "\n".join(["n", *map(str, range(100_000))]))
    bench.write("many/test.json", {"seamtest": 1, "data": "rows.csv", "steps": [{"GET": url + "/{{n}}"}]})
    script = '"$0" run -q many --junit a.xml --html a.html --json > a.json'
    yield Figure(
        "100,000 tests, with three reports: peak MiB", bench.peak_mib("sh", "-c", script, SEAMTEST), at_most=200
    )

    with (bench.folder / "large.bin").open("wb") as large:
        large.truncate(1024 * MIB)
    steps = [{"PUT": "{{mock.url}}", "file": "../large.bin"}]
    yield Figure(
        "sending a file of 1 GiB: peak MiB",
        bench.peak_mib(*with_mock(bench, "up", [{"then": {}}], steps=steps)),
        at_most=100,
    )


def refusals(bench: Bench) -> Iterator[Figure]:
    bench.write("wide.csv", ",".join(f"c{n}" for n in range(200_000)))
    cases: list[tuple[str, str, dict[str, object]]] = [
        ("a CSV of 200,000 columns", "max_columns", {"data": "wide.csv", "steps": [{"exec": "true"}]}),
        ("a `file` without an end", "max_data_size", {"steps": [{"PUT": "http://127.0.0.1:1", "file": "/dev/zero"}]}),
    ]
    for what, limit, test in cases:
        bench.write("test.json", {"seamtest": 1, **test})
        started = time.perf_counter()
        words = [SEAMTEST, "run", "test.json"]
        ran = subprocess.run(words, cwd=bench.folder, capture_output=True, text=True, timeout=PATIENCE, check=False)
        if limit not in ran.stdout + ran.stderr:
            raise RuntimeError(f"{what} is not refused by `{limit}`:\n{ran.stdout}{ran.stderr}")
        yield Figure(f"{what}: seconds until it is refused", time.perf_counter() - started, at_most=1)
