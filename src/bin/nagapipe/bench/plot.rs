//! The measurements as an SVG: a panel for each scene, with a bar for each measurement.

use std::io::Write;
use std::path::Path;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::measure::Measurement;
use super::table;
use crate::save;

const WIDTH: u32 = 820;
const LABEL_WIDTH: i32 = 250;
const BAR_HEIGHT: u32 = 24;
/// For a panel's title and axis.
const FRAME_HEIGHT: u32 = 90;

pub fn write(path: &Path, scenes: &[Vec<Measurement>]) -> anyhow::Result<()> {
    let mut svg = String::new();
    let height = FRAME_HEIGHT + BAR_HEIGHT * scenes[0].len() as u32;
    {
        let page = SVGBackend::with_string(&mut svg, (WIDTH, height * scenes.len() as u32)).into_drawing_area();
        page.fill(&WHITE)?;
        page.split_evenly((scenes.len(), 1)).iter().zip(scenes).try_for_each(|(area, rows)| panel(area, rows))?;
        page.present()?;
    }
    save::atomically(path, |file| file.write_all(svg.as_bytes()))
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, rows: &[Measurement]) -> anyhow::Result<()> {
    let slowest = rows.iter().map(|row| row.frame_ms).fold(0.0, f64::max);
    // XML has no way to write a control character.
    let title = table::title(&rows[0]).replace(char::is_control, " ");
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 20))
        .margin(12)
        .margin_left(LABEL_WIDTH)
        .x_label_area_size(36)
        .build_cartesian_2d(0.0..1.25 * slowest, rows.len() as f64..0.0)?;
    let font = || TextStyle::from(("sans-serif", 15));
    chart
        .configure_mesh()
        .disable_mesh()
        .disable_y_axis()
        .x_labels(6)
        .label_style(font())
        .x_desc("ms a frame")
        .draw()?;

    for (row, top) in rows.iter().zip((0..).map(f64::from)) {
        let bar = Rectangle::new([(0.0, top + 0.1), (row.frame_ms, top + 0.9)], color(row).filled());
        let speedup = row.speedup.map_or(String::new(), |ratio| format!(" ({ratio:.2}x)"));
        chart.draw_series([bar])?;
        let texts = [
            (0.0, -8, HPos::Right, label(row)),
            (row.frame_ms, 8, HPos::Left, format!("{:.2}{speedup}", row.frame_ms)),
        ];
        chart.draw_series(texts.map(|(x, gap, side, text)| {
            EmptyElement::at((x, top + 0.5)) + Text::new(text, (gap, 0), font().pos(Pos::new(side, VPos::Center)))
        }))?;
    }
    Ok(())
}

fn label(row: &Measurement) -> String {
    let (Some(bits), Some(lanes), Some(threads)) = (row.vector_width, row.lanes, row.threads) else {
        return row.renderer.clone();
    };
    let narrower = row.register_bits.filter(|&real| real < bits).map_or(String::new(), |real| format!(" on {real}"));
    format!("{bits} bits{narrower}, {lanes} lanes, {threads} thread{}", if threads == 1 { "" } else { "s" })
}

fn color(row: &Measurement) -> RGBColor {
    match row.vector_width {
        Some(128) => RGBColor(158, 202, 225),
        Some(256) => RGBColor(66, 146, 198),
        Some(_) => RGBColor(8, 81, 156),
        None => RGBColor(150, 150, 150),
    }
}
