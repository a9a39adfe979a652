use super::{KEEPS, document, judge};

#[test]
fn a_server_variable_takes_each_of_its_values() {
    let servers = "servers: [{url: 'https://{host}/{v}/t/{tenant}',
      variables: {host: {default: a}, v: {default: v1, enum: [v1, v2/beta]}, tenant: {default: demo}}}]";
    let rows =
        [("/v1/t/demo/x", KEEPS), ("/v2/beta/t/other/x", KEEPS), ("/v3/t/demo/x", "paths"), ("/v1/t/x", "paths")];
    judge(&document("openapi: 3.0.3", "", servers), &rows.map(|(target, wanted)| (target, "", "", wanted)));
}

#[test]
fn a_reference_can_name_an_anchor_or_an_id() {
    let named = "
components:
  schemas:
    A: {$anchor: count, type: integer}
    B: {$dynamicAnchor: amount, type: integer}
    C:
      $id: 'https://shop.example/c'
      $ref: '#/$defs/n'
      $defs: {n: {$anchor: count, $ref: d}}
    D: {$id: 'https://shop.example/d', type: integer}
";
    let references = [
        "$ref: '#count'",
        "$dynamicRef: '#amount'",
        "$ref: 'https://shop.example/c'",
        "$ref: 'https://shop.example/c#count'",
    ];
    for reference in references {
        let operation = format!("requestBody: {{content: {{application/json: {{schema: {{{reference}}}}}}}}}");
        judge(
            &document("openapi: 3.1.0", &operation, named),
            &[("/x", "json: 1", "", KEEPS), ("/x", "json: a", "", "type")],
        );
    }
}

#[test]
fn swagger_has_its_bodies_and_base_path() {
    let operation = "parameters: [{name: b, in: body, required: true, schema: {$ref: '#/definitions/Pet'}}],
      responses: {200: {schema: {type: integer, x-nullable: true}, headers: {X-N: {type: integer}}}}";
    let rest = "
basePath: /v1
consumes: [application/json]
produces: [application/json]
definitions:
  Pet: {discriminator: kind, required: [kind]}
  Cat: {allOf: [$ref: '#/definitions/Pet', required: [lives]]}
";
    let cat = "json: {kind: Cat, lives: 9}";
    judge(
        &document("swagger: '2.0'", operation, rest),
        &[
            ("/v1/x", cat, "json: 1", KEEPS),
            ("/v1/x", cat, "headers: {content-type: application/json}, text: 'null'", KEEPS),
            ("/v2/x", cat, "json: 1", "paths"),
            ("/v1/x", "json: {kind: Cat}", "json: 1", "required"),
            ("/v1/x", "", "json: 1", "required"),
            ("/v1/x", "text: a", "json: 1", "content"),
            ("/v1/x", cat, "text: a", "content"),
            ("/v1/x", cat, "json: a", "type"),
            ("/v1/x", cat, "json: 1, headers: {x-n: a}", "type"),
        ],
    );
}

#[test]
fn swagger_has_its_collection_formats() {
    let rows = [
        ("csv", "1,2", "1+2"),
        ("ssv", "1+2", "1,2"),
        ("tsv", "1%092", "1,2"),
        ("pipes", "1%7C2", "1,2"),
        ("multi", "1&p=2", "1,2"),
    ];
    for (format, sound, wrong) in rows {
        let operation = format!(
            "parameters: [{{name: p, in: query, type: array, items: {{type: integer}}, collectionFormat: {format}}}]"
        );
        let (sound, wrong) = (format!("/x?p={sound}"), format!("/x?p={wrong}"));
        judge(&document("swagger: '2.0'", &operation, ""), &[(&sound, "", "", KEEPS), (&wrong, "", "", "type")]);
    }
    let nested = "parameters: [{name: p, in: query, type: array, items: {type: array, collectionFormat: ssv, items: {type: integer}}}]";
    judge(&document("swagger: '2.0'", nested, ""), &[("/x?p=1+2,3", "", "", KEEPS), ("/x?p=1+a,3", "", "", "type")]);
}

#[test]
fn swagger_has_its_forms_and_security() {
    let operation =
        "parameters: [{name: n, in: formData, required: true, type: integer}, {name: f, in: formData, type: file}]";
    let rest = "security: [{b: []}]\nsecurityDefinitions: {b: {type: basic}}";
    let rows = [
        ("form: {n: 1}", KEEPS),
        ("multipart: {n: '1', f: {text: a, filename: a}}", KEEPS),
        ("multipart: {f: a}", "required"),
        ("form: {n: a}", "type"),
        ("json: {n: 1}", "content"),
    ];
    for (request, wanted) in rows {
        let signed = format!("auth: {{basic: {{user: a, password: abcdefgh}}}}, {request}");
        judge(
            &document("swagger: 2.0", operation, rest),
            &[("/x", &signed, "", wanted), ("/x", request, "", "security")],
        );
    }
}
