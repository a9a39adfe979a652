//! A secret that a test captures from a call is one in every call of that kind, also if the capture never ran.

use std::sync::Arc;

use crate::environment::Instance;
use crate::judge::answer::{self, Captured};
use crate::model::{Call, CallCheck, Capture, Step, StepWalk, Test};
use crate::pattern::Route;
use crate::run::step::message_for;
use crate::template::{Scope, texts_in};

pub struct SecretCaptures(Vec<SecretCapture>);

struct SecretCapture {
    service: String,
    route: Route,
    capture: Capture,
}

impl SecretCaptures {
    pub fn of(test: &Test, scope: &Scope, instance: &Instance) -> Self {
        let route_of = |entry: &CallCheck| {
            let Ok(driver) = instance.drivers.driver(&entry.service) else { return Route::default() };
            driver
                .bind(&entry.request, Some(scope))
                .map_or_else(|_| driver.steady_route(&entry.request), |(bound, _)| bound.route)
        };
        let mut all = Vec::new();
        if instance.services.is_empty() {
            return Self(all);
        }
        let steps = instance.environment.steps_of(test).into_iter().flat_map(StepWalk::all);
        for entry in steps.filter_map(Step::calls).chain([&test.calls]).flat_map(|calls| &calls.entries) {
            for capture in entry.captures.iter().filter(|capture| capture.secret) {
                all.push(SecretCapture {
                    service: entry.service.name.clone(),
                    route: route_of(entry),
                    capture: capture.clone(),
                });
            }
        }
        Self(all)
    }

    pub fn values_in(&self, calls: &[Arc<Call>]) -> Vec<String> {
        let mut values = Vec::new();
        for SecretCapture { service, route, capture } in &self.0 {
            for call in calls.iter().filter(|call| *call.service == **service && route.matches(&call.head)) {
                if let Ok(Captured::Value(value)) = answer::capture(capture, message_for(capture, call, route).as_ref())
                {
                    values.extend(texts_in(&value));
                }
            }
        }
        values
    }
}
