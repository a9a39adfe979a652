//! A test's messages as a sequence diagram.

use std::cmp::Reverse;
use std::time::Duration;

use indexmap::IndexSet;
use itertools::Itertools;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::model::{DeviationKind, MessageRecord, Summary, elapsed};
use crate::report::style::{inert, time};

const MOST_ARROWS: usize = 120;
const TITLE_CHARS: usize = 200;
const CHAR_WIDTH: usize = 8;
const MARGIN: usize = 130;
/// The lanes share this width, within the two bounds, so that those of a usual test fit the page.
const ALL_LANES: usize = 1100;
const WIDEST_LANE: usize = 200;
const NARROWEST_LANE: usize = 140;
const ROW: usize = 28;
const TOP: usize = 58;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Lane<'a> {
    Test,
    /// Whatever the test's requests go to, and so the caller of every service.
    Subject,
    Shell,
    Service(&'a str),
}

struct Arrow<'a> {
    at: Timestamp,
    from: Lane<'a>,
    to: Lane<'a>,
    label: String,
    is_answer: bool,
    is_bad: bool,
}

pub fn draw(summary: &Summary) -> Markup {
    let mut arrows = arrows(summary);
    arrows.sort_by_key(|arrow| arrow.at);
    let began = arrows.first().map_or(Timestamp::MIN, |first| first.at);
    let earlier = first_to_draw(&arrows, summary);
    let later = arrows.len().saturating_sub(earlier + MOST_ARROWS);
    let arrows = &arrows[earlier..arrows.len() - later];
    let mut lanes: IndexSet<Lane> =
        [Lane::Test].into_iter().chain(arrows.iter().flat_map(|arrow| [arrow.from, arrow.to])).collect();
    // A call that is missing shows as a lane that nothing reaches.
    let of_counts = summary.deviations.iter().filter(|deviation| deviation.kind == DeviationKind::Count);
    let missed: Vec<Lane> =
        of_counts.filter_map(|deviation| deviation.service_id.as_deref()).map(Lane::Service).collect();
    lanes.extend(&missed);
    let lane_width = (ALL_LANES / lanes.len()).clamp(NARROWEST_LANE, WIDEST_LANE);
    let x = |lane: &Lane| MARGIN + lane_width * lanes.get_index_of(lane).unwrap_or_default();
    let width = MARGIN + lane_width * lanes.len() - lane_width / 2;
    let height = TOP + ROW * arrows.len();
    let since_start = |arrow: &Arrow| elapsed(began, arrow.at);
    html! {
        @if earlier > 0 { p.facts { "The first " (earlier) " messages are not drawn." } }
        .diagram tabindex="0" {
            svg role="img" aria-label="Sequence diagram" viewBox={"0 0 " (width) " " (height)}
                style={"max-width:" (width) "px;min-width:" (width * 4 / 5) "px"} {
                @for lane in &lanes {
                    g.lane.failed[missed.contains(lane)] {
                        line x1=(x(lane)) x2=(x(lane)) y1="28" y2=(height) {}
                        rect x=(x(lane) - 66) y="1" width="132" height="27" rx="6" {}
                        text x=(x(lane)) y="19" { (short(lane.name(), 17)) }
                    }
                }
                @for (arrow, y) in arrows.iter().zip((TOP..).step_by(ROW)) {
                    @let from = x(&arrow.from);
                    @let to = x(&arrow.to);
                    @let back = if from < to { -8 } else { 8 };
                    text.when x="0" y=(y + 4) { (time(since_start(arrow))) }
                    g.arrow.answer[arrow.is_answer].failed[arrow.is_bad] {
                        title { (inert(&arrow.label)) }
                        line x1=(from) x2=(to) y1=(y) y2=(y) {}
                        path d={"M" (to) " " (y) "l" (back) " -4v8z"} {}
                        text x=(from.midpoint(to)) y=(y - 6) {
                            (short(&arrow.label, from.abs_diff(to).max(lane_width) / CHAR_WIDTH))
                        }
                    }
                }
            }
        }
        @if later > 0 { p.facts { "The last " (later) " messages are not drawn." } }
    }
}

/// Of too many arrows, those around the step that failed are drawn.
fn first_to_draw(arrows: &[Arrow], summary: &Summary) -> usize {
    // A step that holds others fails with them, and comes before them.
    let failed = summary.steps.iter().filter(|step| step.status.is_bad()).min_by_key(|step| Reverse(step.depth));
    let place = match failed {
        Some(step) => arrows.partition_point(|arrow| arrow.at < step.started_at),
        None => arrows.iter().position(|arrow| arrow.is_bad).unwrap_or_default(),
    };
    place.saturating_sub(MOST_ARROWS / 4).min(arrows.len().saturating_sub(MOST_ARROWS))
}

fn arrows(summary: &Summary) -> Vec<Arrow<'_>> {
    let mut arrows = Vec::new();
    for (step, request, response) in summary.exchanges() {
        let sent = step.sent_at.unwrap_or(step.started_at);
        let end = step.answered_at.unwrap_or(Timestamp::MAX);
        let is_bad = summary.has_wrong_answer(step);
        if request.is_one_way() {
            arrows.push(one_way(request, sent, step.answered_at.zip(response), is_bad));
        } else if !summary.calls.iter().any(|call| call.own && (sent..=end).contains(&call.started_at)) {
            // A request straight to a service is also among the calls, and is drawn only there.
            let to = match request {
                _ if !request.command.is_empty() => Lane::Shell,
                _ if !request.title.is_empty() => Lane::Service(&request.service),
                _ => Lane::Subject,
            };
            let answer = step.answered_at.zip(response.map(MessageRecord::outcome));
            arrows.extend(exchange([Lane::Test, to], request, sent, answer, is_bad));
        }
    }
    for (call, messages) in summary.calls.iter().flat_map(|call| Some((call, call.exchange()?))) {
        let end = call.duration_us.and_then(|micros| call.started_at.checked_add(Duration::from_micros(micros)).ok());
        let outcome = [messages.response.outcome()].into_iter().chain(call.late.then(|| "(late)".to_owned())).join(" ");
        let lanes = [if call.own { Lane::Test } else { Lane::Subject }, Lane::Service(&call.service_id)];
        let answer = end.filter(|_| !outcome.is_empty()).zip(Some(outcome));
        arrows.extend(exchange(lanes, &messages.request, call.started_at, answer, call.missed || call.error.is_some()));
    }
    arrows
}

fn exchange<'a>(
    [from, to]: [Lane<'a>; 2],
    request: &MessageRecord,
    sent: Timestamp,
    answer: Option<(Timestamp, String)>,
    is_bad: bool,
) -> impl Iterator<Item = Arrow<'a>> + use<'a> {
    let out = Arrow { at: sent, from, to, label: label(request), is_answer: false, is_bad: is_bad && answer.is_none() };
    let back = answer.map(|(at, label)| Arrow { at, from: to, to: from, label, is_answer: true, is_bad });
    [out].into_iter().chain(back)
}

/// A message on an open socket. Its label is its text.
fn one_way(
    request: &MessageRecord,
    began: Timestamp,
    ended: Option<(Timestamp, &MessageRecord)>,
    is_bad: bool,
) -> Arrow<'static> {
    let (at, [from, to], label) = match ended {
        _ if request.method == "send" => (began, [Lane::Test, Lane::Subject], request.body()),
        Some((at, received)) => (at, [Lane::Subject, Lane::Test], received.body()),
        None => (began, [Lane::Subject, Lane::Test], "(no message)".to_owned()),
    };
    Arrow { at, from, to, label: short(&label, TITLE_CHARS), is_answer: false, is_bad }
}

/// Without the host or the package, which the lane stands for.
fn label(request: &MessageRecord) -> String {
    let headline = request.headline();
    match request.url.split_once("://") {
        Some((_, rest)) => format!("{} {}", request.method, rest.find('/').map_or("/", |start| &rest[start..])),
        None if headline.starts_with('/') => {
            headline.rsplit(['.']).next().unwrap_or_default().trim_start_matches('/').to_owned()
        }
        None => headline,
    }
}

fn short(text: &str, chars: usize) -> String {
    let start: String = text.chars().take(chars).collect();
    format!("{}{}", inert(&start), if start.len() < text.len() { "…" } else { "" })
}

impl Lane<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Test => "test",
            Self::Subject => "service",
            Self::Shell => "shell",
            Self::Service(id) => id,
        }
    }
}
