//! An environment without tests, for a person or another tool to call.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::engine::Engine;
use super::evidence::{self, EvidenceBuilder};
use super::pool::Lifecycle;
use crate::environment::Instance;
use crate::judge::judge_calls;
use crate::limits;
use crate::model::{Call, CallRecord, DeviationKind, Environment, Event, Isolation, Verdict};
use crate::seam::CallRouter;

pub enum UpEvent {
    /// Everything runs. These are the ids and the URLs.
    Ready(Vec<(String, String)>),
    /// With the hints for a call that no fixture answered.
    Call(Box<CallRecord>, Vec<String>),
}

/// Runs until it is interrupted or a process dies. What goes wrong is told as an incident.
pub async fn up(engine: Engine<'_>, environment: &Arc<Environment>, shows_calls: bool, mut show: impl FnMut(UpEvent)) {
    let (observer, mut calls) = mpsc::channel(limits::KEPT_CALLS.get());
    let router = CallRouter::new(Isolation::Serial, true, shows_calls.then_some(observer));
    let mut lifecycle = match Lifecycle::open(&engine, environment, 0, router).await {
        Ok(lifecycle) => lifecycle,
        Err(failure) => return engine.emit(Event::Incident(failure)),
    };
    let started = lifecycle.start(&engine).await;
    let has_started = started.is_ok();
    match started {
        Err(_) if engine.is_interrupted() => {}
        Err(failure) => engine.emit(Event::Incident(failure)),
        Ok(()) => {
            let instance = &lifecycle.running.instance;
            show(addresses(&engine, instance));
            let show_calls = async {
                while let Some(call) = calls.recv().await {
                    show(shown_call(&engine, call));
                }
                std::future::pending::<()>().await
            };
            tokio::select! {
                biased;
                () = show_calls => {}
                () = engine.interrupted() => {}
                _ = instance.death() => {}
            }
        }
    }
    lifecycle.forget_calls();
    lifecycle.stop(&engine).await;
    engine.finish_recordings(has_started);
}

fn addresses(engine: &Engine, instance: &Instance) -> UpEvent {
    let processes = instance.processes.iter().map(|process| (&*process.spec.id.name, &process.urls[0]));
    let places = processes.chain(instance.services.iter().map(|service| (service.id(), &service.url)));
    let secrets = engine.secrets.borrow();
    UpEvent::Ready(places.map(|(id, url)| (id.to_owned(), secrets.text(url.as_str().trim_end_matches('/')))).collect())
}

fn shown_call(engine: &Engine, call: Arc<Call>) -> UpEvent {
    // Its credentials are hidden in this call alone, so that memory does not grow with the calls.
    let mut secrets = engine.secrets.borrow().clone();
    evidence::collect_secrets(&mut secrets, [&call]);
    let evidence = EvidenceBuilder::new(&secrets, Verdict::Passed);
    let findings = evidence.judgement(&judge_calls(std::slice::from_ref(&call)), None);
    let hints = findings.deviations.into_iter().flat_map(|record| match record.kind {
        DeviationKind::NoFixture => record.hints,
        _ => vec![record.message],
    });
    UpEvent::Call(Box::new(evidence.call(&call, false)), hints.chain(findings.error).collect())
}
