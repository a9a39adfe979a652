//! The frame of a page, and the small parts that every page has.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::model::Verdict;
use crate::report::style::inert;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn page(title: &str, body: Markup) -> String {
    let script_hash = BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
    let policy = format!(
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; script-src 'sha256-{script_hash}'"
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                title { (inert(title)) " · seamtest" }
                link rel="icon" href="data:,";
                style { (PreEscaped(STYLE)) }
            }
            body { main { (body) } script { (PreEscaped(SCRIPT)) } }
        }
    };
    page.into_string()
}

pub fn class_of(status: Verdict, is_flaky: bool) -> &'static str {
    match status {
        Verdict::Error => "error",
        Verdict::Failed => "failed",
        Verdict::Passed if is_flaky => "flaky",
        Verdict::Passed => "passed",
        Verdict::Skipped => "skipped",
        Verdict::Scheduled | Verdict::Running => "unfinished",
    }
}

pub fn badge(status: Verdict, is_flaky: bool) -> Markup {
    let word = class_of(status, is_flaky);
    html! { span.badge.(word) { (word) } }
}

pub fn date_time(time: jiff::Timestamp) -> String {
    if time == crate::model::UNSET { "not started".to_owned() } else { time.strftime("%F %T UTC").to_string() }
}
