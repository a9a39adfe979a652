"""The sweep's outcome in every cell, for the handlers of sweep_handlers.py. The tables are model-labelled."""

import json
import sys

import backends
from support import HERE, ProjectCase

FAULTS = ["unavailable", "outage", "reset", "lost", "hang"]
SOUND = """
http_retries_with_a_key            recovered  refused    recovered  recovered   recovered
http_gives_up                      refused    refused    refused    refused     refused
http_retries_a_read                recovered  refused    recovered  recovered   recovered
http_retries_a_repeatable_post     recovered  refused    recovered  recovered   recovered
grpc_retries_with_a_key            recovered  refused    recovered  recovered   recovered
grpc_retries_an_idempotent_method  recovered  refused    recovered  recovered   recovered
sql_retries_an_insert_once_only    recovered  refused    recovered  recovered   recovered
sql_retries_a_read                 recovered  refused    recovered  recovered   recovered
redis_retries_a_set                recovered  refused    recovered  recovered   recovered
redis_does_without_its_cache       swallowed  swallowed  swallowed  recovered   swallowed
mail_retries_with_an_id            recovered  refused    recovered  recovered   recovered
amqp_retries_with_an_id            recovered  refused    recovered  recovered   recovered
"""
FLAWED = """
http_retries_blindly               recovered  refused    recovered  duplicated  recovered
http_retries_with_fresh_keys       recovered  refused    recovered  duplicated  recovered
http_retries_without_end           recovered  storm      recovered  recovered   recovered
http_has_no_timeout                refused    refused    refused    refused     hung
http_exits                         refused    refused    crashed    crashed     refused
http_claims_success                broke      broke      broke      recovered   broke
grpc_retries_blindly               recovered  refused    recovered  duplicated  recovered
sql_retries_blindly                recovered  refused    recovered  duplicated  recovered
sql_has_no_timeout                 refused    refused    refused    refused     hung
sql_claims_success                 broke      broke      broke      recovered   broke
redis_retries_a_count              recovered  refused    recovered  duplicated  recovered
mail_retries_blindly               recovered  refused    recovered  duplicated  recovered
amqp_retries_blindly               recovered  refused    recovered  duplicated  recovered
amqp_asks_for_no_confirm           -          -          swallowed  -           -
"""
LIBRARIES = """
stripe_sdk                         recovered  refused    recovered  recovered   recovered
boto3_puts_an_object               recovered  refused    recovered  recovered   recovered
boto3_sends_a_message              recovered  refused    recovered  duplicated  recovered
urllib3_retries_safe_methods       refused    refused    refused    refused     refused
urllib3_retries_all_methods        recovered  refused    recovered  duplicated  recovered
grpc_retry_policy                  recovered  refused    recovered  duplicated  refused
"""
MENDED = {
    "http_retries_with_fresh_keys": "http_retries_with_a_key",
    "http_retries_without_end": "http_retries_with_a_key",
    "grpc_retries_blindly": "grpc_retries_with_a_key",
    "mail_retries_blindly": "mail_retries_with_an_id",
    "amqp_retries_blindly": "amqp_retries_with_an_id",
}
PROTO = """
syntax = "proto3";
package books;
message Nothing {}
service Ledger {
  rpc Book(Nothing) returns (Nothing);
  rpc Set(Nothing) returns (Nothing) { option idempotency_level = IDEMPOTENT; }
}
"""
TABLES = (
    "CREATE TABLE IF NOT EXISTS swept_orders (tag text UNIQUE); CREATE TABLE IF NOT EXISTS swept_entries (tag text)"
)
ROW = {"sql": "SELECT tag FROM swept_entries WHERE tag = $1", "params": ["{{seamtest.tag}}"]}
PROMISES = {
    "http_claims_success": {"calls": [{"service": "bank", "POST": "/charges", "count": 1}]},
    "sql_claims_success": {**ROW, "expect": {"rows": {"$len": 1}}},
}


def cells_of(table):
    rows = [line.split() for line in table.strip().splitlines()]
    return {
        (name, fault): cell for name, *cells in rows for fault, cell in zip(FAULTS, cells, strict=True) if cell != "-"
    }


class Sweep(ProjectCase):
    def sweep(self, table, environment, *flags, code):
        """Gives the trials, once their outcomes are those of the table."""
        self.write("ledger.proto", PROTO)
        self.write("environment.yaml", json.dumps(environment))
        for name in {name for name, _ in cells_of(table)}:
            step = {"POST": "{{app.url}}/" + name, "text": "{{seamtest.tag}}", "expect": {"status": 201}}
            promises = [{"if": {"reply.status": 201}, "then": [PROMISES[name]]}] if name in PROMISES else []
            self.write(
                f"{name}.yaml", json.dumps({"seamtest": 1, "name": name, "steps": [step], "invariants": promises})
            )
        trials = json.loads(self.seamtest("sweep", "--json", *flags, code=code))["trials"]
        expected = cells_of(table)
        wrong = [trial for trial in trials if trial["outcome"] != expected.get((trial["test"], trial["fault"]))]
        self.assertFalse(wrong, json.dumps(wrong, indent=1))
        self.assertEqual(len(trials), len(expected))
        return trials

    def with_mocks(self):
        addresses = {"PORT": "{{app.port}}", "BANK": "{{bank.url}}", "LEDGER": "{{ledger.address}}"}
        return {
            "seamtest": 1,
            "kind": "Environment",
            "processes": {"app": {"command": [sys.executable, str(HERE / "sweep_handlers.py")], "env": addresses}},
            "services": {
                "bank": {
                    "fixtures": [{"when": {"method": "PUT"}, "then": {}}, {"then": {"json": {}}}],
                    "repeatable": [{"POST": "/checks"}],
                },
                "ledger": {"proto": "ledger.proto", "fixtures": [{"then": {"json": {}}}], "repeatable": []},
            },
        }

    def with_servers(self):
        environment = self.with_mocks() | {"isolation": "trace", "setup": [{"sql": TABLES}]}
        addresses = {"DB": "{{db.url}}", "CACHE": "{{cache.url}}", "BUS": "{{bus.url}}", "SMTP": "{{mail.port}}"}
        environment["processes"]["app"]["env"] |= addresses
        common = {"attribution": "content", "repeatable": []}
        environment["services"] |= {
            "db": {"protocol": "postgres", "target": backends.postgres(), **common},
            "cache": {"protocol": "redis", "target": backends.redis()[0], **common},
            "bus": {"protocol": "amqp", "target": backends.rabbitmq(), **common},
            "mail": {"protocol": "smtp", **common},
        }
        return environment

    def test_no_sound_handler_fails_the_sweep(self):
        self.sweep(SOUND, self.with_servers(), "--jobs", "8", code=0)

    def test_each_flaw_is_found_and_written_as_a_test_that_fails(self):
        trials = self.sweep(FLAWED, self.with_servers(), "--jobs", "8", "--patience", "3s", "--write", "found", code=1)
        files = sorted((self.folder / "found").iterdir())
        self.assertEqual(len(files), sum(trial["status"] == "failed" for trial in trials))
        for file in files:
            self.seamtest(
                "run", "--no-store", file, code=3 if "exits" in file.name or "without-end" in file.name else 1
            )
        for flawed, mended in MENDED.items():
            (file,) = [file for file in files if f"/{flawed}" in file.read_text()]
            file.write_text(file.read_text().replace(flawed, mended))
            self.seamtest("run", "--no-store", file)

    def test_an_open_circuit_breaker_hides_no_trial(self):
        self.sweep("http_has_a_circuit_breaker" + " refused" * 5, self.with_mocks(), "--patience", "2s", code=0)

    def test_a_late_retry_counts_in_its_own_trial(self):
        self.sweep(
            "http_retries_late_with_a_key - - recovered recovered -", self.with_mocks(), "--fault=reset,lost", code=0
        )

    def test_a_repeat_of_another_write_is_noted(self):
        flags = ["--fault=reset", "--operation=GET /receipt"]
        (trial,) = self.sweep("http_repeats_an_earlier_write - - recovered - -", self.with_mocks(), *flags, code=0)
        self.assertIn("bank POST /charges took effect 2 times", trial["notes"][0])

    def test_the_retries_of_real_libraries(self):
        self.sweep(LIBRARIES, self.with_mocks(), "--isolation", "instance", "--jobs", "3", code=1)
