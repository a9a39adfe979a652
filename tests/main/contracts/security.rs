use super::{KEEPS, UNDECIDED, document, judge};

const SCHEMES: &str = "
security: [{header: []}]
components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-Key}
    query: {type: apiKey, in: query, name: key}
    cookie: {type: apiKey, in: cookie, name: key}
    basic: {type: http, scheme: basic}
    bearer: {type: http, scheme: Bearer}
    oauth: {type: oauth2, flows: {}}
    open: {type: openIdConnect}
    mutual: {type: mutualTLS}
";
const KEY: &str = "headers: {x-key: abcdefgh}";
const BEARER: &str = "auth: {bearer: abcdefgh}";
const BASIC: &str = "auth: {basic: {user: a, password: abcdefgh}}";

#[test]
fn each_scheme_needs_its_credentials() {
    let rows = [
        ("[{header: []}]", "/x", KEY, "headers: {x-key: ''}"),
        ("[{query: []}]", "/x?key=abcdefgh", "", KEY),
        ("[{cookie: []}]", "/x", "headers: {cookie: key=abcdefgh}", "headers: {cookie: other=abcdefgh}"),
        ("[{basic: []}]", "/x", BASIC, BEARER),
        ("[{bearer: []}]", "/x", BEARER, "headers: {authorization: Bearer}"),
        ("[{oauth: [read]}]", "/x", BEARER, BASIC),
        ("[{open: []}]", "/x", BEARER, ""),
        ("[{header: [], query: []}]", "/x?key=abcdefgh", KEY, KEY),
        ("[{basic: []}, {bearer: []}]", "/x", BEARER, KEY),
    ];
    for (security, target, sound, wrong) in rows {
        let api = document("openapi: 3.1.0", &format!("security: {security}"), SCHEMES);
        judge(&api, &[(target, sound, "", KEEPS), ("/x", wrong, "", "security")]);
    }
}

#[test]
fn a_refusal_excuses_missing_credentials() {
    let rows = [("status: 401", KEEPS), ("status: 403", KEEPS), ("status: 400", "security"), ("", "security")];
    judge(&document("openapi: 3.1.0", "", SCHEMES), &rows.map(|(answer, wanted)| ("/x", "", answer, wanted)));
}

#[test]
fn an_operation_can_do_without() {
    for security in ["[]", "[{bearer: []}, {}]", "[{mutual: []}]"] {
        judge(&document("openapi: 3.1.0", &format!("security: {security}"), SCHEMES), &[("/x", "", "", KEEPS)]);
    }
}

#[test]
fn an_undefined_scheme_is_a_flaw() {
    let api = document("openapi: 3.1.0", "security: [{other: []}, {header: []}]", SCHEMES);
    judge(&api, &[("/x", KEY, "", KEEPS), ("/x", "", "", UNDECIDED)]).says("warning: the security scheme `other`");
}
