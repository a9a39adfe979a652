"""Seeded random queries on seeded random documents must give what libxml2 gives."""

import json
import random

from lxml import etree
from support import ProjectCase

NAMES = ["a", "b", "c", "p:d"]
AXES = "child descendant descendant-or-self parent ancestor ancestor-or-self self following preceding".split()
AXES += ["following-sibling", "preceding-sibling"]


def element(rng, depth, declarations=""):
    name = rng.choice(NAMES)
    attributes = "".join(f' {key}="{rng.randint(1, 4)}"' for key in "xy" if rng.random() < 0.5)
    leaves = ["1", "2.5", " t ", "&amp;", "<!--n-->", "<?i v?>"]
    content = [
        element(rng, depth - 1) if depth and rng.random() < 0.7 else rng.choice(leaves)
        for _ in range(rng.randint(1, 3))
    ]
    return f"<{name}{declarations}{attributes}>{''.join(content)}</{name}>"


def path(rng, depth):
    def step():
        test = rng.choice([*NAMES, "*", "*", "node()", "text()", "comment()", "p:*"])
        predicate = f"[{scalar(rng, depth - 1)}]" if depth and rng.random() < 0.5 else ""
        return rng.choice(["", f"{rng.choice(AXES)}::"]) + test + predicate

    steps = "/".join(step() for _ in range(rng.randint(1, 2)))
    return rng.choice(["//", ".//", ""]) + steps + rng.choice(["", "", "/@x", "/@*", "/.."])


def scalar(rng, depth):
    if depth <= 0:
        return rng.choice(["1", "2", "last()", "position()", "@x", "@y", ".", "'2'", "'t'", "true()"])
    one, other, nodes = scalar(rng, depth - 1), scalar(rng, depth - 1), path(rng, depth - 1)
    operator = rng.choice(["=", "!=", "<", ">=", "and", "or", "+", "-", "*", "mod"])
    return rng.choice(
        [
            f"{one} {operator} {other}",
            f"({nodes}) {operator} {other}",
            f"{rng.choice(['count', 'name', 'local-name', 'boolean', 'not', 'normalize-space'])}({nodes})",
            f"{rng.choice(['contains', 'starts-with', 'concat', 'substring', 'substring-after'])}({nodes}, {other})",
            f"{rng.choice(['round', 'floor', 'ceiling', 'string-length', 'number'])}({one})",
        ]
    )


def text_of(node):
    if isinstance(node, str):
        return str(node)
    return node.xpath("string()") if isinstance(node.tag, str) else node.text


class XPath(ProjectCase):
    def test_queries_give_what_libxml2_gives(self):
        rng = random.Random(1)
        steps, found = [], 0
        for _ in range(40):
            text = element(rng, 4, ' xmlns:p="urn:p"')
            tree = etree.fromstring(text).getroottree()
            expected = {}
            for _ in range(60):
                query = f"(//{path(rng, 2).lstrip('./')} | //@y)[parent::node()]"
                if rng.random() < 0.5:
                    query = f"string(count(//*[{scalar(rng, 3)}]))"
                result = tree.xpath(query, namespaces={"p": "urn:p"})
                texts = result if isinstance(result, str) else [text_of(node) for node in result]
                expected[query] = texts or {"$exists": False}
                found += texts not in ("0", [])
            steps.append({"exec": "cat", "stdin": text, "expect": {"xpath": expected}})
        self.write("test.json", json.dumps({"seamtest": 1, "steps": steps}))
        self.seamtest("run")
        self.assertGreater(found, 1000)
