"""FastAPI writes the contract, and judges each request too: seamtest must object exactly where it answers 422."""

import json
import sys

from support import HERE, ProjectCase

REQUESTS = [
    *({"GET": f"/items?{query}"} for query in ["", "ids=1", "ids=1&ids=2", "limit=50", "sold=true", "other=1"]),
    *({"GET": f"/items?{query}"} for query in ["ids=a", "ids=1&ids=b", "limit=51", "limit=1.5", "sold=maybe"]),
    *({"GET": "/items", "headers": {"x-tenant": tenant}} for tenant in ["{{uuid}}", "me"]),
    *({"GET": "/items", "headers": {"cookie": f"a=b; visits={visits}"}} for visits in ["3", "many"]),
    *({"GET": f"/items/{number}"} for number in ["1", "one"]),
    *({"POST": "/login", "form": form} for form in [{"user": "7", "pin": 1}, {"user": "a", "pin": "x"}, {"pin": 1}]),
    {"POST": "/items"},
    *(
        {"POST": "/items", "json": {"name": "a", "price": 1, **more}}
        for more in [
            {},
            {"size": None, "payment": None},
            {"size": "large", "parts": [{"name": "b", "price": 0.5}]},
            {"payment": {"kind": "card", "number": "1234"}},
            {"price": 0},
            {"name": ""},
            {"size": "huge"},
            {"parts": [{"name": "b"}]},
            {"payment": {"kind": "card", "number": "12"}},
        ]
    ),
]


class FastApi(ProjectCase):
    def run_all(self, requests, place):
        self.write("openapi.json", self.command(sys.executable, str(HERE / "fastapi_shop.py")).decode())
        command = [
            sys.executable,
            "-m",
            "uvicorn",
            "fastapi_shop:app",
            "--app-dir",
            str(HERE),
            "--port",
            "{{app.port}}",
        ]
        environment = {"processes": {"app": {"command": command}}, "services": {"shop": {"target": "{{app.url}}"}}}
        environment["processes" if place == "app" else "services"][place]["openapi"] = "openapi.json"
        self.write("environment.json", json.dumps({"seamtest": 1, "kind": "Environment", **environment}))
        for number, request in enumerate(requests):
            step = {key: f"{{{{{place}.url}}}}{it}" if key.isupper() else it for key, it in request.items()}
            test = {"seamtest": 1, "steps": [{**step, "expect": {"status": {"$lt": 500}}}]}
            self.write(f"{number:02}.json", json.dumps(test))
        return json.loads(self.seamtest("run", "--json", code=1))

    def test_requests_are_judged_as_fastapi_judges_them(self):
        for place in ["app", "shop"]:
            run = self.run_all(REQUESTS, place)
            for request, test in zip(REQUESTS, run["tests"], strict=True):
                messages = [deviation["message"] for deviation in test["summary"].get("deviations", [])]
                is_refused = test["summary"]["response"]["http"]["status_code"] == 422
                self.assertEqual(bool(messages), is_refused, (request, messages))
                self.assertTrue(all(message.startswith("the test's request") for message in messages), messages)
            self.assertEqual(run["summary"]["failed"], 16)
            self.assertEqual(run["summary"]["coverage"][0]["unreached"], ["DELETE /items/{number}"])

    def test_answers_that_break_the_contract_name_the_rule(self):
        run = self.run_all([{"GET": "/items/13"}, {"GET": "/items/404"}, {"DELETE": "/items/1"}], "shop")
        mistyped, unlisted, kept = (test["summary"].get("deviations") for test in run["tests"])
        self.assertIn("the answer of `shop` to GET /items/13 breaks the rule `type`", mistyped[0]["message"])
        self.assertIn('"type": "number"', mistyped[0]["source"]["text"])
        self.assertIn("not 404", unlisted[0]["message"])
        self.assertIsNone(kept)
