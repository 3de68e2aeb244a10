//! Coverage over time, across campaigns, for the report.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::project::Project;
use crate::store;

const MOST_POINTS: usize = 400;

#[derive(Default, Serialize, Deserialize)]
pub struct Timeline {
    /// Differs between builds whose edges cannot be compared.
    pub total_edges: u64,
    pub points: Vec<Point>,
    /// Where the current campaign began.
    #[serde(skip)]
    origin: Point,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Point {
    pub seconds: f64,
    pub executions: u64,
    pub edges: u64,
}

impl Timeline {
    pub fn load(project: &Project) -> Self {
        let saved: Self = store::load_cache(&path(project));
        Self { origin: saved.points.last().copied().unwrap_or_default(), ..saved }
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        store::save(&path(project), self)
    }

    pub(super) fn record(&mut self, summary: &Summary) {
        if summary.total_edges == 0 {
            return;
        }
        if summary.total_edges != self.total_edges {
            *self = Self { total_edges: summary.total_edges, ..Self::default() };
        }
        self.push(Point {
            seconds: self.origin.seconds + summary.seconds,
            executions: self.origin.executions + summary.work.executions,
            // While the corpora are being loaded, the count is too low.
            edges: self.origin.edges.max(summary.edges),
        });
    }

    /// When there are too many points, drops the one whose neighbours are closest.
    fn push(&mut self, point: Point) {
        self.points.push(point);
        if self.points.len() > MOST_POINTS {
            let gaps = self.points.windows(3).map(|near| near[2].seconds - near[0].seconds);
            let narrowest = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
            self.points.remove(narrowest.map_or(0, |(index, _)| index + 1));
        }
    }
}

fn path(project: &Project) -> PathBuf {
    project.work_dir().join("timeline.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_campaign_keeps_few_points_evenly_spread() {
        let mut timeline = Timeline::default();
        for second in 0..=5000 {
            timeline.push(Point { seconds: second.into(), ..Point::default() });
        }
        let points = &timeline.points;
        assert_eq!(points.len(), MOST_POINTS);
        assert_eq!((points[0].seconds, points[MOST_POINTS - 1].seconds), (0.0, 5000.0));
        assert!(points.windows(2).all(|pair| pair[1].seconds - pair[0].seconds < 50.0));
    }
}
