//! The words in which the SQL of SQLite and that of PostgreSQL differ.

pub struct SqlDialect {
    /// A type whose values sort by their bytes.
    pub text: &'static str,
    /// A type of 64 bits.
    pub integer: &'static str,
    /// What follows a table's key, so that `rowid` gives the order of writing.
    pub rowid: &'static str,
    /// The function that finds its second argument in its first, counting from 1.
    pub position: &'static str,
    parameter_sign: char,
}

impl SqlDialect {
    pub const SQLITE: Self =
        Self { text: "TEXT", integer: "INTEGER", rowid: "", position: "instr", parameter_sign: '?' };

    pub const POSTGRESQL: Self = Self {
        text: r#"TEXT COLLATE "C""#,
        integer: "BIGINT",
        rowid: " rowid BIGSERIAL UNIQUE,",
        position: "strpos",
        parameter_sign: '$',
    };

    /// Spells each `?1` outside of quotes as this dialect does.
    pub fn with_own_parameters(&self, sql: &str) -> String {
        let mut is_quoted = false;
        let mut spelt = String::with_capacity(sql.len());
        for letter in sql.chars() {
            is_quoted ^= letter == '\'';
            spelt.push(if letter == '?' && !is_quoted { self.parameter_sign } else { letter });
        }
        spelt
    }
}
