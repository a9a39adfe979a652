//! What all pages of `seamtest ui` have in common.

use maud::{Markup, html};

use crate::model::Verdict;
use crate::report::html::{self, badge};
use crate::report::inert;

pub fn page(title: &str, body: Markup) -> String {
    html::page(title, html! { nav { b { "seamtest" } a href="/" { "Runs" } a href="/tests" { "Tests" } } (body) })
}

/// Says what has happened, and what to do about it.
pub fn notice(title: &str, advice: &str) -> String {
    page(title, html! { h1 { (inert(title)) } p.notice { (inert(advice)) } })
}

/// It shows the first run by itself, once there is one.
pub fn empty_store() -> String {
    let advice = html! {
        p.notice data-live {
            "Run " code { "seamtest run" } " in this project, and its results appear here. If you have, it used another store: "
            "start " code { "seamtest ui" } " in the same folder, or with the same " code { "--store" } "."
        }
    };
    page("No runs yet", html! { h1 { "This store has no runs yet" } (advice) })
}

/// Whether a test is flaky does not depend on how it ended last.
pub fn badges(status: Verdict, is_flaky: bool) -> Markup {
    html! { (badge(status, false)) @if is_flaky { " " (badge(Verdict::Passed, true)) } }
}
