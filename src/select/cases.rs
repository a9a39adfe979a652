//! Multiplies the ordered tests by rounds and data rows.

use std::collections::HashSet;

use super::SelectedTest;
use super::order::Turn;
use crate::model::Case;
use crate::source::Diagnostic;
use crate::template::DataRow;

pub fn lay_out(
    selected_tests: &[SelectedTest],
    turns: &[Turn],
    rows: &[DataRow],
    repeat: Option<usize>,
    limit: usize,
) -> Result<Vec<Case>, Diagnostic> {
    let in_one_pass: usize = selected_tests.iter().map(|selected| selected.member.test.rows.len().max(1)).sum();
    let total = in_one_pass.saturating_mul(rows.len().max(1)).saturating_mul(repeat.unwrap_or(1));
    if total > limit {
        let problem = Diagnostic::error(format!("{total} tests are selected, and the limit is {limit}"));
        return Err(problem.help("raise `max_resolved_tests` in seamtest.toml"));
    }
    let sessions = sessions(selected_tests, turns);
    let sessions_in_pass = sessions.iter().flatten().max().map_or(0, |last| last + 1);
    let rounds = (1..=repeat.unwrap_or(1)).map(|round| repeat.and(Some(round)));
    let passes = rounds.flat_map(|round| numbered(rows).map(move |row| (round, row)));
    let mut cases = Vec::with_capacity(total);
    for (pass, (round, row)) in passes.enumerate() {
        // The last case of each turn, which in a chain follows the turn's other cases.
        let mut ends: Vec<usize> = Vec::with_capacity(turns.len());
        for (turn, session) in turns.iter().zip(&sessions) {
            let selected = &selected_tests[turn.test_index];
            let test = &selected.member.test;
            let mut after = Vec::from_iter(turn.after.iter().map(|&earlier| ends[earlier]));
            for own_row in numbered(&test.rows) {
                cases.push(Case {
                    row: match (row, own_row) {
                        (Some((outer, _)), Some((inner, _))) => Some((outer - 1) * test.rows.len() + inner),
                        _ => row.or(own_row).map(|(number, _)| number),
                    },
                    row_of_flag: row.map(|(_, row)| row.clone()),
                    own_row: own_row.map(|(number, _)| number - 1),
                    round,
                    session: session.map(|session| pass * sessions_in_pass + session),
                    shares_cookies: selected.member.link.is_some_and(|link| link.shares_cookies),
                    after: after.clone(),
                    needs: turn.needs.iter().map(|&needed| ends[needed]).collect(),
                    ..Case::new(test.clone(), selected.environment.clone(), selected.layers.clone(), selected.place)
                });
                if selected.member.link.is_some() {
                    after = vec![cases.len() - 1];
                }
            }
            ends.push(cases.len() - 1);
        }
    }
    Ok(cases)
}

/// Each row with its number, or one `None` where there are no rows.
fn numbered(rows: &[DataRow]) -> impl Iterator<Item = Option<(usize, &DataRow)>> {
    (1..).zip(rows).map(Some).chain(rows.is_empty().then_some(None))
}

/// Tests with `Dependencies` share the first session. An ordered suite has its own, unless it holds such a test.
fn sessions(selected_tests: &[SelectedTest], turns: &[Turn]) -> Vec<Option<usize>> {
    let requests = selected_tests.iter().filter(|selected| selected.member.dependencies.is_some());
    let mixed: HashSet<usize> = requests.flat_map(|selected| selected.member.link).map(|link| link.chain).collect();
    let session = |turn: &Turn| match selected_tests[turn.test_index].member.link {
        Some(link) if !mixed.contains(&link.chain) => Some(link.chain),
        link => (link.is_some() || turn.shares_variables).then_some(0),
    };
    turns.iter().map(session).collect()
}
