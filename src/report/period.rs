//! Which step a call is listed under.

use std::time::Duration;

use crate::model::{CallRecord, StepRecord, elapsed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    /// The place of the last step that had begun.
    pub step: usize,
    pub has_step_ended: bool,
}

impl Period {
    /// `None` for a call that came before every step.
    pub fn of(call: &CallRecord, steps: &[StepRecord]) -> Option<Self> {
        let step = steps.iter().rposition(|step| step.started_at <= call.started_at)?;
        let since_its_start = elapsed(steps[step].started_at, call.started_at);
        Some(Self { step, has_step_ended: since_its_start > Duration::from_micros(steps[step].duration_us) })
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_call_belongs_to_the_last_step_that_had_begun() {
        let at = |micros| Timestamp::from_microsecond(micros).unwrap();
        let step = |start| {
            let record = json!({
                "name": "", "status": "passed", "file": "", "line": 1, "sends": 1,
                "started_at": at(start), "duration_us": 50,
            });
            serde_json::from_value(record).unwrap()
        };
        let period_at = |micros| {
            let call = CallRecord { started_at: at(micros), ..CallRecord::default() };
            Period::of(&call, &[step(100), step(200)]).map(|period| (period.step, period.has_step_ended))
        };
        assert_eq!(period_at(99), None);
        assert_eq!(period_at(150), Some((0, false)));
        assert_eq!(period_at(151), Some((0, true)));
        assert_eq!(period_at(200), Some((1, false)));
    }
}
