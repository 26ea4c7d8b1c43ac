//! Merges a batch of shaded fragments into the tile: late tests, blending, encoding and write masks.

use super::FixedStage;
use super::args::{put, read};
use super::batch::{BatchArgs, BatchVector, Outcome, Row};
use super::blend::Operands;
use super::constants::DrawConstants;
use super::depth_stencil::Samples;
use super::list::{Fragment, Packing};
use super::samples::Coverage;
use super::state::{Blend, ColorTarget, DepthStencilState, MAX_COLOR_TARGETS};
use super::tile::{TileContext, plane};
use crate::format::{Format, Numeric};
use crate::ir::{Bool, Builder, F32, Routine, U32, Word};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Output {
    pub packing: Packing,
    pub samples: u32,
    /// Whether the samples that are left are counted here, rather than before shading.
    pub late: bool,
    pub test: Option<DepthStencilState>,
    /// Whether the shader gives one depth for all samples.
    pub shader_depth: bool,
    /// Whether it gives the stencil reference.
    pub shader_stencil: bool,
    pub targets: [Option<ColorTarget>; MAX_COLOR_TARGETS],
    /// If the fragments are taken to be solid, a bit for each target whose alpha must be one.
    pub checks_solid: Option<u32>,
}

impl FixedStage for Output {
    type Args = BatchArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Builder::build("output", lanes * self.registers(), |f| {
            let passed = f.var(f.constant(0u32));
            let flaws = f.var(f.constant(0u32));
            BatchVector::each(f, self.samples, self.packing, |vector| {
                let coverage = vector.load(Row::Coverage);
                if let Some(blended) = self.checks_solid {
                    flaws.set(flaws.get() | missing_samples(vector, coverage, blended));
                }
                let merge = |coverage| passed.set(passed.get() + self.merge(vector, Coverage(coverage)));
                // A shader that discards mostly does so for many neighbours.
                let is_left = if self.late { coverage.ne(0).any() } else { f.constant(true) };
                f.when(is_left, || match self.reads_tile() {
                    true => vector.listed.in_turns(share_a_sample, |lanes| merge(coverage & lanes)),
                    false => merge(coverage),
                });
            });
            if self.late {
                put!(read!(f.args(), BatchArgs.outcome), Outcome.passed = passed.get());
            }
            if self.checks_solid.is_some() {
                put!(read!(f.args(), BatchArgs.outcome), Outcome.flaws = flaws.get().or_lanes());
            }
        })
    }
}

/// The shader's colour for a target, and its second one.
type Sources<'f> = [[U32<'f>; 4]; 2];

/// The listed samples that the shader has not kept, or has given an alpha below one in a `blended` target.
fn missing_samples<'f>(vector: BatchVector<'f>, kept: U32<'f>, blended: u32) -> U32<'f> {
    let targets = (0..MAX_COLOR_TARGETS as u32).filter(|target| blended >> target & 1 == 1);
    let alphas = targets.map(|target| vector.load(Row::Color { target, channel: 3 }).cast::<f32>());
    vector.listed.pixels().coverage.0 & !alphas.fold(kept, |solid, alpha| alpha.ge(1.0).select(solid, 0))
}

fn share_a_sample<'f>(a: Fragment<'f>, b: Fragment<'f>) -> Bool<'f> {
    a.offset.eq(b.offset) & (a.coverage.0 & b.coverage.0).ne(0)
}

impl Output {
    /// Whether a fragment's effect depends on the one before it in its pixel.
    pub fn reads_tile(&self) -> bool {
        self.test.is_some() || self.targets.iter().flatten().any(ColorTarget::combines)
    }

    /// Encoding sRGB or small floats is a long chain, beside which a second register runs nearly for nothing.
    pub fn registers(&self) -> u32 {
        let is_long = |format: Format| format.numeric() == Numeric::Srgb || format == Format::Rg11b10Ufloat;
        if self.targets.iter().flatten().any(|target| is_long(target.format)) { 2 } else { 1 }
    }

    /// Gives the number of samples that pass.
    fn merge<'f>(&self, vector: BatchVector<'f>, coverage: Coverage<'f>) -> U32<'f> {
        let passes = |sample: u32| {
            let covered = if self.samples == 1 { coverage.any() } else { coverage.has(sample) };
            let Some(test) = self.test else { return covered };
            let depth = vector.load(Row::Depth(if self.shader_depth { 0 } else { sample })).cast();
            let samples = Samples {
                front: vector.load(Row::Back).eq(0),
                stencil_reference: self.shader_stencil.then(|| vector.load(Row::Stencil)),
                ..vector.samples(sample, covered, depth)
            };
            test.test(vector.tile(), vector.draw(), samples)
        };
        let passing: Vec<_> = (0..self.samples).map(passes).collect();
        for (index, target) in (0..).zip(&self.targets) {
            let Some(target) = target else { continue };
            let color = |target| [0, 1, 2, 3].map(|channel| vector.load(Row::Color { target, channel }));
            let sources = [color(index), color(Row::SECOND_SOURCE)];
            target.write(vector, index, &passing, sources);
        }
        passing.iter().fold(vector.f.constant(0), |count, passes| count + passes.lane_bits().count_ones())
    }
}

impl ColorTarget {
    /// Whether the new colour depends on the old.
    pub fn combines(&self) -> bool {
        self.blend.is_some() || self.logic.is_some()
    }

    /// Whether it has a blend that does nothing where alpha is one.
    pub fn is_replaced_by_opaque(&self) -> bool {
        // A float may be infinite, and a signed format's blend makes -1 of a NaN, which is otherwise stored as 0.
        let is_unsigned_fraction = self.format.normalized_range() == Some((0.0, 1.0));
        is_unsigned_fraction && self.logic.is_none() && self.blend.is_some_and(|blend| blend.replaces_where_opaque())
    }

    /// Whether every stored channel is written.
    pub fn writes_all(&self) -> bool {
        self.write_mask[..self.format.channels()].iter().all(|&writes| writes)
    }

    /// Writes each sample of the lanes that pass for it.
    fn write<'f>(&self, vector: BatchVector<'f>, index: u32, passing: &[Bool<'f>], sources: Sources<'f>) {
        let f = vector.f;
        let offset = vector.listed.pixels().offset;
        let attachment = read!(vector.tile(), TileContext.colors)[index as usize];
        let planes = |sample: u32| {
            (0..self.format.words()).map(move |word| plane(attachment, self.format, f.constant(sample), word))
        };
        let old = |sample| Vec::from_iter(planes(sample).map(|plane| plane.load::<u32>(offset)));
        let write_all = |new: &dyn Fn(u32) -> Vec<U32<'f>>| {
            for (sample, &passes) in (0..).zip(passing) {
                let new = new(sample);
                f.when(passes, || planes(sample).zip(new).for_each(|(plane, word)| plane.store(offset, word)));
            }
        };
        let each_by_itself = |target: &Self| write_all(&|sample| target.merged(vector, sources, &old(sample)));
        if passing.len() == 1 || self.blend.is_none() {
            return each_by_itself(self);
        }

        // A blend is too long to pay for each sample. Away from edges, they all hold one colour.
        let shows = passing.iter().fold(f.constant(false), |any, &passes| any | passes);
        let blend = || {
            let first = old(0);
            let others = (1..passing.len() as u32).flat_map(|sample| old(sample).into_iter().zip(&first));
            let differences = others.fold(f.constant(0u32), |bits, (other, &first)| bits | (other ^ first));
            let all_alike = || {
                let new = self.merged(vector, sources, &first);
                write_all(&|_| new.clone());
            };
            f.if_else((shows & differences.ne(0)).any(), || each_by_itself(self), all_alike);
        };
        if !self.is_replaced_by_opaque() {
            return blend();
        }
        // And programs leave blending on for opaque surfaces.
        let is_translucent = shows & !sources[0][3].cast::<f32>().ge(1.0);
        f.if_else(is_translucent.any(), blend, || each_by_itself(&Self { blend: Some(Blend::REPLACE), ..*self }));
    }

    /// The texel that takes the place of an `old` one.
    fn merged<'f>(&self, vector: BatchVector<'f>, sources: Sources<'f>, old: &[U32<'f>]) -> Vec<U32<'f>> {
        let format = self.format;
        let color = match self.blend {
            Some(blend) => {
                let clamp = |channel: F32<'f>| {
                    format.normalized_range().map_or(channel, |(low, high)| channel.clamp(low, high))
                };
                let [source, second_source] = sources.map(|source| source.map(U32::cast).map(clamp));
                let constant = read!(vector.draw(), DrawConstants.blend_constant).map(clamp);
                blend
                    .apply(&Operands { source, second_source, target: format.decode(old).map(Word::typed), constant })
                    .map(F32::word)
            }
            None => sources[0].map(U32::word),
        };
        let mut new = format.encode(color);
        if let Some(logic) = self.logic {
            new.iter_mut().zip(old).for_each(|(new, &old)| *new = logic.apply(*new, old));
        }
        // A logic operation may set bits past the texel, which the tile would store in its neighbours.
        if !self.writes_all() || self.logic.is_some() {
            for ((new, &old), written) in new.iter_mut().zip(old).zip(format.channel_bits(self.write_mask)) {
                *new = (*new & written) | (old & !written);
            }
        }
        new
    }
}
