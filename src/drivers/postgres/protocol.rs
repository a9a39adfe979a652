//! PostgreSQL's URLs, and the patterns for its calls.

use url::Url;

use super::purpose::Purpose;
use super::sql::Sql;
use crate::drivers::backend::Backend;
use crate::model::ProtocolName;
use crate::net::Upstream;
use crate::pattern::{Check, Domain, RequestPattern};
use crate::source::Diagnostic;
use crate::value::Value;

#[derive(Debug)]
pub struct Postgres;

impl Backend for Postgres {
    fn name(&self) -> ProtocolName {
        ProtocolName::Postgres
    }

    fn name_in_tls(&self) -> &'static str {
        "postgresql"
    }

    fn schemes(&self) -> &'static [(&'static str, u16)] {
        &[("postgresql", 5432), ("postgres", 5432)]
    }

    fn secure_scheme(&self) -> Option<&'static str> {
        None
    }

    fn keys(&self) -> &'static [&'static str] {
        &["sql", "params", "committed", "error"]
    }

    fn conform(&self, mut checks: Vec<Check>) -> Result<Vec<Check>, Diagnostic> {
        for check in &mut checks {
            let Some(Value::String(text)) = check.pattern.literal() else { continue };
            let span = check.pattern.span().clone();
            if check.is_of_field("sql") {
                if Sql::split(&text).len() > 1 {
                    return Err(span.error("each statement is a call of its own").help("give each an entry"));
                }
                check.pattern = check.pattern.conform(&Domain::Rewritten(Sql::normalised))?;
            } else if let Some(advice) = self.advice_on_error(&text).filter(|_| check.is_of_field("error")) {
                return Err(span.error(format!("`{text}` is not an SQLSTATE")).help(advice));
            }
        }
        Ok(checks)
    }

    fn advice_on_routine(&self, pattern: &RequestPattern) -> Option<&'static str> {
        const CONTROL: [&str; 5] = ["BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT", "RELEASE SAVEPOINT"];
        const ORDINARY: [&str; 5] = ["?", "SELECT a FROM b", "INSERT INTO a", "UPDATE a SET b", "DELETE FROM a"];
        let sql = &pattern.checks.iter().find(|check| check.is_of_field("sql"))?.pattern;
        let matches_any = |texts: [&str; 5]| {
            let mut spellings = texts.into_iter().flat_map(|text| [text.to_owned(), text.to_lowercase()]);
            spellings.any(|text| sql.matches(Some(&text.into())))
        };
        let is_routine = match sql.literal() {
            Some(Value::String(text)) => Purpose::of(&text) != Purpose::Ordinary,
            _ => sql.is_bound() && matches_any(CONTROL) && !matches_any(ORDINARY),
        };
        is_routine.then_some("pings, set-up, catalog queries and transaction control are no calls; `committed` tells how a statement ended")
    }

    fn advice_on_error(&self, error: &str) -> Option<&'static str> {
        let is_sqlstate =
            error.len() == 5 && error.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        (!is_sqlstate).then_some("write its five characters, like `40001` or `57P01`")
    }

    fn internal_error(&self) -> &'static str {
        "XX000"
    }

    fn unavailable_error(&self) -> &'static str {
        "57P03"
    }

    /// As in libpq, but `prefer` stays without TLS.
    fn read_tls(&self, upstream: &mut Upstream, states_tls: bool) {
        let [mode, authority, certificate, key] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|name| upstream.setting(name));
        let mode = mode.unwrap_or_default();
        upstream.wants_tls = states_tls || matches!(&*mode, "require" | "verify-ca" | "verify-full");
        if !states_tls {
            upstream.trust.insecure = mode == "require" && authority.is_none();
            upstream.trust.ca = authority.filter(|path| path != "system").map(Into::into);
            upstream.trust.identity = certificate.map(Into::into).zip(key.map(Into::into));
        }
    }

    fn write_tls(&self, url: &mut Url, has_tls: bool) {
        let is_of_tls = |pair: &&str| {
            pair.starts_with("channel_binding=") || pair.starts_with("ssl") && (has_tls || *pair != "sslmode=disable")
        };
        let others = url.query().into_iter().flat_map(|query| query.split('&')).filter(|pair| !is_of_tls(pair));
        let query = others.chain(has_tls.then_some("sslmode=require")).collect::<Vec<_>>().join("&");
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
    }
}
