//! The fragment side of a [plan](super::plan): what runs before the shader and after it, and which shortcuts are safe.

use super::batch::Row;
use super::cover::Cover;
use super::fragment::FragmentStage;
use super::interpolate::Interpolate;
use super::list::Packing;
use super::output::Output;
use super::state::{Blend, BlendOperand, ColorTarget, Compare, DepthStencilState, MAX_COLOR_TARGETS, RenderState};
use super::varyings::Varyings;
use crate::format::Format;
use crate::shader::{BuiltIn, Interface, Sampling};

/// The stages are those for quads.
pub struct Shading {
    pub interpolate: Interpolate,
    pub fragment: FragmentStage,
    pub output: Output,
    /// A bit for each target whose old contents never show through.
    pub replaces: u32,
    /// Whether a fragment that will be overwritten may be skipped.
    pub hideable: bool,
    /// Whether lanes may hold pixels rather than quads.
    pub splits: bool,
    /// Whether the shader has to run for fragments that fail the tests.
    shades_all: bool,
}

type Targets = [Option<ColorTarget>; MAX_COLOR_TARGETS];

/// The targets that the shader changes, with no blend that does nothing.
fn written_targets(state: &RenderState, shader: &Interface) -> Targets {
    std::array::from_fn(|location| {
        let target = state.targets[location]?;
        let is_written = target.write_mask[..target.format.channels()].contains(&true)
            && shader.outputs.iter().any(|output| output.location as usize == location);
        let blend = target.blend.filter(|blend| *blend != Blend::REPLACE && target.format.capabilities().blended);
        is_written.then_some(ColorTarget { blend, ..target })
    })
}

fn numbered(targets: Targets) -> impl Iterator<Item = (u32, ColorTarget)> {
    (0..).zip(targets).filter_map(|(index, target)| Some((index, target?)))
}

fn bits(targets: impl Iterator<Item = (u32, ColorTarget)>) -> u32 {
    targets.map(|(index, _)| 1 << index).sum()
}

/// A bit for each target in which a sample that is written keeps nothing of its old colour.
fn replaced(targets: Targets) -> u32 {
    bits(numbered(targets).filter(|(_, target)| !target.combines() && target.writes_all()))
}

fn needs_quads(shader: &Interface) -> bool {
    shader.derivatives || shader.chooses_places || shader.interlock
}

/// The colours that the output stage reads.
fn colors(targets: Targets) -> Vec<(u32, Format)> {
    let is_dual =
        |(_, target): &(u32, ColorTarget)| target.blend.is_some_and(|it| it.reads(BlendOperand::SecondSource));
    let second_source = numbered(targets).find(is_dual).map(|(_, target)| (Row::SECOND_SOURCE, target));
    numbered(targets).chain(second_source).map(|(index, target)| (index, target.format)).collect()
}

/// The part of a test that may also run before the shader: it writes nothing, and fails only what would fail later.
fn preliminary(test: DepthStencilState) -> Option<DepthStencilState> {
    let may_pass_later = test.depth_write && (test.depth_compare == Compare::NotEqual || test.bounds);
    (!test.writes_stencil() && !may_pass_later).then_some(DepthStencilState { depth_write: false, ..test })
}

/// Whether a shader's own depth is likely to cost little beside its colours, as that of a lit sphere on a point does.
fn is_worth_testing_first(shader: &Interface) -> bool {
    let may_run_twice = !shader.side_effects && !shader.interlock;
    may_run_twice && (200..4000).contains(&shader.size) && !shader.loops && !shader.traces_rays
}

/// The rows that the shader and a late test read, apart from the coverage and the varyings.
fn rows(shader: &Interface, output: &Output) -> Vec<Row> {
    let mut rows: Vec<_> = (0..4).filter(|&axis| shader.frag_coord[axis as usize]).map(Row::FragCoord).collect();
    if shader.reads(BuiltIn::FrontFacing) || output.test.is_some_and(|test| test.stencil.is_some()) {
        rows.push(Row::Back);
    }
    if output.test.is_some() && !output.shader_depth {
        rows.extend((0..output.samples).map(Row::Depth));
    }
    rows
}

impl Shading {
    /// Moves from `cover` what has to wait for the shader.
    pub fn new(state: &RenderState, shader: &Interface, smooths_lines: bool, cover: &mut Cover) -> Option<Self> {
        let multisample = state.multisample;
        let targets = written_targets(state, shader);
        let per_sample = multisample.samples > 1 && (shader.per_sample || multisample.sample_shading);
        let mut fragment = FragmentStage {
            per_sample,
            samples: cover.samples,
            alpha_to_coverage: multisample.alpha_to_coverage,
            alpha_to_one: multisample.alpha_to_one,
            colors: colors(targets),
            varyings: Varyings::new(shader, smooths_lines),
            preliminary: None,
        };
        let [shader_depth, shader_stencil] = [BuiltIn::FragDepth, BuiltIn::FragStencilRefEXT]
            .map(|built_in| shader.writes(built_in) && !shader.early_fragment_tests);
        let decides_test = shader_depth || shader_stencil;
        let narrows = fragment.narrows_coverage(shader);
        if fragment.colors.is_empty() && !decides_test && !narrows && !shader.side_effects {
            return None;
        }

        let samples = multisample.samples;
        // What the shader sees of coverage must not depend on what is tested or hidden first.
        let sees_samples = samples > 1
            && (shader.reads(BuiltIn::SampleMask)
                || shader.chooses_places
                || shader.inputs.iter().any(|input| input.sampling == Sampling::Centroid));
        let sees_neighbours = shader.derivatives && (shader.reads_helper || shader.reads(BuiltIn::SampleMask));
        let sees_coverage = sees_samples || sees_neighbours;
        let shades_all = decides_test || shader.side_effects || sees_coverage;
        let late = !shader.early_fragment_tests && (shades_all || narrows);
        let test = cover.test.filter(|_| late);
        if cover.skips_occluded && shader_depth && !fragment.colors.is_empty() && is_worth_testing_first(shader) {
            let can_fail = |test: &DepthStencilState| test.depth_compare != Compare::Always && test.stencil.is_none();
            fragment.preliminary = test.filter(can_fail).and_then(preliminary);
        }
        let output = Output {
            packing: Packing::Quads,
            samples,
            late,
            test,
            shader_depth,
            shader_stencil,
            targets,
            checks_solid: None,
        };
        cover.lists = true;
        if late {
            cover.test = cover.test.filter(|_| !shades_all).and_then(preliminary);
        }

        let sampling = |own| if multisample.sample_shading { Sampling::Sample } else { own };
        let interpolate = Interpolate {
            packing: Packing::Quads,
            samples: cover.samples,
            per_sample,
            varyings: fragment.varyings.0.iter().map(|it| (it.interpolation, sampling(it.sampling))).collect(),
            rows: rows(shader, &output),
        };
        Some(Shading {
            replaces: if late || narrows { 0 } else { replaced(targets) },
            hideable: !late && !shader.side_effects && !sees_coverage,
            splits: !needs_quads(shader) && !output.reads_tile() && !late,
            shades_all,
            interpolate,
            fragment,
            output,
        })
    }

    /// Quicker stages that give the same result if every fragment that shows is *solid*: the shader keeps all its samples,
    /// and gives an alpha of one to a blend. Many programs leave blending on, or a `discard` in, for opaque surfaces.
    ///
    /// The output stage checks that. What hides another fragment of its draw would also have won a late test against it.
    pub fn for_solid(&self, shader: &Interface, cover: Cover) -> Option<(Cover, Self)> {
        let Output { test, targets, .. } = self.output;
        let blended = bits(numbered(targets).filter(|(_, target)| target.combines()));
        let gains = blended != 0 || self.fragment.narrows_coverage(shader);
        let is_possible = !self.shades_all
            && !self.fragment.per_sample
            && test.is_none_or(|test| preliminary(test).is_some())
            && numbered(targets).all(|(_, target)| !target.combines() || target.is_replaced_by_opaque());
        (gains && is_possible).then(|| {
            let targets = targets.map(|target| target.map(|target| ColorTarget { blend: None, ..target }));
            let output = Output { late: false, test: None, targets, checks_solid: Some(blended), ..self.output };
            let shading = Shading {
                interpolate: Interpolate { rows: rows(shader, &output), ..self.interpolate.clone() },
                fragment: self.fragment.clone(),
                output,
                replaces: replaced(targets),
                hideable: true,
                splits: !needs_quads(shader),
                shades_all: false,
            };
            (Cover { test: test.or(cover.test), ..cover }, shading)
        })
    }
}
