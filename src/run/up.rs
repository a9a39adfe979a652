//! An environment without tests, for a person or another tool to call.

use std::sync::Arc;

use tokio::sync::mpsc;

use super::record::EvidenceBuilder;
use super::site::RunningEnvironment;
use super::{Engine, judge};
use crate::environment::CallRouter;
use crate::limits;
use crate::model::{Call, CallRecord, Environment, Event, Isolation};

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
    let mut site = match RunningEnvironment::open(&engine, environment, 0, router).await {
        Ok(site) => site,
        Err(failure) => return engine.emit(Event::Incident(failure)),
    };
    let started = site.start(&engine).await;
    let has_started = started.is_ok();
    match started {
        Err(_) if engine.is_interrupted() => {}
        Err(failure) => engine.emit(Event::Incident(failure)),
        Ok(()) => {
            let processes = site.instance.processes.iter().map(|process| (&*process.spec.id.name, &process.urls[0]));
            let places = processes.chain(site.instance.services.iter().map(|service| (service.id(), &service.url)));
            show(UpEvent::Ready(
                places
                    .map(|(id, url)| (id.to_owned(), site.secrets.text(url.as_str().trim_end_matches('/'))))
                    .collect(),
            ));
            let ends = async { tokio::select!(() = engine.interrupted() => {}, _ = site.instance.death() => {}) };
            let log = async {
                while let Some(call) = calls.recv().await {
                    show(sighting(&site, call));
                }
                std::future::pending::<()>().await
            };
            tokio::select!(biased; () = log => {}, () = ends => {});
        }
    }
    site.forget_calls();
    site.stop(&engine).await;
    engine.recording_writer.take().finish(&engine, has_started);
}

fn sighting(site: &RunningEnvironment, call: Arc<Call>) -> UpEvent {
    let misses = judge::misses([&call]).into_iter().flat_map(|miss| miss.hints);
    let breaches = judge::breaches([&call]).into_iter().map(|breach| breach.message);
    let hints = misses
        .chain(breaches)
        .chain(judge::breakage([&call]).map(|problem| problem.message))
        .map(|hint| site.secrets.text(hint));
    UpEvent::Call(Box::new(EvidenceBuilder::of_pass(&site.secrets).call(&call, false)), hints.collect())
}
