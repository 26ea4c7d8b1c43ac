//! The two colours of a partition, from the values that its endpoint mode takes.

type Color = [i32; 4];

pub fn value_count(mode: u32) -> usize {
    2 + 2 * (mode as usize / 4)
}

/// Reads the start of `values`. Gives nothing for an HDR mode.
pub fn decode(mode: u32, values: &[u8]) -> Option<[[u8; 4]; 2]> {
    let v: [i32; 8] = std::array::from_fn(|at| values.get(at).map_or(0, |&value| value.into()));
    let grey = |luminance, alpha| [luminance, luminance, luminance, alpha];
    let scaled = |alpha| [v[0] * v[3] / 256, v[1] * v[3] / 256, v[2] * v[3] / 256, alpha];
    let direct = |channel: usize| [v[2 * channel], v[2 * channel + 1]];
    let offset = |channel: usize| base_and_sum(direct(channel));
    let pair = match mode {
        0 => direct(0).map(|luminance| grey(luminance, 255)),
        1 => [0, v[1] & 0x3F].map(|step| grey((v[0] >> 2 | v[1] & 0xC0) + step, 255)),
        4 => [0, 1].map(|end| grey(direct(0)[end], direct(1)[end])),
        5 => [0, 1].map(|end| grey(offset(0)[end], offset(1)[end])),
        6 => [scaled(255), [v[0], v[1], v[2], 255]],
        10 => [scaled(v[4]), [v[0], v[1], v[2], v[5]]],
        8 => ordered([direct(0), direct(1), direct(2), [255; 2]]),
        12 => ordered([0, 1, 2, 3].map(direct)),
        9 => ordered([offset(0), offset(1), offset(2), [255; 2]]),
        13 => ordered([0, 1, 2, 3].map(offset)),
        _ => return None,
    };
    Some(pair.map(|color| color.map(|channel| channel.clamp(0, 255) as u8)))
}

/// The second value has the base's top bit, and then a signed offset of six bits.
fn base_and_sum([first, second]: [i32; 2]) -> [i32; 2] {
    let base = first >> 1 | second & 0x80;
    [base, base + (second << 25 >> 26)]
}

/// From both ends of each channel. If the brighter is first, they swap, and red and green move halfway to blue.
fn ordered(channels: [[i32; 2]; 4]) -> [Color; 2] {
    let [first, second] = [0, 1].map(|end| channels.map(|ends| ends[end]));
    let brightness = |[red, green, blue, _]: Color| red + green + blue;
    let contract = |[red, green, blue, alpha]: Color| [(red + blue) >> 1, (green + blue) >> 1, blue, alpha];
    if brightness(first) <= brightness(second) { [first, second] } else { [second, first].map(contract) }
}
