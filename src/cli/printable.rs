//! Prints objects as tables, JSON or YAML.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::Globals;
use super::output::{say, say_raw};
use crate::formats::Resource;
use crate::model::{SuiteExecution, TestExecution, UNSET, Verdict};
use crate::report::{self, short_id};
use crate::source::Diagnostic;
use crate::store::StoredResource;
use crate::value::{self, Value};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum OutputFormat {
    Table,
    Json,
    Yaml,
}

pub trait Printable {
    const COLUMNS: &[&str];

    fn cells(&self) -> Vec<String>;

    fn object(&self) -> Value;
}

impl Globals {
    pub fn print_one<T: Printable>(&self, item: &T) {
        if !self.quiet {
            say_raw(&self.render(std::slice::from_ref(item), false));
        }
    }

    pub fn print_list<T: Printable>(&self, items: &[T]) {
        if !self.quiet {
            say_raw(&self.render(items, true));
        }
    }

    pub fn emit(&self, message: &str) {
        if !self.quiet {
            say(&format!("{}\n", report::inert(message)));
        }
    }

    pub fn format(&self, is_list: bool) -> OutputFormat {
        self.output.unwrap_or(if is_list { OutputFormat::Table } else { OutputFormat::Yaml })
    }

    pub fn render<T: Printable>(&self, items: &[T], is_list: bool) -> String {
        let whole = || match items {
            [only] if !is_list => only.object(),
            _ => items.iter().map(T::object).collect(),
        };
        match self.format(is_list) {
            OutputFormat::Table => {
                report::table(if self.no_headers { &[] } else { T::COLUMNS }, items.iter().map(T::cells))
            }
            OutputFormat::Json => format!("{:#}\n", whole()),
            OutputFormat::Yaml => value::to_yaml(&whole(), value::Style::Expanded),
        }
    }
}

pub fn timestamp(time: Timestamp) -> String {
    if time == UNSET { "-".to_owned() } else { format!("{time:.0}") }
}

pub fn object(item: &impl Serialize) -> Value {
    serde_json::to_value(item).unwrap_or_default()
}

/// So that a row has as many words as the table has columns.
fn or_dash(text: String) -> String {
    if text.is_empty() { "-".to_owned() } else { text }
}

impl Printable for StoredResource {
    const COLUMNS: &[&str] = &["ID", "NAME", "VERSION", "CREATED", "UPDATED"];

    fn cells(&self) -> Vec<String> {
        vec![
            short_id(&self.identity.id),
            self.identity.name.clone(),
            self.version.clone(),
            timestamp(self.created_at),
            timestamp(self.updated_at),
        ]
    }

    fn object(&self) -> Value {
        let mut object = json!({
            "kind": self.kind.name(),
            "id": self.identity.id,
            "name": self.identity.name,
            "version": self.version,
            "description": self.description,
            "spec": Resource::spec(&self.origin, &self.text),
            "created_at": self.created_at,
            "updated_at": self.updated_at,
        });
        if let Some(fields) = object.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        object
    }
}

impl Printable for TestExecution {
    const COLUMNS: &[&str] =
        &["ID", "STATUS", "STARTED", "FINISHED", "ENVIRONMENT_ID", "ENVIRONMENT_NAME", "TEST_ID", "TEST_NAME"];

    fn cells(&self) -> Vec<String> {
        let own =
            [short_id(&self.id), self.status.to_string(), timestamp(self.started_at), timestamp(self.finished_at)];
        own.into_iter()
            .chain([
                short_id(&self.environment_id),
                self.environment_name.clone(),
                short_id(&self.test_id),
                self.label(),
            ])
            .map(or_dash)
            .collect()
    }

    fn object(&self) -> Value {
        object(self)
    }
}

impl Printable for SuiteExecution {
    const COLUMNS: &[&str] = &[
        "ID",
        "STATUS",
        "STARTED",
        "FINISHED",
        "TESTSUITE_ID",
        "TESTSUITE_NAME",
        "TESTS",
        "ENVIRONMENT_ID",
        "ENVIRONMENT_NAME",
    ];

    fn cells(&self) -> Vec<String> {
        let own =
            [short_id(&self.id), self.status.to_string(), timestamp(self.started_at), timestamp(self.finished_at)];
        let suite = [short_id(&self.testsuite_id), self.testsuite_name.clone(), self.tests_count.to_string()];
        own.into_iter()
            .chain(suite)
            .chain([short_id(&self.environment_id), self.environment_name.clone()])
            .map(or_dash)
            .collect()
    }

    fn object(&self) -> Value {
        object(self)
    }
}

impl Printable for Verdict {
    const COLUMNS: &[&str] = &["STATUS"];

    fn cells(&self) -> Vec<String> {
        vec![self.to_string()]
    }

    fn object(&self) -> Value {
        json!({"status": self})
    }
}

impl Printable for Diagnostic {
    const COLUMNS: &[&str] = &["FIELD", "RULE", "MESSAGE"];

    fn cells(&self) -> Vec<String> {
        vec![
            or_dash(self.field.as_deref().unwrap_or_default().to_owned()),
            value::text(&object(&self.rule)).into_owned(),
            self.message.clone(),
        ]
    }

    fn object(&self) -> Value {
        let field = self.field.as_deref().unwrap_or_default();
        let place = self.span.as_ref().map(ToString::to_string);
        json!({"valid": false, "field": field, "rule": self.rule, "message": self.message, "source": place})
    }
}

pub struct Version;

impl Printable for Version {
    const COLUMNS: &[&str] = &["NAME", "VERSION"];

    fn cells(&self) -> Vec<String> {
        vec![env!("CARGO_PKG_NAME").to_owned(), env!("CARGO_PKG_VERSION").to_owned()]
    }

    fn object(&self) -> Value {
        json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
    }
}
