//! The fragment shader's stage: a loop over a [batch](super::batch), from the rows of inputs to the rows of outputs.

use super::ShaderStage;
use super::args::read;
use super::batch::{BatchArgs, BatchVector, Row};
use super::constants::DrawConstants;
use super::interpolate::varying_at;
use super::list::Packing;
use super::resources::{Inputs, Surroundings, Variant};
use super::samples::{Coverage, SamplePattern};
use super::state::DepthStencilState;
use super::varyings::{VaryingSource, Varyings};
use crate::format::{ChannelType, Format};
use crate::ir::{Bool, Builder, F32, Routine, Word};
use crate::shader::{self, BuiltIn, Interface, Interpolation, Outputs, Place, Shader};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FragmentStage {
    pub samples: SamplePattern,
    /// Whether the shader runs for each sample.
    pub per_sample: bool,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// The targets that the output stage reads, and their formats.
    pub colors: Vec<(u32, Format)>,
    pub varyings: Varyings,
    /// For a shader that gives its own depth: a test of that, before the colours are computed. It writes nothing.
    pub preliminary: Option<DepthStencilState>,
}

/// A vector of invocations.
#[derive(Clone, Copy)]
struct Invocations<'a, 'f> {
    stage: &'a FragmentStage,
    interface: &'a Interface,
    vector: BatchVector<'f>,
    coverage: Coverage<'f>,
}

/// Whether idle lanes are kept out of the shader. Otherwise what they compute is dropped, which is cheaper than a mask.
fn is_masked(interface: &Interface) -> bool {
    interface.loops || interface.side_effects
}

impl<'f> Inputs<'f> for Invocations<'_, 'f> {
    fn input(&self, index: usize) -> Word<'f> {
        let word = self.vector.input(Row::Varying(index as u32));
        match self.stage.varyings.0[index].interpolation {
            Interpolation::Flat => word.word(),
            _ => word.cast::<f32>().computed().word(),
        }
    }

    fn input_at(&self, index: usize, place: Place<'f>) -> Word<'f> {
        let interpolation = self.interface.inputs[index].interpolation;
        varying_at(self.vector, self.stage.samples, self.stage.per_sample, index as u32, interpolation, place).word()
    }

    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        let Self { stage, vector, coverage, .. } = *self;
        match built_in {
            BuiltIn::FragCoord => vector.input(Row::FragCoord(component)).cast::<f32>().computed().word(),
            BuiltIn::FrontFacing => vector.input(Row::Back).eq(0).word(),
            BuiltIn::SampleId => vector.sample().word(),
            BuiltIn::SamplePosition => (stage.samples.position(vector.sample())[component as usize] + 0.5).word(),
            BuiltIn::SampleMask => coverage.sample_mask(stage.samples.count()).word(),
            BuiltIn::ViewIndex => read!(vector.draw(), DrawConstants.view_index).word(),
            _ => {
                let first = stage.varyings.built_in(built_in).expect("a fragment's other built-ins are varyings");
                self.input((first + component) as usize)
            }
        }
    }

    fn helpers(&self, f: &'f Builder) -> Bool<'f> {
        if self.interface.derivatives || !is_masked(self.interface) { !self.coverage.any() } else { f.constant(false) }
    }
}

impl FragmentStage {
    /// Whether the stage may leave fewer samples covered.
    pub fn narrows_coverage(&self, interface: &Interface) -> bool {
        interface.discards || interface.writes(BuiltIn::SampleMask) || self.alpha_to_coverage
    }
}

impl ShaderStage for FragmentStage {
    type Args = BatchArgs;

    fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("fragment", lanes);
        let f = &builder;
        let interface = shader.interface();
        // A shader that looks at the list itself is never given single pixels.
        BatchVector::each(f, self.samples.count(), Packing::Quads, |vector| {
            let run = |coverage| {
                f.heartbeat();
                let invocations = Invocations { stage: self, interface, vector, coverage: Coverage(coverage) };
                let lower = || shader.lower(f, &mut Surroundings::new(f, interface, variant, None, invocations));
                let shade = || lower().map(|outputs| invocations.write(&outputs));
                f.when(invocations.run(), || match self.preliminary.filter(|_| !shader.is_instrumented()) {
                    // The optimiser drops the first copy's colours.
                    Some(test) => {
                        let shows = invocations.pass(test, &lower()?).any();
                        f.when(!shows, || vector.store(Row::Coverage, f.constant(0)));
                        f.when(shows, shade)
                    }
                    None => shade(),
                })
            };
            let coverage = vector.load(Row::Coverage);
            if !interface.interlock {
                return run(coverage);
            }
            // A tile's fragments are shaded in order, so only those within one vector can race.
            vector.listed.in_turns(|a, b| a.offset.eq(b.offset), |lanes| run(coverage & lanes))
        })?;
        Ok(builder.finish())
    }
}

impl<'f> Invocations<'_, 'f> {
    /// The lanes that run the shader.
    fn run(self) -> Bool<'f> {
        match (is_masked(self.interface) || self.interface.interlock, self.interface.derivatives) {
            (false, _) => self.vector.f.constant(true),
            (true, true) => self.coverage.any().any_in_quad(),
            (true, false) => self.coverage.any(),
        }
    }

    /// The lanes that are kept, and whose depth passes a test in some sample.
    fn pass(self, test: DepthStencilState, outputs: &Outputs<'f>) -> Bool<'f> {
        let Self { vector, coverage, .. } = self;
        let depth = outputs.built_in(BuiltIn::FragDepth).expect("the shader gives a depth")[0].typed();
        let passes =
            |sample| test.test(vector.tile(), vector.draw(), vector.samples(sample, coverage.has(sample), depth));
        (0..self.stage.samples.count()).map(passes).fold(vector.f.constant(false), |a, b| a | b) & outputs.kept
    }

    /// The share of each pixel that a smooth line covers.
    fn line_coverage(self) -> Option<F32<'f>> {
        let first = self.stage.varyings.find(VaryingSource::LineSide(0))?;
        let inside = |side| self.vector.input(Row::Varying(first + side)).cast::<f32>().clamp(0.0, 1.0);
        let between = |a, b| (inside(a) + inside(b) - 1.0).max(0.0);
        Some(between(0, 1) * between(2, 3))
    }

    fn color(self, outputs: &Outputs<'f>, target: u32, channel: u32) -> Word<'f> {
        let place = if target == Row::SECOND_SOURCE { (0, 1, channel) } else { (target, 0, channel) };
        let mut declared = self.interface.outputs.iter();
        let found = declared.position(|output| (output.location, output.index, output.component) == place);
        found.map_or(self.vector.f.constant(if channel == 3 { 1.0 } else { 0.0 }).word(), |at| outputs.values[at])
    }

    fn write(self, outputs: &Outputs<'f>) {
        let Self { stage, vector, .. } = self;
        // Lanes that take turns must leave each other's words alone.
        let store = |row, word: Word<'f>| match self.interface.interlock {
            true => vector.store(row, word.typed()),
            false => vector.overwrite(row, word.typed()),
        };
        // A blend may read an alpha that is not stored. The other channels that a format lacks are not even computed.
        let channels = |format: Format| (0..format.channels().min(3) as u32).chain([3]);
        for (&(target, format), channel) in stage.colors.iter().flat_map(|it| channels(it.1).map(move |at| (it, at))) {
            let mut value = self.color(outputs, target, channel);
            if channel == 3 && format.channel_type() == ChannelType::Float {
                let alpha = if stage.alpha_to_one { vector.f.constant(1.0) } else { value.typed() };
                value = self.line_coverage().map_or(alpha, |share| alpha * share).word();
            }
            // No NaN gets through a normalised format.
            let value = if format.normalized_range().is_some() { value } else { value.to_bits().word() };
            store(Row::Color { target, channel }, value);
        }
        for (built_in, row) in [(BuiltIn::FragDepth, Row::Depth(0)), (BuiltIn::FragStencilRefEXT, Row::Stencil)] {
            if let Some(value) = outputs.built_in(built_in) {
                store(row, value[0]);
            }
        }
        if stage.narrows_coverage(self.interface) {
            vector.store(Row::Coverage, outputs.kept.select(self.coverage.0 & self.kept_samples(outputs).0, 0));
        }
    }

    fn kept_samples(self, outputs: &Outputs<'f>) -> Coverage<'f> {
        let samples = self.stage.samples.count();
        let written = outputs.built_in(BuiltIn::SampleMask);
        let mut mask = written.map_or(self.vector.f.constant(u32::MAX), |mask| mask[0].typed());
        if self.stage.alpha_to_coverage {
            let alpha = self.color(outputs, 0, 3).typed::<f32>().clamp(0.0, 1.0);
            let count = alpha.mul_add(samples as f32, 0.5).to_i32_unchecked();
            mask = mask & ((1 << count.unsigned()) - 1);
        }
        Coverage::from_sample_mask(mask, samples)
    }
}
