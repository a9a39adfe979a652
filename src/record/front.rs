//! The proxy in front of the service, and the requests that come through it.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::import::SeenRequest;
use crate::message::{EXECUTION_HEADER, Headers};
use crate::model::{Call, Environment, Reference, Service, Target};
use crate::source::{Diagnostic, listing};
use crate::template::Template;
use crate::value::Value;

/// The id of its service.
pub const FRONT: &str = "seamtest-front";

/// The environment with a front for the process that is `wanted`, or for its only one. Also gives that one's id.
pub fn with_front(environment: &Environment, wanted: Option<&str>) -> Result<(Environment, String), Diagnostic> {
    let ids = || environment.processes.iter().map(|process| &process.id.name);
    let id = match (wanted, &environment.processes[..]) {
        (_, []) => {
            return Err(environment
                .span
                .error("this environment has no process to record")
                .help("add your service under `processes`"));
        }
        (Some(wanted), _) => ids()
            .find(|id| *id == wanted)
            .ok_or_else(|| Diagnostic::error(format!("there is no process `{wanted}`")).suggest(wanted, ids()))?,
        (None, [only]) => &only.id.name,
        (None, _) => {
            return Err(Diagnostic::error("the environment has several processes")
                .help(format!("choose with --process: {}", listing(ids()))));
        }
    };
    let target = Target { address: Template::parse(&format!("{{{{{id}.url}}}}"), &environment.span)?, tls: None };
    let mut fronted = environment.clone();
    fronted.services.push(Service {
        target: Some(target),
        ..Service::new(Reference { name: FRONT.to_owned(), span: environment.span.clone() })
    });
    Ok((fronted, id.clone()))
}

/// `None` for a static asset.
pub fn request_of(call: &Call) -> Result<Option<SeenRequest>, Diagnostic> {
    let refusal = |why: &str| Diagnostic::error(format!("{} cannot be recorded: {why}", call.headline()));
    let fault = call.outcome.get().and_then(|outcome| outcome.fault.as_deref());
    let response =
        call.response().filter(|_| fault.is_none()).ok_or_else(|| refusal(fault.unwrap_or("it got no answer")))?;
    if let Some(why) = call.protocol.why_unrecordable(response) {
        return Err(refusal(why));
    }
    let pairs = |headers: &Headers| headers.iter().map(|(name, text)| (name.to_owned(), text.into_owned())).collect();
    let mut request = SeenRequest {
        method: call.head.method.to_string(),
        url: format!("http://{FRONT}{}", call.head.target()),
        headers: pairs(&call.head.headers),
        answer_headers: pairs(&response.headers),
        answer_body: response
            .body
            .decoded(&response.headers)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .unwrap_or_default(),
        ..SeenRequest::default()
    };
    // They name the front or the caller, or say what a step says anyway.
    request.headers.retain(|(name, text)| {
        !["origin", "expect", EXECUTION_HEADER.as_str()].contains(&name.as_str()) && (name != "accept" || text != "*/*")
    });
    request.note_status(response.status.to_value().as_u64().unwrap_or_default());
    let bytes = call.request_body().complete().map_err(|cause| refusal(&cause.to_string()))?;
    match str::from_utf8(bytes) {
        Ok(text) => request.body = Some(text.to_owned()).filter(|text| !text.is_empty()),
        Err(_) => request.settings.push(("base64", Value::from(BASE64_STANDARD.encode(bytes)))),
    }
    let media_type = response.headers.first("content-type").unwrap_or_default();
    Ok(Some(request).filter(|request| !SeenRequest::looks_static(&request.method, &request.url, &media_type)))
}
