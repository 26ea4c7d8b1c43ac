//! One scene's measurements as text.

use super::measure::Measurement;

type Cell = fn(&Measurement) -> Option<String>;

const COLUMNS: [(&str, Cell); 12] = [
    ("bits", |row| Some(row.vector_width.map_or("vulkan".into(), |bits| bits.to_string()))),
    ("registers", |row| match row.registers? {
        "auto" => Some(format!("auto ({})", row.chosen_registers?)),
        count => Some(count.into()),
    }),
    ("threads", |row| row.threads.map(|threads| threads.to_string())),
    ("ms/frame", |row| Some(format!("{:.2}", row.frame_ms))),
    ("min..max", |row| {
        let [least, most] = row.extremes();
        Some(format!("{least:.2}..{most:.2}"))
    }),
    ("Mpixel/s", |row| row.megapixels_per_second.map(|rate| format!("{rate:.1}"))),
    ("speed-up", speedup),
    ("lanes", |row| row.lanes.map(|lanes| lanes.to_string())),
    ("active", |row| row.active_share.map(|share| format!("{:.0}%", 100.0 * share))),
    ("code KiB", |row| row.code_bytes.map(|bytes| format!("{:.1}", bytes as f64 / 1024.0))),
    ("compile ms", |row| row.compile_ms.map(|time| format!("{time:.0}"))),
    ("bytes", |row| row.identical.map(|same| if same { "same" } else { "DIFFER" }.into())),
];

/// With a question mark if it is not to be trusted.
pub fn speedup(row: &Measurement) -> Option<String> {
    Some(format!("{:.2}x{}", row.speedup?, if row.steady? { "" } else { "?" }))
}

/// nagapipe's shortest frame time.
pub fn best_ms(rows: &[Measurement]) -> f64 {
    rows.iter().filter(|row| row.vector_width.is_some()).map(|row| row.frame_ms).fold(f64::INFINITY, f64::min)
}

pub fn title(Measurement { scene, size: [width, height], megapixels_per_second, .. }: &Measurement) -> String {
    if megapixels_per_second.is_some() { format!("{scene}, {width}x{height}") } else { scene.clone() }
}

pub fn of(rows: &[Measurement]) -> String {
    let mut lines = vec![String::new(); 1 + rows.len()];
    for (heading, cell) in COLUMNS {
        let cells: Vec<_> =
            [heading.into()].into_iter().chain(rows.iter().map(|row| cell(row).unwrap_or("-".into()))).collect();
        let width = cells.iter().map(String::len).max().unwrap_or(0);
        lines.iter_mut().zip(cells).for_each(|(line, cell)| *line += &format!("  {cell:>width$}"));
    }
    let mut notes: Vec<_> = rows.iter().filter_map(|row| note(row, rows)).collect();
    notes.dedup();
    let [cpu, llvm] = [&rows[0].cpu, &rows[0].llvm].map(|text| text.as_deref().unwrap_or_default());
    [vec![format!("{}, on {cpu} with LLVM {llvm}", title(&rows[0]))], lines, notes].concat().join("\n") + "\n"
}

fn note(row: &Measurement, rows: &[Measurement]) -> Option<String> {
    let Some((width, bits)) = row.vector_width.zip(row.register_bits) else {
        return Some(format!(
            "  vulkan is {}, which takes {:.2}x the time of nagapipe's best",
            row.renderer,
            row.frame_ms / best_ms(rows)
        ));
    };
    let cpu = row.cpu.as_ref().filter(|_| bits < width)?;
    Some(format!("  {width} bits ran on {bits}-bit registers: {cpu} has no wider"))
}
