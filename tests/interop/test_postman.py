"""An imported collection gets the verdicts that Newman gives it, against a sound server and many broken ones."""

import json

from support import HERE, ProjectCase

NEWMAN = str(HERE / "../../target/tools/node/node_modules/.bin/newman")
ORDER = {"id": 7, "item": "lamp", "paid": True}
LINES = [{"sku": "a", "count": 1}, {"sku": "b", "count": 2}]
SOUND = {"order": ORDER, "lines": LINES, "tags": ["a", "b"]}
ANSWERS = {
    "sound": {"json": SOUND, "headers": {"X-Order": "7", "Set-Cookie": ["visit=1", "theme=dark"]}},
    "crashed": {"status": 500, "text": "error"},
    "refused": {"status": 404, "json": {"error": "no such thing"}},
    "hollow": {"json": {"order": {}, "lines": [], "tags": []}},
    "nulls": {"json": {"order": dict.fromkeys(ORDER), "lines": [{"sku": None, "count": None}], "tags": None}},
    "wrong": {
        "json": {
            "order": {"id": 8, "item": "", "paid": False, "password": "x"},
            "lines": [{"count": 0}],
            "tags": ["c"],
        },
        "headers": {"X-Order": "8", "Set-Cookie": "visit=2"},
    },
}


class Postman(ProjectCase):
    def test_each_script_gets_newmans_verdict_for_each_answer(self):
        fixtures = [{"when": {"GET": f"/{name}"}, "then": answer} for name, answer in ANSWERS.items()]
        url = self.up(json.dumps({"api": {"fixtures": fixtures}}).join(["services: ", ""]))["api"]
        (self.folder / "environment.yaml").unlink()
        scripts = (HERE / "postman_scripts.txt").read_text().splitlines()
        items = [
            {
                "name": f"{answer}: {script}",
                "request": f"{url}/{answer}",
                "event": [{"listen": "test", "script": {"exec": [f"pm.test('it', () => {{ {script} }})"]}}],
            }
            for script in scripts
            for answer in ANSWERS
        ]
        self.write("collection.json", json.dumps({"info": {"name": "all", "_postman_id": "1"}, "item": items}))
        self.command(NEWMAN, "run", "collection.json", "--reporters", "json", "--reporter-json-export", "n.out", code=1)
        failures = json.loads((self.folder / "n.out").read_text())["run"]["failures"]
        self.seamtest("import", "collection.json", "--out", "seams")
        lines = self.seamtest("run", "seams/suite.yaml", "--no-store", code=3).splitlines()
        ours = {line[6:].rsplit(" (", 1)[0] for line in lines if line.startswith("PASS  ")}
        theirs = {item["name"] for item in items} - {failure["source"]["name"] for failure in failures}
        self.assertGreater(len(theirs), len(scripts))
        self.assertEqual(
            {"only we pass": sorted(ours - theirs), "only Newman": sorted(theirs - ours)},
            {"only we pass": [], "only Newman": []},
        )

    maxDiff = None
