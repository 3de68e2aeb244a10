//! Lays out coverage over time, in the coordinates of the page's SVG.

use std::time::Duration;

use serde::Serialize;

use crate::campaign::Timeline;

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 220.0;
const MOST_STEPS: f64 = 6.0;
/// Round times in seconds; longer steps are whole days.
const TIME_STEPS: [u64; 15] =
    [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 43200, 86400];

#[derive(Serialize)]
pub struct Plot {
    width: f64,
    height: f64,
    /// For a `polyline`.
    points: String,
    times: Vec<Tick>,
    counts: Vec<Tick>,
    caption: String,
}

#[derive(Serialize)]
struct Tick {
    at: f64,
    label: String,
}

/// `None` before the first campaign.
pub fn plot(timeline: &Timeline) -> Option<Plot> {
    let last = timeline.points.last()?;
    let seconds = last.seconds.max(1.0);
    let edges = timeline.points.iter().map(|point| point.edges).max()?.max(1);
    let is_wide = |step: u64, range: f64| step as f64 * MOST_STEPS >= range;
    let time_step = TIME_STEPS.into_iter().find(|step| is_wide(*step, seconds));
    let time_step = time_step.unwrap_or((seconds / MOST_STEPS / 86400.0).ceil() as u64 * 86400);
    let mut round_counts = (0..18).flat_map(|power| [1, 2, 5].map(|lead| lead * 10_u64.pow(power)));
    let count_step = round_counts.find(|step| is_wide(*step, edges as f64))?;
    let top = edges.next_multiple_of(count_step);

    let x = |time: f64| (time / seconds * WIDTH).round();
    let y = |count: u64| (HEIGHT - count as f64 / top as f64 * HEIGHT).round();
    let clock = |time: u64| humantime::format_duration(Duration::from_secs(time)).to_string();
    let points = timeline.points.iter().map(|it| format!(" {},{}", x(it.seconds), y(it.edges)));
    let times = (0..=seconds as u64).step_by(time_step as usize);
    let counts = (0..=top).step_by(count_step as usize);
    Some(Plot {
        width: WIDTH,
        height: HEIGHT,
        points: format!("0,{HEIGHT}") + &points.collect::<String>(),
        times: times.map(|time| Tick { at: x(time as f64), label: clock(time) }).collect(),
        counts: counts.map(|count| Tick { at: y(count), label: count.to_string() }).collect(),
        caption: format!(
            "{} of {} edges after {} and {} runs.",
            last.edges,
            timeline.total_edges,
            clock(seconds.round() as u64),
            last.executions
        ),
    })
}
