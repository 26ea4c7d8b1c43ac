//! Reduces a picture to 256 colours: Heckbert's median cut, then Floyd and Steinberg's dithering.
//!
//! The `image` and `gif` crates use NeuQuant, whose search for the nearest colour draws contours into smooth skies.

use std::collections::BTreeMap;

use glam::{U8Vec3, Vec3};
use image::RgbImage;

const COLORS: usize = 256;
/// The palette is chosen from about this many pixels.
const SAMPLES: usize = 30_000;

/// The palette, and each pixel's index in it. A picture with few enough colours keeps them exactly.
pub fn reduce(picture: &RgbImage) -> (Vec<[u8; 3]>, Vec<u8>) {
    let pixels = picture.as_chunks().0;
    exact(pixels).unwrap_or_else(|| {
        let palette = median_cut(pixels);
        let indices = dither(pixels, picture.width() as usize, &palette);
        (palette.iter().map(|color| color.as_u8vec3().to_array()).collect(), indices)
    })
}

fn exact(pixels: &[[u8; 3]]) -> Option<(Vec<[u8; 3]>, Vec<u8>)> {
    let (mut palette, mut known) = (Vec::new(), BTreeMap::new());
    let index = |&pixel: &[u8; 3]| {
        let index = *known.entry(pixel).or_insert_with(|| {
            palette.push(pixel);
            palette.len() - 1
        });
        u8::try_from(index).ok()
    };
    let indices = pixels.iter().map(index).collect::<Option<_>>()?;
    Some((palette, indices))
}

/// Some of the picture's colours.
struct Group {
    colors: Vec<Vec3>,
    mean: Vec3,
    /// The sum of squared errors in each channel, if the mean stands for them all.
    error: Vec3,
}

impl Group {
    fn new(colors: Vec<Vec3>) -> Group {
        let mean = colors.iter().sum::<Vec3>() / colors.len() as f32;
        Group { error: colors.iter().map(|color| (color - mean) * (color - mean)).sum(), mean, colors }
    }
}

fn median_cut(pixels: &[[u8; 3]]) -> Vec<Vec3> {
    // An odd step does not keep to the same columns.
    let samples = pixels.iter().step_by((pixels.len() / SAMPLES) | 1).map(|&pixel| U8Vec3::from(pixel).as_vec3());
    let mut groups = vec![Group::new(samples.collect())];
    while groups.len() < COLORS {
        groups.sort_by(|a, b| a.error.max_element().total_cmp(&b.error.max_element()));
        let Some(worst) = groups.pop_if(|group| group.error.max_element() > 0.5) else { break };
        let axis = worst.error.max_position();
        let (low, high): (Vec<Vec3>, _) = worst.colors.iter().partition(|color| color[axis] < worst.mean[axis]);
        let is_split = !low.is_empty() && !high.is_empty();
        groups.extend(if is_split {
            vec![Group::new(low), Group::new(high)]
        } else {
            vec![Group { error: Vec3::ZERO, ..worst }]
        });
    }
    groups.iter().map(|group| group.mean.round()).collect()
}

fn dither(pixels: &[[u8; 3]], width: usize, palette: &[Vec3]) -> Vec<u8> {
    // The nearest colour is searched for once in each cube of four levels a side. What that misses is passed on too.
    let mut nearest: Vec<Option<u8>> = vec![None; 1 << 18];
    let search = |color: Vec3| {
        (0..palette.len()).min_by_key(|&at| palette[at].distance_squared(color) as u32).unwrap_or(0) as u8
    };
    let mut indices = Vec::with_capacity(pixels.len());
    // The errors that are passed on to this row and the next, with a column to spare on each side.
    let [mut here, mut below] = [(); 2].map(|()| vec![Vec3::ZERO; width + 2]);
    for row in pixels.chunks(width) {
        for (x, &pixel) in row.iter().enumerate() {
            let wanted = (U8Vec3::from(pixel).as_vec3() + here[x + 1]).clamp(Vec3::ZERO, Vec3::splat(255.0));
            let cube = wanted.as_uvec3() / 4;
            let index = *nearest[(cube.x << 12 | cube.y << 6 | cube.z) as usize]
                .get_or_insert_with(|| search(4.0 * cube.as_vec3() + 2.0));
            // A colour that the palette cannot reach must not smear over its neighbours.
            let error = (wanted - palette[usize::from(index)]).clamp_length_max(24.0) / 16.0;
            here[x + 2] += 7.0 * error;
            below[x..].iter_mut().zip([3.0, 5.0, 1.0]).for_each(|(sum, share)| *sum += share * error);
            indices.push(index);
        }
        std::mem::swap(&mut here, &mut below);
        below.fill(Vec3::ZERO);
    }
    indices
}
