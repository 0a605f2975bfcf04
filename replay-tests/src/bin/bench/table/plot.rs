//! The median latency of a turn against the load, with a point for each number of clients.

use std::path::Path;

use plotters::prelude::*;

use crate::drive::load::Outcome;
use crate::drive::{Run, Subject, Workload};

const LINES: [(Subject, &str, RGBColor); 4] = [
    (Subject::Rpc, "clawtrail, steps in process", RGBColor(0, 114, 178)),
    (Subject::Http, "clawtrail, real HTTP", RGBColor(0, 158, 115)),
    (Subject::Restate, "Restate", RGBColor(213, 94, 0)),
    (Subject::Dbos, "DBOS", RGBColor(120, 120, 120)),
];

pub(super) fn draw(path: &Path, results: &[(Run, Outcome)]) {
    let turns = || results.iter().filter(|(run, _)| run.workload == Workload::Turn);
    let most = turns().map(|(_, it)| it.per_second).fold(0.0, f64::max);
    let canvas = SVGBackend::new(path, (760, 420)).into_drawing_area();
    canvas.fill(&WHITE).unwrap();
    let mut chart = ChartBuilder::on(&canvas)
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(56)
        .build_cartesian_2d(0.0..most * 1.05, (0.2..1000.0).log_scale())
        .unwrap();
    chart
        .configure_mesh()
        .max_light_lines(0)
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|it| format!("{it:.0}"))
        .y_label_formatter(&|it| format!("{it}"))
        .x_desc("Turns a second, with 1, 8, 64, 256 and 1,000 clients")
        .y_desc("Median latency, ms")
        .draw()
        .unwrap();
    for (subject, label, colour) in LINES {
        let points = turns()
            .filter(|(run, _)| run.subject == subject)
            .map(|(_, it)| (it.per_second, it.p50_ms));
        let style = colour.filled().stroke_width(2);
        let line = chart.draw_series(LineSeries::new(points, style).point_size(3)).unwrap();
        line.label(label).legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerRight)
        .background_style(WHITE)
        .label_font(("sans-serif", 15));
    legend.draw().unwrap();
    canvas.present().unwrap();
}
