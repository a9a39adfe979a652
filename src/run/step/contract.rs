//! Holds a step's exchange with a process against that process's contract.

use http::HeaderValue;
use http::header::COOKIE;

use crate::contract::Side;
use crate::drivers::{Request, Surroundings};
use crate::environment::Instance;
use crate::judge::{ContractBreach, Deviation};
use crate::message::{RequestHead, Response};
use crate::net::CookieStore;

/// Those that `request` is about to get from the jar. Its answer may change them.
pub fn cookies_for(request: &dyn Request, jar: &CookieStore) -> Vec<HeaderValue> {
    let Some((outgoing, _)) = request.under_contract().filter(|_| jar.iter_any().next().is_some()) else {
        return Vec::new();
    };
    jar.get_request_values(&outgoing.url).flat_map(|(name, value)| format!("{name}={value}").try_into()).collect()
}

pub fn breaches(
    instance: &Instance,
    cookies: &[HeaderValue],
    request: &dyn Request,
    response: Option<&Response>,
) -> Vec<Deviation> {
    let Some((outgoing, breaks_contract)) = request.under_contract() else { return Vec::new() };
    let mut with_contracts =
        instance.processes.iter().filter_map(|process| Some((process, process.spec.contract.as_ref()?)));
    let Some((process, contract)) = with_contracts.find(|(process, _)| process.is_at(&outgoing.url)) else {
        return Vec::new();
    };
    let mut headers = outgoing.headers.clone();
    instance.add_headers(&outgoing.url, &mut headers, false);
    for cookie in cookies {
        headers.append(COOKIE, cookie.clone());
    }
    let target = &outgoing.target();
    let head = RequestHead::new(outgoing.method.clone(), target, (&headers).into());
    let deviation = |breach| {
        let request = format!("{} {}", head.method, head.path());
        Deviation::StepBreach(ContractBreach { breach, process: process.spec.id.name.clone(), request })
    };
    let breaches = contract.check(&head, &outgoing.body.kept(), response).into_iter();
    breaches.filter(|breach| !(breaks_contract && breach.side == Side::Request)).map(deviation).collect()
}
