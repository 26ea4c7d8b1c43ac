//! Merges a batch of shaded fragments into the tile: late tests, blending, encoding and write masks.

use super::args::{put, read};
use super::blend::Operands;
use super::constants::DrawConstants;
use super::depth_stencil::Samples;
use super::interpolate::{Row, in_row};
use super::pack::{List, Packing, Progress, TileArgs};
use super::state::{ColorTarget, DepthStencilState, MAX_COLOR_TARGETS};
use super::tile::plane;
use crate::format::Numeric;
use crate::ir::{Bool, Builder, F32, Routine, U32, Word};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub samples: u32,
    /// Whether the samples that are left are counted here, rather than before shading.
    pub late: bool,
    pub test: Option<DepthStencilState>,
    /// Whether the shader gives one depth for all samples.
    pub shader_depth: bool,
    pub targets: [Option<ColorTarget>; MAX_COLOR_TARGETS],
}

impl Output {
    /// Whether a fragment's effect depends on the one before it in its pixel.
    pub fn reads_tile(&self) -> bool {
        self.test.is_some() || self.targets.iter().flatten().any(ColorTarget::combines)
    }

    /// The sRGB curve is a long chain of dependent operations, beside which a second register runs nearly for nothing.
    pub fn registers(&self) -> u32 {
        if self.targets.iter().flatten().any(|target| target.format.numeric() == Numeric::Srgb) { 2 } else { 1 }
    }

    /// Takes [`TileArgs`].
    pub fn routine(&self, packing: Packing, lanes: u32) -> Routine {
        Builder::build("output", lanes, |f| {
            let passed = f.var(f.constant(0u32));
            f.count(0, read!(f.args(), TileArgs.count), lanes, |first| {
                let (offset, coverage) = (packing.lanes(first).offset, Row::Coverage.of(f).load::<u32>(in_row(first)));
                let merge = |coverage| passed.set(passed.get() + self.merge(in_row(first), offset, coverage));
                if !self.reads_tile() {
                    return merge(coverage);
                }
                // With no overlap there is one turn, for all lanes. Otherwise each quad has one.
                let quads = lanes / 4;
                let in_turn = |turn: u32| {
                    (0..lanes).map(move |lane| if turn == quads || lane / 4 == turn { u32::MAX } else { 0 })
                };
                let masks = f.table((0..=quads).flat_map(in_turn).collect());
                let turn = f.var(overlaps(first).select(0, quads));
                f.repeat(|done| {
                    merge(coverage & masks.load::<u32>((turn.get() * lanes + f.lane()) * 4));
                    turn.set(turn.get() + 1);
                    f.exit_if(turn.get().ge(quads), done);
                });
            });
            if self.late {
                put!(read!(f.args(), TileArgs.progress), Progress.passed = passed.get());
            }
        })
    }

    /// Gives the number of samples that pass.
    fn merge<'f>(&self, lanes: U32<'f>, offset: U32<'f>, coverage: U32<'f>) -> U32<'f> {
        let f = lanes.builder();
        let passes = |sample: u32| {
            let covered = if self.samples == 1 { coverage } else { coverage & 1 << (4 * sample) }.ne(0);
            let depth = Row::Depth(if self.shader_depth { 0 } else { sample }).of(f).load(lanes);
            let front = Row::Back.of(f).load::<u32>(lanes).eq(0);
            self.test.map_or(covered, |test| {
                test.test(Samples { sample, offset, is_distinct: false, covered, depth, front })
            })
        };
        let passing: Vec<_> = (0..self.samples).map(passes).collect();
        for (index, target) in (0..).zip(&self.targets) {
            let Some(target) = target else { continue };
            let color = |target| [0, 1, 2, 3].map(|channel| Row::Color { target, channel }.of(f).load::<u32>(lanes));
            let sources = [color(index), color(Row::SECOND_SOURCE)];
            (0..).zip(&passing).for_each(|(sample, &passes)| target.write(index, sample, offset, passes, sources));
        }
        passing.iter().fold(f.constant(0), |count, passes| count + passes.lane_bits().count_ones())
    }
}

/// Whether two quads of the vector that starts at lane `first` share a sample, so that they must take turns.
fn overlaps(first: U32<'_>) -> Bool<'_> {
    let f = first.builder();
    let (record, place) = (|quad| List::quad(first, quad)[0], |quad| List::quad(first, quad)[1]);
    let any_pair = || {
        let pairs = (0..f.lanes() / 4).flat_map(|a| (0..a).map(move |b| (place(a), place(b))));
        pairs.fold(f.constant(false), |found, (a, b)| found | (((a ^ b) & 0xFFFF).eq(0) & (a & b).gt(0xFFFF)))
    };
    f.choose(record(0).ne(record(f.lanes() / 4 - 1)).any(), any_pair, || f.constant(false))
}

impl ColorTarget {
    /// Whether the new colour depends on the old.
    pub fn combines(&self) -> bool {
        self.blend.is_some() || self.logic.is_some()
    }

    /// Whether every stored channel is written.
    pub fn writes_all(&self) -> bool {
        self.write_mask[..self.format.channels()].iter().all(|&writes| writes)
    }

    fn write<'f>(&self, index: u32, sample: u32, offset: U32<'f>, passes: Bool<'f>, sources: [[U32<'f>; 4]; 2]) {
        let (f, format) = (offset.builder(), self.format);
        let attachment = read!(f.args(), TileArgs.colors)[index as usize];
        let planes: Vec<_> =
            (0..format.words()).map(|word| plane(attachment, format, f.constant(sample), word)).collect();
        let old: Vec<U32> = planes.iter().map(|plane| plane.load(offset)).collect();
        let color = match self.blend {
            Some(blend) => {
                let clamp = |channel: F32<'f>| {
                    format.normalized_range().map_or(channel, |(low, high)| channel.clamp(low, high))
                };
                let [source, second_source] = sources.map(|source| source.map(U32::cast).map(clamp));
                let constant = read!(read!(f.args(), TileArgs.draw), DrawConstants.blend_constant).map(clamp);
                blend
                    .apply(&Operands { source, second_source, target: format.decode(&old).map(Word::typed), constant })
                    .map(F32::word)
            }
            None => sources[0].map(U32::word),
        };
        let mut new = format.encode(color);
        if let Some(logic) = self.logic {
            new.iter_mut().zip(&old).for_each(|(new, &old)| *new = logic.apply(*new, old));
        }
        if !self.writes_all() {
            for ((new, &old), written) in new.iter_mut().zip(&old).zip(format.channel_bits(self.write_mask)) {
                *new = (*new & written) | (old & !written);
            }
        }
        f.when(passes, || planes.iter().zip(new).for_each(|(plane, word)| plane.store(offset, word)));
    }
}
