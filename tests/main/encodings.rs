//! Files as people save them give the clean file's result.

use crate::support::Project;

type Saving = fn(&str) -> Vec<u8>;

const SAVINGS: [Saving; 5] = [
    |text| text.into(),
    |text| text.replace('\n', "\r\n").into(),
    |text| format!("\u{feff}{text}").into(),
    |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

const ENVIRONMENT: &str = "
seamtest: 1
kind: Environment
name: büro
services:
  books: {address: '127.0.0.1:PORT_1', openapi: bücher api.yaml, fixtures: [{when: {GET: /buch}, then: {json: {title: Zoë}}}]}
  ping: {proto: pïng.proto, fixtures: [{when: {grpc: Ping}, then: {json: {text: Zoë}}}]}
  taped: {target: '127.0.0.1:PORT_2', recording: tonbänder.yaml}
";

const FILES: [(&str, &str); 11] = [
    ("seamtest.toml", "# Größe\nmax_depth = 64\n"),
    ("ö ö/environment.yaml", ENVIRONMENT),
    (
        "ö ö/bücher api.yaml",
        "openapi: 3.1.0\npaths:\n  /buch:\n    get:\n      responses:\n        '200':\n          description: Zoë\n          \
         content: {application/json: {schema: {properties: {title: {const: Zoë}}}}}\n",
    ),
    (
        "ö ö/pïng.proto",
        "// Zoë\nsyntax = 'proto3';\nservice S { rpc Ping(M) returns (M); }\nmessage M { string text = 1; }\n",
    ),
    ("ö ö/tonbänder.yaml", "- when: {GET: /}\n  then:\n    text: |\n      Zoë\n      Zoë\n"),
    (
        "ö ö/grüße.yaml",
        "seamtest: 1\nsteps:\n  - {grpc: Ping, target: '{{ping.address}}', expect: {json: {text: Zoë}}}\n  \
         - {GET: '{{taped.url}}/', expect: {text: \"Zoë\\nZoë\\n\"}}\n",
    ),
    (
        "ö ö/grüße.json",
        "{\n\"seamtest\": 1,\n\"data\": \"zeilen ä.json\",\n\"steps\": [{\"exec\": \"test {{name}} = Zoë\"}]\n}\n",
    ),
    ("ö ö/zeilen ä.json", "[\n{\"name\": \"Zoë\"}\n]\n"),
    (
        "ö ö/e2 ë.yml",
        "kind: Test\nversion: 1.0.0\nname: reads\nspec:\n  request: {http: {method: GET, url: 'http://127.0.0.1:PORT_1/buch'}}\n  \
         expect: {http: {status: 200, body: '{\"title\": \"Zoë\"}'}}\n",
    ),
    (
        "ö ö/rümour.toml",
        "[request]\nmethod = 'POST'\nurl = 'PUPPET_URL/'\n[body]\ntype = 'raw'\nraw = '''\n{{name}}\n!'''\n[assert]\n'json.text' = \"Zoë\\n!\"\n",
    ),
    ("wërte.toml", "name = 'Zoë'\n"),
];

#[test]
fn every_format_however_it_is_saved() {
    for save in SAVINGS {
        let project = Project::new();
        for (name, text) in FILES {
            project.write_bytes(name, &save(&project.write(name, text).read(name)));
        }
        project.run("seamtest run 'ö ö' -e wërte.toml").exits(0).says("4 tests: 4 passed");
    }
}

#[test]
fn tables_with_any_separator_and_letter_case() {
    let project = Project::new();
    project.write("test.yaml", "{seamtest: 1, steps: [exec: 'test {{code}}-{{name}} = 00420-Zoë']}");
    let tables = [
        "code,name\n00420,Zoë\n",
        "code;name\n\n\"00420\";Zoë\n;\n",
        "code\tname\n00420\tZoë",
        "Code, NAME\n00420, Zoë",
    ];
    for (table, save) in itertools::iproduct!(tables, SAVINGS) {
        project.write_bytes("rows ä.csv", &save(table));
        project.run("seamtest run --data 'rows ä.csv' --no-store").exits(0).says("1 test: 1 passed");
    }
}
