//! Parsers for the values of options. An error says what would be valid.

use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use nagapipe::internal::scene::{Filling, MAX_SIDE, Orbit};

type Parsed<T> = Result<T, String>;

pub fn finite(text: &str) -> Parsed<f64> {
    text.trim()
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
        .ok_or_else(|| format!("`{text}` is not a number"))
}

pub fn positive(text: &str) -> Parsed<f64> {
    Some(finite(text)?).filter(|&number| number > 0.0).ok_or("use a number above 0".into())
}

fn numbers(text: &str) -> Parsed<Vec<f64>> {
    let number = |word: &str| word.trim().parse::<bool>().map_or_else(|_| finite(word), |truth| Ok(truth.into()));
    text.split(',').map(number).collect()
}

pub fn size(text: &str) -> Parsed<[u32; 2]> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or(format!("use WIDTHxHEIGHT, each from 1 to the limit of {MAX_SIDE}"))
}

pub fn samples(text: &str) -> Parsed<u32> {
    text.parse().ok().filter(|count| [1, 2, 4, 8].contains(count)).ok_or("use 1, 2, 4 or 8".into())
}

/// `B`, which starts at 0, or `A..B`.
pub fn range<T: FromStr + PartialOrd + Default>(text: &str) -> Parsed<Range<T>> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    let range = start.parse().ok().zip(end.parse().ok()).map(|(start, end)| start..end);
    range
        .filter(|range| range.start >= T::default() && !range.is_empty())
        .ok_or("use N above 0, or A..B with A below B".into())
}

pub fn point(text: &str) -> Parsed<[f64; 2]> {
    numbers(text)?.try_into().map_err(|_| "use X,Y".into())
}

pub fn orbit(text: &str) -> Parsed<Orbit> {
    match numbers(text)?.iter().map(|&number| number as f32).collect::<Vec<_>>()[..] {
        [yaw, pitch] => Ok(Orbit { yaw, pitch, ..Orbit::default() }),
        [yaw, pitch, zoom] if zoom > 0.0 => Ok(Orbit { yaw, pitch, zoom }),
        _ => Err("use YAW,PITCH or YAW,PITCH,ZOOM, with a zoom above 0".into()),
    }
}

pub fn uniform(text: &str) -> Parsed<(String, Vec<f64>)> {
    let (name, values) = text.split_once('=').ok_or("use NAME=VALUE, with commas between several values")?;
    Ok((name.into(), numbers(values)?))
}

pub fn named_file(text: &str) -> Parsed<(String, PathBuf)> {
    text.split_once('=').map(|(name, path)| (name.into(), path.into())).ok_or("use NAME=FILE".into())
}

pub fn workgroups(text: &str) -> Parsed<[u32; 3]> {
    let count = |word: &str| word.trim().parse::<u16>().ok().filter(|&count| count > 0).map(u32::from);
    let counts = text.split(',').map(count).collect::<Option<Vec<_>>>().filter(|counts| counts.len() <= 3);
    let counts = counts.ok_or(format!("use X, X,Y or X,Y,Z, each from 1 to the limit of {}", u16::MAX))?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}

pub fn buffer(text: &str) -> Parsed<(String, Filling)> {
    let (name, value) = text.split_once('=').ok_or("use NAME=BYTES or NAME=FILE")?;
    Ok((name.into(), value.parse().map_or_else(|_| Filling::File(value.into()), Filling::Zeros)))
}
