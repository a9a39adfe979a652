"""The step language against code that others wrote."""

import json
import sys

import jwt
import openai
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from support import HERE, ProjectCase

SERVERS = {
    "seamtest": 1,
    "kind": "Environment",
    # A real bank takes a while. An instant one leaves a race of a millisecond, which a busy machine can hide.
    "services": {"bank": {"fixtures": [{"then": {"delay": "20ms"}}]}},
    "processes": {
        "app": {
            "command": [
                *[sys.executable, "-m", "uvicorn", "step_servers:app", "--app-dir", str(HERE)],
                *["--port", "{{app.port}}", "--ws-ping-interval", "0.02"],
            ],
            "env": {"BANK": "{{bank.url}}"},
        }
    },
}


def pem(key, form):
    return key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


class Tokens(ProjectCase):
    def run_steps(self, variables, steps):
        self.write("test.json", json.dumps({"seamtest": 1, "variables": variables, "steps": steps}))
        return json.loads(self.seamtest("run", "--json"))["tests"][0]["summary"]["captures"]

    def test_pyjwt_verifies_our_tokens_and_we_read_its_own(self):
        keys = [("HS256", "s" * 32, "s" * 32)]
        for algorithm, key in [
            ("RS256", rsa.generate_private_key(65537, 2048)),
            ("ES256", ec.generate_private_key(ec.SECP256R1())),
        ]:
            forms = [serialization.PrivateFormat.PKCS8, serialization.PrivateFormat.TraditionalOpenSSL]
            keys += [(algorithm, pem(key, form), key.public_key()) for form in forms]
        for algorithm, private, public in keys:
            theirs = jwt.encode({"sub": "Zoë", "n": 2**60}, private, algorithm)
            variables = {"key": private, "theirs": theirs, "claims": {"sub": "Zoë", "exp": "{{timestamp | plus: 5m}}"}}
            steps = [
                {"set": {"ours": "{{claims | jwt: key}}", "read": "{{theirs | jwt_claims}}"}},
                {"check": {"read": {"$eq": {"sub": "Zoë", "n": 2**60}}}},
            ]
            ours = self.run_steps(variables, steps)["ours"]
            self.assertEqual(jwt.decode(ours, public, [algorithm], options={"require": ["exp"]})["sub"], "Zoë")


class Stream(ProjectCase):
    def test_the_openai_sdk_reads_a_mocked_stream_chunk_by_chunk(self):
        urls = self.up("""
services:
  llm:
    fixtures:
      - when: {POST: /v1/chat/completions, json: {model: whole}}
        then:
          events:
            - &first {json: {id: c, object: chat.completion.chunk, choices: [{index: 0, delta: {content: Hel}}]}}
            - {json: {id: c, object: chat.completion.chunk, choices: [{index: 0, delta: {content: lo}}]}, delay: 5ms}
            - text: "[DONE]"
      - then: {events: [*first, {text: "[DONE]", delay: 1h}]}
""")
        client = self.enterContext(openai.OpenAI(base_url=urls["llm"] + "/v1", api_key="none", timeout=30))

        def pieces(model):
            stream = self.enterContext(client.chat.completions.create(model=model, messages=[], stream=True))
            return (chunk.choices[0].delta.content for chunk in stream)

        self.assertEqual(list(pieces("whole")), ["Hel", "lo"])
        # The rest of this stream is an hour away.
        self.assertEqual(next(pieces("slow")), "Hel")


class Servers(ProjectCase):
    def verdicts(self, tests, *flags, code):
        self.write("environment.json", json.dumps(SERVERS))
        self.write("tests.yaml", "".join(f"---\nseamtest: 1\n{test}\n" for test in tests))
        return [test["status"] for test in json.loads(self.seamtest("run", "--json", *flags, code=code))["tests"]]

    def test_stripe_accepts_a_webhook_that_we_signed_and_no_other(self):
        test = """
variables: {event: {id: evt_1, object: event, type: charge.succeeded, note: Zoë}, at: "{{timestamp | minus: AGE}}"}
secrets: {key: KEY}
steps:
  - set: {signed: "{{at}}.{{event | json}}"}
  - POST: "{{app.url}}/webhook"
    headers: {Stripe-Signature: "t={{at}},v1={{signed | hmac_sha256: key}}"}
    json: "{{event}}"
    expect: {json: {type: charge.succeeded}}
"""
        cases = [("whsec_test", "0s"), ("whsec_other", "0s"), ("whsec_test", "1h")]
        tests = [test.replace("KEY", key).replace("AGE", age) for key, age in cases]
        self.assertEqual(self.verdicts(tests, code=1), ["passed", "failed", "failed"])

    def test_graphql_and_websocket_steps_talk_to_real_servers(self):
        sound = r"""
variables: {odd: "a\") \\ { \n"}
steps:
  - POST: "{{app.url}}/graphql/"
    graphql: &both
      query: "query Other { echo(text: \"a\") } query Order($id: Int!) { order(id: $id) { note } }"
      operation: Order
      variables: {id: 7}
    expect: &found {json: {data: {order: {note: a "quoted" note}}}}
  - {GET: "{{app.url}}/graphql/", graphql: *both, expect: *found}
  - POST: "{{app.url}}/graphql/"
    graphql: {query: '{ echo(text: "{{odd}}") }'}
    expect: {json: {data: {echo: "{{odd}}"}}}
  - {websocket: "{{app.url}}/feed", as: feed}
  - each: [orders, refunds]
    as: topic
    do:
      - {send: feed, json: {subscribe: "{{topic}}"}}
      - {receive: feed, until: 10s, expect: {json: {type: created, topic: "{{topic}}", filler: {$len: 70000}}}}
"""
        with_errors = 'steps: [{POST: "{{app.url}}/graphql/", graphql: {query: "{ order(id: 8) { id } }"}}]'
        no_socket = 'steps: [{websocket: "{{app.url}}/other", as: feed}]'
        self.assertEqual(self.verdicts([sound, with_errors, no_socket], code=1), ["passed", "failed", "failed"])

    def test_together_catches_a_double_charge_and_passes_the_mended_service(self):
        test = """
variables: {key: "{{uuid}}"}
steps:
  - together:
      - &pay
        POST: "{{app.url}}/{{route}}"
        headers: {Idempotency-Key: "{{key}}"}
        expect: {status: {$in: [201, 409]}}
      - *pay
    calls: [{service: bank, POST: /charges, count: 1}]
"""
        racy = self.verdicts([test], "--repeat", "20", "-V", "route=racy", code=1)
        self.assertGreaterEqual(racy.count("failed"), 19)
        self.assertEqual(self.verdicts([test], "--repeat", "20", "-V", "route=mended", code=0), ["passed"] * 20)
