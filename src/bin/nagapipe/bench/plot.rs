//! The measurements as an SVG: a panel for each scene, with a bar for each measurement, in its group.

use std::io::Write;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::measure::Measurement;
use super::table;
use crate::save;

const WIDTH: u32 = 960;
const LABEL_WIDTH: i32 = 250;
const VALUE_WIDTH: i32 = 270;
const ERROR_BAR: RGBColor = RGBColor(230, 85, 13);
const BAR_HEIGHT: u32 = 24;
/// For a panel's title and axis.
const FRAME_HEIGHT: u32 = 90;

pub fn write(path: &Path, scenes: &[Vec<Measurement>]) -> anyhow::Result<()> {
    let mut svg = String::new();
    let height = FRAME_HEIGHT + BAR_HEIGHT * (scenes[0].len() + groups(&scenes[0]).count()) as u32;
    {
        let page = SVGBackend::with_string(&mut svg, (WIDTH, height * scenes.len() as u32)).into_drawing_area();
        page.fill(&WHITE)?;
        page.split_evenly((scenes.len(), 1)).iter().zip(scenes).try_for_each(|(area, rows)| panel(area, rows))?;
        page.present()?;
    }
    save::atomically(path, |file| file.write_all(svg.as_bytes()))
}

fn groups(rows: &[Measurement]) -> impl Iterator<Item = &[Measurement]> {
    rows.chunk_by(|a, b| a.group == b.group)
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, rows: &[Measurement]) -> anyhow::Result<()> {
    let slowest = rows.iter().map(|row| row.extremes()[1]).fold(0.0, f64::max);
    let mut chart = ChartBuilder::on(area)
        .caption(printable(&table::title(&rows[0])), ("sans-serif", 20))
        .margin(12)
        .margin_left(LABEL_WIDTH)
        .margin_right(VALUE_WIDTH)
        .x_label_area_size(40)
        .build_cartesian_2d(0.0..slowest, (rows.len() + groups(rows).count()) as f64..0.0)?;
    let font = |style| TextStyle::from(("sans-serif", 15, style).into_font());
    chart
        .configure_mesh()
        .disable_mesh()
        .disable_y_axis()
        .x_labels(6)
        .label_style(font(FontStyle::Normal))
        .x_desc("ms a frame: the median, and the least to the most")
        .draw()?;

    let text = |at: (f64, f64), gap: i32, side, style, text: &str| {
        EmptyElement::at(at) + Text::new(printable(text), (gap, 0), font(style).pos(Pos::new(side, VPos::Center)))
    };
    let mut middles = (0..).map(|line| f64::from(line) + 0.5);
    for group in groups(rows) {
        let heading = if group[0].vector_width.is_some() { &group[0].group } else { "the system's Vulkan driver" };
        chart.draw_series(middles.next().map(|y| text((0.0, y), 0, HPos::Left, FontStyle::Bold, heading)))?;
        for (row, y) in group.iter().zip(&mut middles) {
            let [least, most] = row.extremes();
            chart.draw_series([Rectangle::new([(0.0, y - 0.4), (row.frame_ms, y + 0.4)], color(row).filled())])?;
            let whiskers = [least, most].map(|x| [(x, y - 0.2), (x, y + 0.2)]);
            let error_bar = whiskers.into_iter().chain([[(least, y), (most, y)]]);
            chart.draw_series(error_bar.map(|line| PathElement::new(line, ERROR_BAR)))?;
            chart.draw_series([
                text((0.0, y), -8, HPos::Right, FontStyle::Normal, &label(row)),
                text((most, y), 8, HPos::Left, FontStyle::Normal, &value(row, rows)),
            ])?;
        }
    }
    Ok(())
}

/// XML has no way to write a control character.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn label(row: &Measurement) -> String {
    let narrower = row.register_bits.filter(|&real| Some(real) < row.vector_width && row.label.ends_with("bits"));
    let narrower = narrower.map_or(String::new(), |real| format!(" on {real}"));
    format!("{}{narrower}{}", row.label, row.lanes.map_or(String::new(), |lanes| format!(", {lanes} lanes")))
}

fn value(row: &Measurement, rows: &[Measurement]) -> String {
    let comparison = match (&row.baseline, table::speedup(row)) {
        (Some(baseline), _) if *baseline == row.label => String::new(),
        (Some(baseline), Some(speedup)) => format!(", {speedup} the speed of {baseline}"),
        _ => format!(", {:.2}x the time of nagapipe's best", row.frame_ms / table::best_ms(rows)),
    };
    format!("{:.2}{comparison}", row.frame_ms)
}

fn color(row: &Measurement) -> RGBColor {
    match row.vector_width {
        Some(128) => RGBColor(158, 202, 225),
        Some(256) => RGBColor(66, 146, 198),
        Some(_) => RGBColor(8, 81, 156),
        None => RGBColor(150, 150, 150),
    }
}
