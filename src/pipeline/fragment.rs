//! The fragment shader's stage: a loop over a batch, from the rows of inputs to the rows of outputs.

use super::args::read;
use super::constants::DrawConstants;
use super::interpolate::{Row, in_row, sample_position, varying_at};
use super::pack::TileArgs;
use super::resources::{Inputs, Surroundings, Variant};
use super::state::MultisampleState;
use crate::format::{ChannelType, Format};
use crate::ir::{Bool, Builder, Routine, Sharing, U32, Word};
use crate::shader::{self, BuiltIn, Interface, Outputs, Place, Shader};

#[derive(Clone, Debug)]
pub struct FragmentStage {
    pub multisample: MultisampleState,
    /// The targets that the output stage reads, and their formats.
    pub colors: Vec<(u32, Format)>,
    /// Whether a point's coordinates follow the shader's own varyings.
    pub point_coord: bool,
}

struct Fragment<'a, 'f> {
    stage: &'a FragmentStage,
    interface: &'a Interface,
    /// The vector's first lane in the batch.
    first: U32<'f>,
    coverage: U32<'f>,
}

impl<'f> Fragment<'_, 'f> {
    fn row(&self, row: Row) -> U32<'f> {
        row.of(self.first.builder()).address().memory(Sharing::Constant).load(in_row(self.first))
    }
}

/// Whether idle lanes are kept out of the shader. Otherwise what they compute is dropped, which is cheaper than a mask.
fn is_masked(interface: &Interface) -> bool {
    interface.loops || interface.side_effects
}

/// Moves bit `sample * from` to bit `sample * to`.
fn respace(bits: U32<'_>, samples: u32, from: u32, to: u32) -> U32<'_> {
    (0..samples)
        .map(|sample| bits.field(sample * from, 1) << (sample * to))
        .reduce(|a, b| a | b)
        .expect("a pixel has samples")
}

impl<'f> Inputs<'f> for Fragment<'_, 'f> {
    fn input(&self, index: usize) -> Word<'f> {
        let word = self.row(Row::Varying(index as u32));
        match self.interface.inputs[index].interpolation {
            shader::Interpolation::Flat => word.word(),
            _ => word.cast::<f32>().computed().word(),
        }
    }

    fn input_at(&self, index: usize, place: Place<'f>) -> Word<'f> {
        let interpolation = self.interface.inputs[index].interpolation;
        varying_at(self.first, self.stage.multisample.samples, index as u32, interpolation, place).word()
    }

    fn built_in(&self, built_in: BuiltIn, component: u32) -> Word<'f> {
        let (f, samples) = (self.first.builder(), self.stage.multisample.samples);
        let sample = read!(f.args(), TileArgs.sample);
        match built_in {
            BuiltIn::FragCoord => self.row(Row::FragCoord(component)).cast::<f32>().computed().word(),
            BuiltIn::PointCoord if self.stage.point_coord => {
                self.row(Row::Varying(self.interface.inputs.len() as u32 + component)).word()
            }
            BuiltIn::FrontFacing => self.row(Row::Back).eq(0).word(),
            BuiltIn::SampleId => sample.word(),
            BuiltIn::SamplePosition => (sample_position(samples, sample)[component as usize] + 0.5).word(),
            BuiltIn::SampleMask => respace(self.coverage, samples, 4, 1).word(),
            BuiltIn::ViewIndex => read!(read!(f.args(), TileArgs.draw), DrawConstants.view_index).word(),
            _ => f.constant(0u32).word(),
        }
    }

    fn helpers(&self, f: &'f Builder) -> Bool<'f> {
        if self.interface.derivatives || !is_masked(self.interface) { self.coverage.eq(0) } else { f.constant(false) }
    }
}

impl FragmentStage {
    /// Whether the stage may leave fewer samples covered.
    pub fn narrows_coverage(&self, interface: &Interface) -> bool {
        interface.discards || interface.writes(BuiltIn::SampleMask) || self.multisample.alpha_to_coverage
    }

    /// A routine that takes [`TileArgs`].
    pub fn routine(&self, shader: &Shader, variant: &Variant, lanes: u32) -> Result<Routine, shader::Error> {
        let builder = Builder::new("fragment", lanes);
        let (f, interface) = (&builder, shader.interface());
        f.count(0, read!(f.args(), TileArgs.count), lanes, |first| {
            f.heartbeat();
            let (lanes, coverage) = (in_row(first), Row::Coverage.of(f).load::<u32>(in_row(first)));
            let runs = match (is_masked(interface), interface.derivatives) {
                (false, _) => f.constant(true),
                (true, true) => coverage.ne(0).any_in_quad(),
                (true, false) => coverage.ne(0),
            };
            f.when(runs, || {
                let inputs = Fragment { stage: self, interface, first, coverage };
                let outputs = shader.lower(f, &mut Surroundings::new(f, interface, variant, None, inputs))?;
                self.write(interface, &outputs, lanes, coverage);
                Ok(())
            })
        })?;
        Ok(builder.finish())
    }

    fn write<'f>(&self, interface: &Interface, outputs: &Outputs<'f>, lanes: U32<'f>, coverage: U32<'f>) {
        let (f, samples) = (lanes.builder(), self.multisample.samples);
        let store =
            |row: Row, word: Word<'f>| row.of(f).address().memory(Sharing::Spare).store(lanes, word.typed::<u32>());
        let color = |target: u32, channel: u32| {
            let place = if target == Row::SECOND_SOURCE { (0, 1, channel) } else { (target, 0, channel) };
            let found =
                interface.outputs.iter().position(|output| (output.location, output.index, output.component) == place);
            found.map_or(f.constant(if channel == 3 { 1.0 } else { 0.0 }).word(), |at| outputs.values[at])
        };
        for (&(target, format), channel) in self.colors.iter().flat_map(|color| (0..4).map(move |at| (color, at))) {
            let is_one = self.multisample.alpha_to_one && channel == 3 && format.channel_type() == ChannelType::Float;
            let value = if is_one { f.constant(1.0).word() } else { color(target, channel) };
            // No NaN gets through a normalised format.
            let value = if format.normalized_range().is_some() { value } else { value.to_bits().word() };
            store(Row::Color { target, channel }, value);
        }
        if let Some(depth) = outputs.built_in(BuiltIn::FragDepth) {
            store(Row::Depth(0), depth[0]);
        }
        if self.narrows_coverage(interface) {
            let mut mask = outputs.built_in(BuiltIn::SampleMask).map_or(f.constant(u32::MAX), |mask| mask[0].typed());
            if self.multisample.alpha_to_coverage {
                let count = color(0, 3).typed::<f32>().clamp(0.0, 1.0).mul_add(samples as f32, 0.5).to_i32_unchecked();
                mask = mask & ((1 << count.unsigned()) - 1);
            }
            Row::Coverage.of(f).store(lanes, outputs.kept.select(coverage & respace(mask, samples, 1, 4), 0));
        }
    }
}
