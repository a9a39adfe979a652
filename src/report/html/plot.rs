//! A plot over the time of a load run. It takes the width of the page, and its words keep their size.

use maud::{Markup, html};

use crate::model::{LoadReport, TimeSlice};
use crate::report::style::precise_time;

/// The lines are drawn in a square of this size, which is then stretched.
const SIDE: f64 = 1000.0;

/// A line of a plot: its name, its CSS class, and its value in a time slice, if it has one.
pub type Series = (&'static str, &'static str, fn(&TimeSlice) -> Option<f64>);

pub fn plot(title: &str, report: &LoadReport, series: &[Series], label: impl Fn(f64) -> String) -> Markup {
    let values = series.iter().flat_map(|(.., value)| report.timeline.iter().flat_map(value));
    let marks = marks_up_to(values.fold(1.0, f64::max));
    let top = marks.last().copied().unwrap_or(1.0);
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    html! {
        h2 {
            (title)
            @for (name, class, _) in series { @if !name.is_empty() { " " span.badge.(class) { (name) } } }
        }
        .card.plot {
            svg role="img" aria-label=(title) {
                @for mark in &marks {
                    @let y = percent(1.0 - mark / top);
                    line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
                    text.mark x="-8" y=(y) dy="4" { (label(*mark)) }
                }
                @for share in [0.0, 0.5, 1.0] {
                    text x=(percent(share)) y="100%" dy="20" { (precise_time((report.duration_us as f64 * share) as u64)) }
                }
                svg viewBox={"0 0 " (SIDE) " " (SIDE)} preserveAspectRatio="none" {
                    @for one in series { path.line.(one.1) d=(line(report, one, top)) {} }
                }
            }
        }
    }
}

/// Each slice is level over its own time. One without a value leaves a gap, since nothing was measured there.
fn line(report: &LoadReport, (.., value): &Series, top: f64) -> String {
    let x = |micros: u64| (SIDE * micros as f64 / report.duration_us.max(1) as f64).round();
    let ends = report.timeline.iter().skip(1).map(|next| next.at_us).chain([report.duration_us]);
    let mut path = String::new();
    let mut follows_a_value = false;
    for (slice, end) in report.timeline.iter().zip(ends) {
        if let Some(value) = value(slice) {
            let y = (SIDE * (1.0 - value / top)).round();
            path += &format!("{}{} {y}H{}", if follows_a_value { 'L' } else { 'M' }, x(slice.at_us), x(end));
        }
        follows_a_value = value(slice).is_some();
    }
    path
}

/// Round whole numbers, from 0 to at least `highest`.
fn marks_up_to(highest: f64) -> Vec<f64> {
    let mut steps = (0..20).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let step = steps.find(|step| step * 5.0 >= highest).unwrap_or(highest);
    (0..=(highest / step).ceil() as u32).map(|number| f64::from(number) * step).collect()
}
