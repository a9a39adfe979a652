use super::{KEEPS, UNDECIDED, document, judge};
use crate::support::Project;

const NAMED: &str = "
components:
  schemas:
    Id: {type: integer, readOnly: true}
    Base: {properties: {id: {allOf: [@Id]}, inner: {properties: {id: @Id}}}}
    Middle: {allOf: [@Base]}
    Needs: {required: [id, n], properties: {inner: {required: [id]}}}
    Secret: {type: string, writeOnly: true}
    User: {required: [name, word], properties: {word: @Secret}}
    Van: {properties: {load: {type: integer}}}
    Bus: {properties: {seats: {type: integer}}}
    Pet: {required: [kind], discriminator: {propertyName: kind, mapping: {c: Cat}}}
    Cat: {allOf: [@Pet, {required: [lives]}]}
    Tool: {oneOf: [@Saw], discriminator: {propertyName: kind}}
    Saw: {allOf: [@Tool, {required: [teeth]}]}
    Pinned: {required: [n], properties: {kind: {enum: [pinned]}}}
    Flawed: {type: int}
";

/// `@Name` stands for a reference.
fn with_schemas(version: &str, operation: &str) -> String {
    let text = document(&format!("openapi: {version}"), operation, NAMED);
    regex::Regex::new(r"@(\w+)").unwrap().replace_all(&text, "{$$ref: '#/components/schemas/$1'}").into_owned()
}

fn takes(version: &str, schema: &str) -> String {
    with_schemas(version, &format!("requestBody: {{content: {{application/json: {{schema: {schema}}}}}}}"))
}

/// Each row has a schema, a sound value, a wrong one, and the rule that it breaks.
#[track_caller]
fn judge_requests(rows: &[(&str, &str, &str, &str)]) {
    for version in ["3.0.3", "3.1.0"] {
        for (schema, sound, wrong, rule) in rows {
            let (sound, wrong) = (format!("json: {sound}"), format!("json: {wrong}"));
            judge(&takes(version, schema), &[("/x", &sound, "", KEEPS), ("/x", &wrong, "", rule)]);
        }
    }
}

#[test]
fn read_only_lifts_required_at_any_depth() {
    judge_requests(&[
        ("{allOf: [@Middle, @Needs]}", "{n: 1, inner: {}}", "{}", "required"),
        ("{allOf: [@Middle], oneOf: [@Needs, {required: [m]}]}", "{n: 1}", "{}", "oneOf"),
        ("{required: [id, n], anyOf: [@Base, @Middle]}", "{n: 1}", "{}", "required"),
        ("{items: {allOf: [@Needs, @Base]}}", "[{n: 1}]", "[{}]", "required"),
        ("{properties: {a: {allOf: [@Base, @Needs]}, b: @Needs}}", "{a: {n: 1}}", "{b: {n: 1}}", "required"),
        ("{allOf: [@Base], dependentRequired: {a: [id, n]}}", "{a: 1, n: 1}", "{a: 1}", "required"),
    ]);
}

#[test]
fn an_answer_has_no_write_only_member() {
    let rows = [
        ("@User", "{name: a}", "{name: a, word: b}"),
        ("{items: {properties: {a: @User}}}", "[{word: b}]", "[{a: {name: a, word: b}}]"),
        ("{anyOf: [{type: object}, @User]}", "{word: b}", "{name: a, word: b}"),
        ("{nullable: true, additionalProperties: {allOf: [@Secret]}}", "{}", "{a: b}"),
        ("{properties: {a: {type: string, nullable: true, writeOnly: true}}}", "{}", "{a: b}"),
        ("{items: @Secret}", "[]", "[b]"),
        ("{unevaluatedProperties: @Secret}", "{}", "{a: b}"),
        ("{oneOf: [@User], discriminator: {propertyName: name}}", "{name: User}", "{name: User, word: b}"),
    ];
    for version in ["3.0.3", "3.1.0"] {
        for (schema, sound, wrong) in rows {
            let api =
                with_schemas(version, &format!("responses: {{200: {{content: {{'*/*': {{schema: {schema}}}}}}}}}"));
            let (sound, wrong) = (format!("json: {sound}"), format!("json: {wrong}"));
            judge(&api, &[("/x", "", &sound, KEEPS), ("/x", "", &wrong, "writeOnly")]);
        }
    }
}

#[test]
fn a_discriminator_picks_the_schema() {
    let mapped = "{anyOf: [@Van, @Bus], discriminator: {propertyName: k, mapping: {v: '#/components/schemas/Van'}}}";
    judge_requests(&[
        (mapped, "{k: v, seats: a}", "{k: v, load: a}", "type"),
        (mapped, "{k: Bus, load: a}", "{k: car}", "enum"),
        (mapped, "{k: v}", "{}", "required"),
        (&mapped.replace("{v:", "{'1':"), "{k: 1, seats: a}", "{k: 1, load: a}", "type"),
        ("@Pet", "{kind: c, lives: 9}", "{kind: Cat}", "required"),
        ("{allOf: [@Pet]}", "{kind: Pet}", "{kind: Dog}", "enum"),
        ("@Tool", "{kind: Saw, teeth: 9}", "{kind: Saw}", "required"),
        ("{oneOf: [@Pinned], discriminator: {propertyName: kind}}", "{kind: pinned, n: 1}", "{kind: a, n: 1}", "enum"),
    ]);
}

#[test]
fn formats_hold_beside_bounds() {
    judge_requests(&[
        ("{format: int32, maximum: 1e12}", "2147483647", "2147483648", "format"),
        ("{format: int64, minimum: -1e30}", "-9223372036854775808", "-9223372036854775809", "format"),
        ("{format: byte}", "YQ==", "a b", "format"),
    ]);
}

#[test]
fn patterns_are_those_of_ecma() {
    let rows = [
        (r"^[\w-.]+$", "a-b.c", "a+b"),
        (r"^[.-\d]+$", "1-.", "/"),
        (r"^\d$", "'1'", "٣"),
        (r"^{a}]\_\<\e$", "'{a}]_<e'", "a"),
        (r"^a{,2}$", "'a{,2}'", "aa"),
        (r"^[^]$", r#""\n""#, "ab"),
        (r"^(a|[])$", "a", "b"),
        (r"^[a[]$", "'['", "b"),
        (r"^\uD83D\uDE00\u00e9$", "😀é", "é"),
        (r"^(?=.*\d)(?<a>.)\k<a>", "aa1", "ab1"),
        (r"^\p{Lu}$", "É", "é"),
        (r"^.$", "a", r#""\r""#),
    ];
    for (pattern, sound, wrong) in rows {
        let (sound, wrong) = (format!("json: {sound}"), format!("json: {wrong}"));
        let api = takes("3.0.3", &format!("{{pattern: '{pattern}'}}"));
        judge(&api, &[("/x", &sound, "", KEEPS), ("/x", &wrong, "", "pattern")]).says(pattern);
    }
}

#[test]
fn a_flaw_stops_only_the_calls_that_need_its_schema() {
    let flawed = ["@Flawed", "{not: @Flawed}", "{oneOf: [@Flawed, {}]}", "{items: @Flawed}"];
    for schema in flawed {
        let api = takes("3.1.0", &format!("{{properties: {{a: {schema}}}}}"));
        judge(&api, &[("/x", "json: {b: 1}", "", KEEPS), ("/x", "json: {a: [1]}", "", UNDECIDED)]).says("warning: ");
    }
    for schema in ["@Nowhere", "{pattern: (}", "{properties: @Van}", "{$ref: none.yaml}", "{required: true}", "1"] {
        judge(&takes("3.1.0", schema), &[("/x", "", "", KEEPS), ("/x", "json: {}", "", UNDECIDED)]).says("warning: ");
    }
}

#[test]
fn a_flaw_is_an_error_for_a_call_and_not_for_its_fixture() {
    let project = Project::new();
    project.write("api.yaml", &with_schemas("3.1.0", "responses: {200: {content: {'*/*': {schema: @Flawed}}}}"));
    project.write(
        "t.yaml",
        "seamtest: 1\nkind: Environment\nservices: {a: {openapi: api.yaml, fixtures: [{when: {POST: /x}, then: {json: 1}}]}}\n\
         ---\nseamtest: 1\nsteps: [POST: '{{a.url}}/x']",
    );
    project.run("seamtest validate t.yaml").exits(0).says("warning: this is not a valid schema");
    project.run("seamtest run t.yaml").exits(3).says("needs a schema with a flaw");
}

#[test]
fn rules_that_a_pattern_may_skip_hide_no_other() {
    let project = Project::new();
    let schema = "{items: {required: [a], properties: {n: {type: integer}}}}";
    project.write("api.yaml", &takes("3.1.0", schema));
    let fixture = format!("{{when: {{POST: /x, json: [{}{{n: a}}]}}, then: {{}}}}", "{n: 1}, ".repeat(12));
    project.write(
        "e.yaml",
        &format!("seamtest: 1\nkind: Environment\nservices: {{a: {{openapi: api.yaml, fixtures: [{fixture}]}}}}"),
    );
    project.run("seamtest validate e.yaml").exits(2).says("the rule `type`");
}
