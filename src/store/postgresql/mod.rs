//! A server that several machines can share. Its locks are advisory ones, which end with their session.

mod settings;

use std::cell::RefCell;
use std::time::Duration;

use postgres::Client;
use postgres::error::SqlState;
use postgres::types::{ToSql, Type};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::database::{Cell, Database, Row};
use super::dialect::SqlDialect;
use super::{BUSY_TIMEOUT, Error, Result};
use crate::net::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long either end takes to notice that the other's machine has gone.
const DEAD_PEER_TIMEOUT: Duration = Duration::from_secs(30);
/// Advisory locks are the whole database's, so the key has the schema in it.
const KEY: &str = "hashtextextended(current_schema() || ' seamtest ' || ?1, 0)";

pub struct PostgresDatabase(RefCell<Client>);

impl PostgresDatabase {
    pub fn open(url: &str) -> Result<Self> {
        let (mut config, trust) = settings::of(url)?;
        let limit = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.connect_timeout(limit);
        config
            .keepalives_idle(DEAD_PEER_TIMEOUT / 3)
            .keepalives_interval(DEAD_PEER_TIMEOUT / 6)
            .tcp_user_timeout(DEAD_PEER_TIMEOUT);
        let tls = MakeRustlsConnect::new(trust.client_config().map_err(|cause| Error::Database(cause.to_string()))?);
        // The client's own timeout ends at the TCP handshake, and a server can accept and then say nothing.
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let _ = sender.send(config.connect(tls));
        });
        let mut client =
            receiver.recv_timeout(limit).map_err(|_| Error::Database(format!("no answer within {limit:?}")))??;
        let busy = BUSY_TIMEOUT.as_millis();
        let idle = DEAD_PEER_TIMEOUT.as_secs() / 3;
        // Under a stricter level, a writer that has waited for its turn would not see what the one before it wrote.
        client.batch_execute(&format!(
            "SET default_transaction_isolation = 'read committed';
             SET lock_timeout = {busy}; SET idle_in_transaction_session_timeout = {busy};
             SET tcp_keepalives_idle = {idle}; SET tcp_keepalives_interval = {idle}; SET tcp_keepalives_count = 2"
        ))?;
        Ok(Self(RefCell::new(client)))
    }

    fn script(&self, statements: &str) -> Result<()> {
        Ok(self.0.borrow_mut().batch_execute(statements)?)
    }

    fn with_cells<T>(
        &self,
        sql: &str,
        cells: &[Cell],
        run: impl FnOnce(&mut Client, &str, &[(&(dyn ToSql + Sync), Type)]) -> std::result::Result<T, postgres::Error>,
    ) -> std::result::Result<T, postgres::Error> {
        let typed = |cell: &Cell| -> (Box<dyn ToSql + Sync>, Type) {
            match *cell {
                // PostgreSQL's text cannot hold a zero byte. Records lose nothing, since JSON escapes it.
                Cell::Text(text) => (Box::new(text.map(|text| text.replace('\0', "\u{fffd}"))), Type::TEXT),
                Cell::Number(number) => (Box::new(number), Type::INT8),
            }
        };
        let owned: Vec<_> = cells.iter().map(typed).collect();
        let parameters: Vec<_> = owned.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
        run(&mut self.0.borrow_mut(), &self.dialect().with_own_parameters(sql), &parameters)
    }
}

/// Without what can hold a password.
pub fn shown(url: &str) -> String {
    let place = |url: Url| format!("postgres://{}", &url[url::Position::BeforeHost..url::Position::AfterPath]);
    Url::parse(url)
        .ok()
        .filter(|url| !url[url::Position::BeforePath..].contains('@'))
        .map_or("on PostgreSQL".to_owned(), place)
}

impl Database for PostgresDatabase {
    fn dialect(&self) -> &'static SqlDialect {
        &SqlDialect::POSTGRESQL
    }

    fn execute(&self, statement: &str, cells: &[Cell]) -> Result<usize> {
        Ok(self.with_cells(statement, cells, Client::execute_typed)? as usize)
    }

    fn rows(&self, query: &str, cells: &[Cell]) -> Result<Vec<Row>> {
        let text = |row: &postgres::Row, column: usize| match *row.columns()[column].type_() {
            Type::INT8 => row.try_get(column).map(|number: Option<i64>| number.map(|number| number.to_string())),
            Type::BOOL => row.try_get(column).map(|flag: Option<bool>| flag.map(|flag| u8::from(flag).to_string())),
            _ => row.try_get(column),
        };
        let texts =
            |row: &postgres::Row| (0..row.len()).map(|column| Ok(text(row, column)?.unwrap_or_default())).collect();
        self.with_cells(query, cells, Client::query_typed)?.iter().map(texts).collect()
    }

    fn begin(&self) -> Result<()> {
        self.script(&format!("BEGIN; SELECT pg_advisory_xact_lock({})", KEY.replace("?1", "'writer'")))
    }

    fn commit(&self) -> Result<()> {
        self.script("COMMIT")
    }

    fn batch_size(&self) -> usize {
        200
    }

    fn format(&self) -> Result<usize> {
        let table =
            "SELECT 'found' FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'seamtest_format'";
        if self.rows(table, &[])?.is_empty() {
            return Ok(0);
        }
        let format = self.rows("SELECT max(format) FROM seamtest_format", &[])?.concat().concat();
        format.parse().map_err(|_| Error::Refused("its table seamtest_format is empty".to_owned()))
    }

    fn prepare_upgrade(&self) -> Result<()> {
        Ok(())
    }

    fn upgrade(&self, step: &str, to_format: usize) -> Result<()> {
        self.script(step)?;
        self.script(&format!(
            "CREATE TABLE IF NOT EXISTS seamtest_format (format BIGINT); INSERT INTO seamtest_format VALUES ({to_format})"
        ))
    }

    fn hold(&mut self, name: &str) -> Result<()> {
        self.execute(&format!("SELECT pg_advisory_lock({KEY})"), &[name.into()]).map(drop)
    }

    fn await_release(&self, name: &str, timeout: Duration) -> Result<bool> {
        if timeout.is_zero() {
            let rows = self.rows(&format!("SELECT pg_try_advisory_xact_lock_shared({KEY})"), &[name.into()])?;
            return Ok(rows.concat() == ["1"]);
        }
        self.script(&format!("BEGIN; SET LOCAL lock_timeout = {}", timeout.as_millis().clamp(1, i32::MAX as u128)))?;
        let waited = self.with_cells(
            &format!("SELECT pg_advisory_xact_lock_shared({KEY})"),
            &[name.into()],
            Client::execute_typed,
        );
        let rolled_back = self.script("ROLLBACK");
        match waited {
            Ok(_) => rolled_back.map(|()| true),
            Err(cause) if cause.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => rolled_back.map(|()| false),
            Err(cause) => Err(cause.into()),
        }
    }

    fn compact(&self) -> Result<()> {
        self.script("VACUUM runs, test_executions")
    }
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        Self::Database(match error.as_db_error() {
            Some(refusal) => refusal.message().to_owned(),
            None if std::error::Error::source(&error).is_none() => error.to_string(),
            None => format!("{error}: {}", root_cause(&error)),
        })
    }
}
