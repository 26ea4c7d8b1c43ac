//! Sets each measurement against the first of its group, and judges whether the ratio means anything.

use super::measure::Measurement;

/// A ratio is unsteady if the middle half of its frames' own ratios span more than this factor.
const MOST_SPREAD: f64 = 1.2;

/// A setting that a sweep can vary, and the words for a measurement's value of it.
type Axis = fn(&Measurement) -> Option<String>;

/// The first changes fastest in a sweep.
const AXES: [Axis; 3] = [
    |row| Some(format!("{} bits", row.vector_width?)),
    |row| Some(if row.registers? == "auto" { "auto registers".into() } else { counted(row.registers?, "register") }),
    |row| Some(counted(&row.threads?.to_string(), "thread")),
];

fn counted(number: &str, noun: &str) -> String {
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The value below which this share of `values` lie.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = share * (sorted.len() - 1) as f64;
    let [below, above] = [place.floor(), place.ceil()].map(|index| sorted[index as usize]);
    below + (above - below) * place.fract()
}

/// Groups are the measurements that differ only in the first setting that varies.
pub fn compare(rows: &mut [Measurement]) {
    let values = |axis: Axis| Vec::from_iter(rows.iter().filter_map(axis));
    let varying = AXES.iter().position(|axis| values(*axis).windows(2).any(|pair| pair[0] != pair[1])).unwrap_or(0);
    for row in rows.iter_mut() {
        let mut settings = Vec::from_iter(AXES.iter().filter_map(|axis| axis(row)));
        row.label = if settings.is_empty() { row.renderer.clone() } else { settings.remove(varying) };
        row.group = settings.join(", ");
    }
    for group in rows.chunk_by_mut(|a, b| a.group == b.group).filter(|group| group[0].vector_width.is_some()) {
        let base = group.iter().min_by_key(|row| row.vector_width).expect("a group is not empty").clone();
        for row in group {
            // Both drew the same frames, so what differs between frames cancels.
            let ratios = Vec::from_iter(base.times_ms.iter().zip(&row.times_ms).map(|(base, own)| base / own));
            let range @ [least, most] = [0.25, 0.75].map(|share| quantile(&ratios, share));
            row.speedup = Some(base.frame_ms / row.frame_ms);
            row.speedup_range = Some(range);
            row.steady = Some(most <= MOST_SPREAD * least && !exceeds_widths(row, &base));
            row.baseline = Some(base.label.clone());
        }
    }
}

/// Twice the width does at most twice the work, so a greater gain means that something else held the base back.
fn exceeds_widths(row: &Measurement, base: &Measurement) -> bool {
    let widths = row.vector_width.zip(base.vector_width).filter(|(own, base)| own > base);
    widths.zip(row.speedup).is_some_and(|((own, base), speedup)| speedup > 1.05 * f64::from(own / base))
}

pub fn warnings(rows: &[Measurement]) -> Vec<String> {
    let warning = |row: &Measurement| {
        let Measurement { scene, label, group, .. } = row;
        let ([least, most], baseline) = (row.speedup_range?, row.baseline.as_ref()?);
        let doubt = match most > MOST_SPREAD * least {
            true => format!("the middle half of its frames alone spread from {least:.2}x to {most:.2}x"),
            false => "that is more than the width can give".into(),
        };
        Some(format!(
            "{scene}: do not trust the {:.2}x of {label} over {baseline} ({group}): {doubt}. \
             Quiet the machine, or raise --runs or --size",
            row.speedup?
        ))
    };
    rows.iter().filter(|row| row.steady == Some(false)).filter_map(warning).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compared(rows: &[(u32, usize, [f64; 4])]) -> Vec<Measurement> {
        let row = |&(bits, threads, times): &(u32, usize, [f64; 4])| Measurement {
            vector_width: Some(bits),
            registers: Some("auto"),
            threads: Some(threads),
            frame_ms: quantile(&times, 0.5),
            times_ms: times.into(),
            ..Measurement::default()
        };
        let mut rows = Vec::from_iter(rows.iter().map(row));
        compare(&mut rows);
        rows
    }

    #[test]
    fn frames_that_differ_alike_on_both_sides_leave_a_ratio_steady() {
        let rows = compared(&[(128, 1, [2.0, 4.0, 8.0, 16.0]), (256, 1, [1.0, 2.0, 4.0, 8.0])]);
        assert_eq!((rows[1].speedup, rows[1].steady), (Some(2.0), Some(true)));
        assert!(warnings(&rows).is_empty());
    }

    #[test]
    fn a_wide_spread_and_an_impossible_gain_are_warned_of() {
        let rows = compared(&[(128, 1, [5.6; 4]), (256, 1, [3.0, 3.0, 6.0, 6.0]), (512, 1, [1.0; 4])]);
        let [spread, gain] = &warnings(&rows)[..] else { panic!("{:?}", warnings(&rows)) };
        assert!(spread.contains("from 0.93x to 1.87x"), "{spread}");
        assert!(gain.contains("5.60x of 512 bits over 128 bits"), "{gain}");
    }

    #[test]
    fn at_one_width_the_next_setting_is_compared() {
        let rows = compared(&[(256, 1, [3.0; 4]), (256, 2, [2.0; 4])]);
        assert_eq!((rows[1].baseline.as_deref(), rows[1].speedup), (Some("1 thread"), Some(1.5)));
        assert_eq!((&*rows[1].label, &*rows[1].group), ("2 threads", "256 bits, auto registers"));
    }
}
