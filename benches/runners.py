"""`seamtest run` beside Hurl, and beside itself at other sizes."""

from collections.abc import Iterator
from functools import partial
from string import ascii_lowercase

from harness import SEAMTEST, Bench, Figure, need, number

ONE_REQUEST = {
    "yaml": "seamtest: 1\nsteps:\n  - GET: {url}\n    expect:\n      status: 200\n      json: {{id: 7}}\n",
    "toml": '[request]\nmethod = "GET"\nurl = "{url}"\n\n[assert]\nstatus = 200\n\n[assert.json.id]\nequal = 7\n',
    "hurl": 'GET {url}\nHTTP 200\n[Asserts]\njsonpath "$.id" == 7\n',
}


def write_tests(bench: Bench, kind: str, count: int, url: str) -> str:
    folder = f"{kind}-{count}"
    for test in range(count):
        bench.write(f"{folder}/{test}.{kind}", ONE_REQUEST[kind].format(url=f"{url}/items/{test}"))
    return folder


def many_files(bench: Bench) -> Iterator[Figure]:
    need("hurl")
    url = bench.nginx().url
    hurl = partial(bench.time, "hurl", "--test", write_tests(bench, "hurl", 1000, url))
    for kind, name in [("yaml", "our format"), ("toml", "Rumour's format")]:
        command = (SEAMTEST, "run", write_tests(bench, kind, 1000, url))
        ours, theirs = bench.medians(partial(bench.time, *command), hurl, rounds=9)
        detail = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
        yield Figure(f"1,000 files in {name}: time against Hurl", ours / theirs, detail, at_most=0.3)
        yield Figure(f"1,000 files in {name}: peak MiB", bench.peak_mib(*command), at_most=40)
    ours, theirs = bench.medians(partial(bench.time, SEAMTEST, "run", "yaml-1000", "--jobs", "8"), hurl, rounds=9)
    detail = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
    yield Figure("1,000 files with 8 jobs: time against Hurl", ours / theirs, detail, at_most=0.2)


def one_test(bench: Bench) -> Iterator[Figure]:
    need("hurl")
    url = bench.nginx().url
    ours, theirs = bench.medians(
        partial(bench.time, SEAMTEST, "run", write_tests(bench, "yaml", 1, url)),
        partial(bench.time, "hurl", "--test", write_tests(bench, "hurl", 1, url)),
        rounds=51,
    )
    detail = f"{ours * 1000:.1f} ms against {theirs * 1000:.1f} ms"
    yield Figure("one test, from start to exit: time against Hurl", ours / theirs, detail, at_most=0.7)


def scale(bench: Bench) -> Iterator[Figure]:
    url, counts = bench.nginx().url, [1000, 10_000] if bench.is_quick else [1000, 10_000, 100_000]
    stores = iter(range(100))

    def time_each(folder: str, count: int) -> float:
        return bench.time(SEAMTEST, "run", folder, "--store", f"{next(stores)}.sqlite") / count

    base, *others = bench.medians(*[partial(time_each, write_tests(bench, "yaml", n, url), n) for n in counts])
    for count, each in zip(counts[1:], others, strict=True):
        detail = f"{each * 1e6:.0f} µs against {base * 1e6:.0f} µs"
        yield Figure(f"{count:,} tests: time for each against 1,000", each / base, detail, at_most=1.3)


def isolation(bench: Bench) -> Iterator[Figure]:
    services = {"api": {"target": "{{slow.url}}"}, "slow": {"fixtures": [{"then": {"delay": "100ms"}}]}}
    bench.write("environment.json", {"seamtest": 1, "kind": "Environment", "services": services})
    for test in range(200):
        steps, calls = [{"GET": "{{api.url}}"}], [{"service": "slow", "count": 1}]
        bench.write(f"{test}.json", {"seamtest": 1, "steps": steps, "calls": calls})
    serial, trace = bench.time(SEAMTEST, "run"), bench.time(SEAMTEST, "run", "--isolation", "trace", "--jobs", "64")
    detail = f"{trace:.2f} s against {serial:.1f} s"
    yield Figure("200 tests with a 100 ms dependency: `trace` against `serial`", serial / trace, detail)


def sweep(bench: Bench) -> Iterator[Figure]:
    """The service is a proxy of our own, which never gives up on a call, so each hang takes the whole patience."""
    services = {"bank": {"fixtures": [{"then": {"delay": "20ms"}}]}}
    front = {"seamtest": 1, "kind": "Environment", "services": {"s": {"address": "{{port}}", "target": "{{bank}}"}}}
    command = [SEAMTEST, "up", "-q", "front.json", "-V", "port={{api.port}}", "-V", "bank={{bank.url}}"]
    environment = {"isolation": "trace", "processes": {"api": {"command": command, "cwd": ".."}}, "services": services}
    bench.write("front.json", front)
    bench.write("tests/environment.json", {"seamtest": 1, "kind": "Environment", **environment})
    for test in range(200):
        path = f"/{ascii_lowercase[test % 20]}/{test}"
        bench.write(f"tests/{test}.json", {"seamtest": 1, "steps": [{"GET": "{{api.url}}" + path}]})
    words = ["tests", "--jobs", "8"]
    trials = number(r"(\d+) trials would run", bench.output(SEAMTEST, "sweep", "--dry-run", *words))
    yield Figure("trials for 200 tests that cause 20 pairs of operations", trials, at_least=100, at_most=100)
    run, swept = bench.medians(*(partial(bench.time, SEAMTEST, verb, *words) for verb in ["run", "sweep"]))
    detail = f"{swept:.1f} s, and {run:.2f} s for a run"
    yield Figure("that sweep: time against five runs and twice the patience", swept / (5 * run + 10), detail, at_most=1)
