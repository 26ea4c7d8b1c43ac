//! Vulkan's rules for sampling, written plainly in `f64`.

use std::collections::HashMap;

use nagapipe::internal::device::{SamplerState, TextureView};
use nagapipe::internal::pipeline::state::Compare;
use nagapipe::internal::pipeline::texture::{AddressMode, Filter};
use nagapipe::internal::shader::Dimension;

use super::lab::Bound;

pub type Color = [f64; 4];

#[derive(Clone, Copy, Debug)]
pub struct Probe {
    pub coordinates: [f32; 3],
    pub layer: f32,
    pub lod: f32,
    pub reference: f32,
    pub offset: [i32; 3],
}

pub struct Model {
    /// By x, y, slice and level.
    texels: HashMap<[i64; 4], Color>,
    sizes: Vec<[i64; 3]>,
    dimension: Dimension,
    channels: usize,
    state: SamplerState,
}

/// The face that a direction points at, and the place on it.
fn on_cube([x, y, z]: [f64; 3]) -> (i64, [f64; 2]) {
    let faces = [[x, -z, -y], [-x, z, -y], [y, x, z], [-y, x, -z], [z, x, -y], [-z, -x, -y]];
    let (face, [major, s, t]) = faces.into_iter().enumerate().max_by(|a, b| a.1[0].total_cmp(&b.1[0])).unwrap();
    (face as i64, [s, t].map(|along| 0.5 * along / major + 0.5))
}

fn direction(face: i64, [s, t]: [f64; 2]) -> [f64; 3] {
    [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]][face as usize]
}

fn wrap(mode: AddressMode, index: i64, size: i64) -> Option<i64> {
    let mirror = |index: i64| if index < 0 { -1 - index } else { index };
    match mode {
        AddressMode::Repeat => Some(index.rem_euclid(size)),
        AddressMode::MirrorRepeat => Some(size - 1 - mirror(index.rem_euclid(2 * size) - size)),
        AddressMode::ClampToEdge => Some(index.clamp(0, size - 1)),
        AddressMode::ClampToBorder => (0..size).contains(&index).then_some(index),
        AddressMode::MirrorClampToEdge => Some(mirror(index).min(size - 1)),
    }
}

/// Nothing if a colour is missing.
fn weighted_sum(mut terms: impl Iterator<Item = (f64, Option<Color>)>) -> Option<Color> {
    terms.try_fold([0.0; 4], |sum, (weight, color)| {
        color.map(|color| [0, 1, 2, 3].map(|at| sum[at] + weight * color[at]))
    })
}

impl Model {
    /// The view must be of a whole texture.
    pub fn new(view: &TextureView, state: SamplerState) -> Self {
        let shape = view.texture().unwrap().0.shape();
        let sizes: Vec<_> =
            (0..shape.levels).map(|at| shape.level_size(at)).map(|[w, h, d]| [w, h, d * shape.layers]).collect();
        let places = sizes.iter().zip(0..).flat_map(|(&[width, height, slices], level)| {
            (0..width * height * slices).map(move |at| [at % width, at / width % height, at / width / height, level, 0])
        });
        let places: Vec<_> = places.collect();
        let colors =
            Bound::plain(view).read(&places).into_iter().map(|bits| bits.map(|bits| f32::from_bits(bits).into()));
        let texels =
            places.iter().map(|&[x, y, slice, level, _]| [x, y, slice, level].map(i64::from)).zip(colors).collect();
        let sizes = sizes.iter().map(|size| size.map(i64::from)).collect();
        Self { texels, sizes, dimension: view.key().dimension, channels: shape.format.channels(), state }
    }

    fn axes(&self) -> usize {
        if self.dimension == Dimension::Cube { 2 } else { self.dimension.coordinates() }
    }

    /// The probe's place in a level, in texels.
    fn place(&self, probe: &Probe, level: usize) -> [f64; 3] {
        let (coordinates, size) = (probe.coordinates.map(f64::from), self.sizes[level].map(|size| size as f64));
        if self.dimension == Dimension::Cube {
            let (_, [s, t]) = on_cube(coordinates);
            return [s * size[0], t * size[0], 0.0];
        }
        [0, 1, 2].map(|axis| coordinates[axis] * size[axis] + f64::from(probe.offset[axis]))
    }

    /// Nothing for the texel past a cube's corner.
    fn texel(&self, probe: &Probe, level: usize, index: [i64; 3]) -> Option<Color> {
        let size = self.sizes[level];
        let layer = |count: i64| (probe.layer.round_ties_even() as i64).clamp(0, count - 1);
        let mut at = [0, 0, layer(size[2]), level as i64];
        let mut inside = true;
        if self.dimension == Dimension::Cube && !self.state.seamless {
            at[2] = layer(size[2] / 6) * 6 + on_cube(probe.coordinates.map(f64::from)).0;
        }
        if self.dimension == Dimension::Cube && self.state.seamless {
            if index[..2].iter().all(|index| !(0..size[0]).contains(index)) {
                return None;
            }
            let centre = [0, 1].map(|axis| (2 * index[axis] + 1) as f64 / size[0] as f64 - 1.0);
            let (face, place) = on_cube(direction(on_cube(probe.coordinates.map(f64::from)).0, centre));
            let [x, y] = place.map(|along| (along * size[0] as f64) as i64);
            at[..3].copy_from_slice(&[x, y, layer(size[2] / 6) * 6 + face]);
        } else {
            for axis in 0..self.axes() {
                let wrapped = wrap(self.state.address[axis], index[axis], size[axis]);
                (at[axis], inside) = (wrapped.unwrap_or(0), inside && wrapped.is_some());
            }
        }
        let mut color = self.texels[&at];
        if !inside {
            (0..self.channels).for_each(|at| color[at] = f32::from_bits(self.state.border[at]).into());
        }
        match self.state.compare {
            Some(Compare::Less) => Some([f64::from(f64::from(probe.reference) < color[0]), 0.0, 0.0, 1.0]),
            _ => Some(color),
        }
    }

    /// The weights and colours of a linear filter, with x changing fastest.
    pub fn corners(&self, probe: &Probe, level: usize) -> Vec<(f64, Option<Color>)> {
        let place = self.place(probe, level).map(|along| along - 0.5);
        let corner = |corner: i64| {
            let index = [0, 1, 2].map(|axis| place[axis].floor() as i64 + (corner >> axis & 1));
            let weight = (0..self.axes()).map(|axis| 1.0 - (place[axis] - index[axis] as f64).abs()).product();
            (weight, self.texel(probe, level, index))
        };
        (0..1 << self.axes()).map(corner).collect()
    }

    pub fn sample(&self, probe: &Probe) -> Option<Color> {
        let state = &self.state;
        let lod = f64::from((probe.lod + state.lod_bias).clamp(state.min_lod, state.max_lod));
        let level = lod.clamp(0.0, self.sizes.len() as f64 - 1.0);
        let in_level = |level: f64| match if lod > 0.0 { state.minify } else { state.magnify } {
            Filter::Nearest => {
                let index = self.place(probe, level as usize).map(|at| (at + 1.0 / 4096.0).floor() as i64);
                self.texel(probe, level as usize, index)
            }
            Filter::Linear => weighted_sum(self.corners(probe, level as usize).into_iter()),
        };
        match state.mipmap {
            Filter::Nearest => in_level((level + 0.5).ceil() - 1.0),
            Filter::Linear => weighted_sum(
                [(1.0 - level.fract(), in_level(level.floor())), (level.fract(), in_level(level.ceil()))].into_iter(),
            ),
        }
    }
}
