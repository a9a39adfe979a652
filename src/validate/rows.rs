//! Finds the columns of data rows that a test never gets, so that it runs with another value in their place.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::Plan;
use crate::source::{Diagnostic, nearest};
use crate::template::{DataRow, root_of};

pub fn hidden_columns(plan: &Plan) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    if plan.cases.iter().all(|case| case.row.is_none()) {
        return problems;
    }
    let mut handed_over = HashSet::new();
    for case in plan.cases.iter().unique_by(|case| case.place) {
        let used: HashSet<&str> = case.test.placeholders().map(|used| root_of(&used.name)).collect();
        let outer_row = case.row_of_flag.as_ref();
        let why_hidden = |row: &DataRow, column: &str| {
            if !used.contains(column) {
                let meant = used.iter().find(|name| !row.has(name) && nearest(column, [name]).is_some())?;
                Some(format!("the test uses `{meant}`"))
            } else if plan.overrides.contains_key(column) {
                Some("-V outranks it".to_owned())
            } else {
                handed_over.contains(&(case.session, column)).then(|| "an earlier test captures that name".to_owned())
            }
        };
        let rows = DataRow::of_each_shape(&case.test.rows).iter().chain(outer_row);
        let hidden = rows.flat_map(|row| row.columns().filter_map(|column| Some((column, why_hidden(row, column)?))));
        let shared = outer_row.into_iter().flat_map(|row| row.columns());
        let shared = shared.filter(|column| DataRow::of_each_shape(&case.test.rows).iter().any(|own| own.has(column)));
        let of_flag = shared.map(|column| (column, "the test's own `data` outranks --data".to_owned()));
        for (column, why) in hidden.chain(of_flag).unique_by(|(column, _)| column.to_lowercase()) {
            problems.push(case.test.span.error(format!("the column `{column}` has no effect: {why}")).into_warning());
        }
        if case.session.is_some() {
            handed_over.extend(case.test.produces().map(|name| (case.session, name.as_str())));
        }
    }
    problems
}
