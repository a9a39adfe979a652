use clap::Args;
use serde_json::json;

use super::printable::{Printable, timestamp};
use super::{Context, Refusal};
use crate::history::{self, Trend};
use crate::model::Verdict;
use crate::report::{short_id, time};
use crate::store::Point;
use crate::value::Value;

#[derive(Args)]
pub struct History {
    /// A test's name, or a part of it [default: one line for each test]
    test: Option<String>,
    /// How many results of each test count
    #[arg(long, value_name = "N", default_value_t = history::USUAL_LENGTH)]
    limit: usize,
    /// Only the tests that are flaky
    #[arg(long)]
    flaky: bool,
}

impl History {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let store = context.store()?;
        let test_id = self.test.as_ref().map(|test| store.test_that_ran(test)).transpose()?;
        let mut trends = history::trends(&store, test_id.as_deref(), self.limit)?;
        trends.retain(|trend| !self.flaky || trend.is_flaky());
        match test_id {
            None => context.globals.print_list(&trends),
            Some(_) => {
                context.globals.print_list(&trends.into_iter().flat_map(|trend| trend.points).collect::<Vec<_>>())
            }
        }
        Ok(())
    }
}

impl Printable for Trend {
    const COLUMNS: &[&str] = &["TEST", "RESULTS", "PASSED", "TIMES", "MEDIAN", "FLAKY"];

    fn cells(&self) -> Vec<String> {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let letter = |point: &Point| match point.status {
            Verdict::Passed if point.flaky => '~',
            Verdict::Passed => '.',
            Verdict::Failed => 'F',
            _ => 'E',
        };
        let bar = |point: &Point| BARS[(point.duration.div_duration_f64(self.longest()) * 7.0) as usize % BARS.len()];
        vec![
            self.label(),
            self.points.iter().map(letter).collect(),
            format!("{}/{}", self.passes(), self.points.len()),
            self.points.iter().map(bar).collect(),
            time(self.median()),
            if self.is_flaky() { "yes" } else { "no" }.to_owned(),
        ]
    }

    fn object(&self) -> Value {
        let last = self.last();
        let results = Value::from_iter(self.points.iter().map(Point::object));
        let Point { test_id, test_name, row, environment_name, .. } = last;
        json!({"test_id": test_id, "test_name": test_name, "row": row, "environment_name": environment_name, "flaky": self.is_flaky(), "results": results})
    }
}

impl Printable for Point {
    const COLUMNS: &[&str] = &["ID", "STATUS", "STARTED", "TIME", "ROW", "RUN"];

    fn cells(&self) -> Vec<String> {
        let status = if self.flaky { "flaky".to_owned() } else { self.status.to_string() };
        let row = self.row.map_or("-".to_owned(), |row| row.to_string());
        vec![short_id(&self.id), status, timestamp(self.started_at), time(self.duration), row, short_id(&self.run_id)]
    }

    fn object(&self) -> Value {
        let Self { id, run_id, row, status, flaky, started_at, duration, .. } = self;
        json!({
            "id": id,
            "run_id": run_id,
            "row": row,
            "status": status,
            "flaky": flaky,
            "started_at": started_at,
            "duration_us": duration.as_micros(),
        })
    }
}
