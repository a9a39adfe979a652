//! What a statement is for. One that is taken for routine is in no count, so in doubt it is an ordinary one.

use super::tokens::{SqlToken, TokenKind, solid_tokens};

/// Those that clients call as they set a session up, or before they hand it to a pool.
const SESSION_FUNCTIONS: [&str; 10] = [
    "version",
    "current_schema",
    "current_schemas",
    "current_database",
    "current_setting",
    "set_config",
    "pg_backend_pid",
    "pg_is_in_recovery",
    "pg_advisory_unlock_all",
    "to_regtype",
];
const CHANGES: [&str; 5] = ["INSERT", "UPDATE", "DELETE", "MERGE", "INTO"];
const ENDS_OF_FROM: [&str; 9] = ["SELECT", "WITH", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "WINDOW", "VALUES"];

#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    Ordinary,
    /// A ping, a part of a session's set-up, or a query of the catalog.
    Routine,
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    /// Of one prepared statement, or of all.
    Deallocate(Option<String>),
}

impl Purpose {
    pub fn of(sql: &str) -> Self {
        let mut tokens = solid_tokens(sql);
        let Some(first) = tokens.next() else { return Self::Routine };
        if first.is("SELECT") || first.is("WITH") {
            return if is_routine_query(sql) { Self::Routine } else { Self::Ordinary };
        }
        let has = |word: &str| tokens.clone().take(3).any(|token| token.is(word));
        let last_name = || tokens.clone().last().map(SqlToken::name).unwrap_or_default();
        match &*first.text.to_ascii_uppercase() {
            "BEGIN" | "START" => Self::Begin,
            "COMMIT" | "ROLLBACK" if has("PREPARED") => Self::Routine,
            "COMMIT" | "END" => Self::Commit,
            "ROLLBACK" if has("TO") => Self::RollbackTo(last_name()),
            "ROLLBACK" | "ABORT" => Self::Rollback,
            "SAVEPOINT" => Self::Savepoint(last_name()),
            "RELEASE" => Self::Release(last_name()),
            "DEALLOCATE" | "DISCARD" if has("ALL") => Self::Deallocate(None),
            "DEALLOCATE" => Self::Deallocate(Some(last_name())),
            "SET" | "RESET" | "SHOW" | "DISCARD" | "LISTEN" | "UNLISTEN" | "CLOSE" => Self::Routine,
            "PREPARE" if has("TRANSACTION") => Self::Routine,
            _ => Self::Ordinary,
        }
    }
}

/// By its words alone. A function that it calls may still change something.
pub fn only_reads(sql: &str) -> bool {
    let mut tokens = solid_tokens(sql).skip_while(|token| token.is("("));
    let is_query =
        tokens.clone().next().is_some_and(|first| first.is_among(&["SELECT", "WITH", "TABLE", "VALUES", "SHOW"]));
    let mut is_in_a_lock = false;
    let is_change = |token: SqlToken| {
        let follows_a_lock = std::mem::replace(&mut is_in_a_lock, token.is_among(&["FOR", "KEY"]));
        token.is_among(&CHANGES) && !follows_a_lock
    };
    is_query && !tokens.any(is_change)
}

fn is_routine_query(sql: &str) -> bool {
    let mut tokens = Vec::with_capacity(16);
    tokens.extend(solid_tokens(sql));
    match tokens[1..] {
        [one] => one.is("1"),
        [one, keyword, _] if keyword.is("AS") => one.is("1"),
        _ if tokens.iter().any(|token| token.is("FROM")) => reads_only_the_catalog(&tokens) && only_reads(sql),
        _ => {
            let mut calls =
                tokens.windows(2).filter(|pair| pair[1].is("(") && pair[0].kind != TokenKind::Sign).peekable();
            calls.peek().is_some() && calls.all(|pair| pair[0].is_among(&SESSION_FUNCTIONS))
        }
    }
}

fn reads_only_the_catalog(tokens: &[SqlToken]) -> bool {
    let is_defined_here = |name: SqlToken| {
        tokens.windows(4).any(|four| {
            four[1].is(name.text) && (four[0].is_among(&["WITH", "RECURSIVE"]) || four[2].is("AS") && four[3].is("("))
        })
    };
    // For each level of brackets, whether a comma leads to a further table.
    let mut is_in_from = vec![false];
    let mut expects_a_table = false;
    let mut has_read_the_catalog = false;
    // No text may take quadratic time.
    let mut look_ups = 0..100;
    for (place, &token) in tokens.iter().enumerate() {
        let is_a_table = std::mem::take(&mut expects_a_table);
        let level = is_in_from.len() - 1;
        match token.text {
            "(" => {
                is_in_from.push(is_a_table);
                expects_a_table = is_a_table;
            }
            ")" => is_in_from.truncate(level.max(1)),
            "," => expects_a_table = is_in_from[level],
            _ if token.is("FROM") || token.is("JOIN") => {
                is_in_from[level] = true;
                expects_a_table = true;
            }
            _ if token.is_among(&ENDS_OF_FROM) => is_in_from[level] = false,
            _ if !is_a_table => {}
            _ if token.is_among(&["LATERAL", "ONLY"]) => expects_a_table = true,
            _ if tokens.get(place + 1).is_some_and(|next| next.is("(")) => {
                if !token.is_among(&["unnest", "generate_series"]) {
                    return false;
                }
            }
            _ if is_of_catalog(&token.name()) => has_read_the_catalog = true,
            _ if look_ups.next().is_some() && is_defined_here(token) => {}
            _ => return false,
        }
    }
    has_read_the_catalog
}

fn is_of_catalog(name: &str) -> bool {
    name.starts_with("pg_") || name == "information_schema"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_clients_send_by_themselves_is_routine() {
        let routine = [
            "SELECT 1",
            "select 1 as ping",
            "select pg_catalog.version()",
            "SELECT current_setting('jit') AS cur, set_config('jit', 'off', false) AS new",
            "SELECT t.oid FROM pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace WHERE typname = $1",
            "WITH RECURSIVE tree(oid) AS (SELECT oid FROM (pg_type a JOIN pg_class b USING (oid))) SELECT * FROM tree",
            "SELECT * FROM information_schema.tables",
            "show standard_conforming_strings",
        ];
        let ordinary = [
            "SELECT 2",
            "SELECT $1::int",
            "SELECT 1 FROM orders",
            "SELECT place_order($1), version()",
            "SELECT pg_notify('orders', 'new')",
            "SELECT * FROM pg_sleep(1)",
            "SELECT * FROM pg_class, orders",
            "SELECT * FROM pg_class c JOIN pg_type t ON true, place_order()",
            "SELECT (SELECT count(*) FROM orders) FROM pg_class",
            "SELECT * INTO copy FROM pg_class",
            "WITH gone AS (DELETE FROM pg_class) SELECT * FROM gone",
            "SELECT 'FROM pg_class' FROM \"orders\"",
        ];
        for sql in routine {
            assert_eq!(Purpose::of(sql), Purpose::Routine, "{sql}");
        }
        for sql in ordinary {
            assert_eq!(Purpose::of(sql), Purpose::Ordinary, "{sql}");
        }
    }

    #[test]
    fn a_lock_is_no_change() {
        assert!(only_reads("SELECT * FROM jobs FOR UPDATE SKIP LOCKED"));
        assert!(only_reads("(SELECT 'INSERT') UNION SELECT 'x'"));
        assert!(!only_reads("WITH new AS (INSERT INTO jobs DEFAULT VALUES RETURNING id) SELECT * FROM new"));
    }
}
