use super::rows;
use crate::message::{Headers, Method, RequestHead};
use crate::pattern::{InnerStar, Route};

fn get(target: &str) -> RequestHead {
    RequestHead::new(Method::GET, target, Headers::default())
}

fn route(path: &str) -> Route {
    Route::parse(Some(Method::GET), path, InnerStar::Wildcard)
}

#[test]
fn a_path_matches_or_is_one_slip_away_or_is_another() {
    let table = "
        match | /v1/*/refund    | /v1/7/refund
        other | /v1/*/refund    | /v1/a/b/refund
        match | /r/{id}.json    | /r/7.1.json
        other | /r/{id}.json    | /r/.json
        other | /r/{id}.json    | /r/7.yaml
        match | /r/*.json       | /r/.json
        match | /u/{id}:lock    | /u/7%3Alock
        match | /f/{a}-{b}.txt  | /f/--x-y.txt
        other | /f/{a}-{b}.txt  | /f/xy.txt
        other | /f/{a}--{b}     | /f/x--
        other | /f/{a}-{b}      | /f/xyz-
        match | /a/{id}         | /a/x%2Fy?n=1
        other | /a/{id}         | /a/x/y
        other | /a/*.json       | /a/x.json/y
        match | /a/*            | /a/x/y
        match | /a/x*           | /a/xy/z
        other | /a/%2A          | /a/bcd/e
        other | /a/b            | /a
        other | /orders/7       | /orders/8
        other | /orders         | /refunds
        other | /a/bb/cc        | /a/bx/cx
        slip  | /a/*            | /a
        slip  | /orders         | /order
        slip  | /ordres/{id}    | /orders/7
        slip  | /ordres/*       | /orders/7/lines
        slip  | /orders/        | /orders
        slip  | /Orders/New     | /orders/new
        slip  | /orders/:id     | /orders/771
        slip  | /orders         | /orders;session=1
        ";
    for [expected, path, target] in rows(table) {
        let answer = match (route(path).matches(&get(target)), route(path).is_one_slip_from(&get(target))) {
            (true, false) => "match",
            (false, true) => "slip",
            (false, false) => "other",
            (true, true) => "both",
        };
        assert_eq!(answer, expected, "{path} on {target}");
        let (start, is_whole) = route(path).fixed_start();
        assert!(expected != "match" || get(target).path().starts_with(&start) && !is_whole, "{path}: {start}");
    }
}

#[test]
fn the_method_counts_if_it_is_given() {
    assert!(Route::any_path(None).matches(&get("/a")));
    assert!(!Route::any_path(Some(Method::POST)).matches(&get("/a")));
    assert!(!Route::exact(Some(Method::POST), "/ab").is_one_slip_from(&get("/a")));
}

#[test]
fn an_exact_path_has_no_wildcard_but_a_final_star() {
    let exact = |path| Route::parse(None, path, InnerStar::Literal);
    assert!(exact("/a/*/b").matches(&get("/a/*/b")));
    assert!(!exact("/a/*/b").matches(&get("/a/x/b")));
    assert!(!exact("/a/*b").matches(&get("/a/xb")));
    assert!(exact("/a/*").matches(&get("/a/x/b")));
    assert!(!Route::exact(None, "/a/*").matches(&get("/a/x")));
    assert!(Route::exact(None, "/a b").matches(&get("/a%20b")));
}

#[test]
fn a_name_gives_its_part_of_the_segment() {
    let part = |name| route("/f/{a}-{b}.txt").segment(name, &get("/f/x%20y-1-2.txt"));
    assert_eq!([part("a"), part("b"), part("c")], [Some("x y".into()), Some("1-2".into()), None]);
}
