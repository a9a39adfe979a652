//! The keys of `--json` that scripts written for Rumour read.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::json;

use crate::model::{MessageRecord, Plan, SuiteExecution, Summary, TestExecution, Verdict};
use crate::value::{self, Map, Value};

pub fn rumour_keys(run: &SuiteExecution, plan: &Plan) -> Value {
    let paths = plan.cases.iter().map(|case| case.test.span.source.path.display().to_string());
    let requests: Vec<(String, &TestExecution, Cow<Summary>)> =
        paths.zip(&run.tests).map(|(id, test)| (id, test, test.summary())).collect();
    let with_status =
        |is_wanted: fn(Verdict) -> bool| requests.iter().filter(move |(_, test, _)| is_wanted(test.status));
    let mut downstream = HashMap::<&String, Vec<&String>>::new();
    for (id, _, summary) in &requests {
        for culprit in &summary.skipped_for {
            downstream.entry(culprit).or_default().push(id);
        }
    }
    let passed = with_status(|status| status == Verdict::Passed)
        .map(|(id, test, _)| json!({"id": id, "duration_ms": test.duration().as_millis()}));
    let mut failed = Vec::new();
    for (id, test, summary) in with_status(Verdict::is_bad) {
        let affected = downstream.remove(&test.id).unwrap_or_default();
        failed.push(json!({
            "id": id,
            "reason": summary.cause(),
            "message": summary.response.message().map(MessageRecord::body),
            "affected_downstream": affected,
            "duration_ms": test.duration().as_millis(),
        }));
    }
    let results = requests.iter().flat_map(|(id, test, summary)| {
        Some((format!("{id}{}", &test.label()[test.test_name.len()..]), result(test, summary)?))
    });
    json!({
        "total_requests": requests.len(),
        "successful": Value::from_iter(passed),
        "failed": failed,
        "skipped": Value::from_iter(with_status(|status| status == Verdict::Skipped).map(|(id, ..)| id.as_str())),
        "recovery_log": [],
        "results": Map::from_iter(results),
        "runtime_vars": run.captures(),
        "session_vars": {},
        "execution_levels": [Value::from_iter(requests.iter().map(|(id, ..)| id.as_str()))],
        "total_time_ms": run.duration().as_millis(),
    })
}

fn result(test: &TestExecution, summary: &Summary) -> Option<Value> {
    let (request, response) = summary.request.http.as_ref().zip(summary.response.http.as_ref())?;
    let headers = |record: &MessageRecord| {
        Map::from_iter(record.headers.iter().map(|(name, values)| (name.to_lowercase(), values.join(", ").into())))
    };
    let captured = summary.captures.iter().map(|(name, captured)| (name.clone(), value::text(captured).into()));
    let sent =
        json!({"method": request.method, "url": request.url, "headers": headers(request), "body": request.body()});
    let assertions = summary
        .deviations
        .iter()
        .map(|deviation| json!({"name": deviation.subject(), "success": false, "message": deviation.in_one_line()}));
    Some(json!({
        "status": response.status_code,
        "body": response.body(),
        "body_path": null,
        "headers": headers(response),
        "success": test.status == Verdict::Passed,
        "failure_reason": test.status.is_bad().then(|| summary.cause()),
        "extracted_vars": Map::from_iter(captured),
        "assertion_results": Value::from_iter(assertions),
        "duration_ms": test.duration().as_millis(),
        "request_sent": sent,
    }))
}
