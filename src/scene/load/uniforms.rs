//! Settles each uniform's value. `--uniform` wins, then the draw's own values, the dialects' names, and the
//! initialiser.

use std::collections::BTreeSet;

use super::Loader;
use super::environment::{GIVE_ENVIRONMENT, HARMONICS};
use crate::scene::dialect::{self, Builtin, Meaning};
use crate::scene::plan::{Contents, Draw, Live, Pass};
use crate::scene::program::{Block, Field};
use crate::scene::{Error, Unknown};

impl Loader<'_> {
    pub(super) fn settle_uniforms(&mut self, passes: &mut [Pass]) -> Result<(), Error> {
        for (name, values) in &self.request.uniforms {
            match check_uniform(passes, name, values) {
                Err(Mismatch::Unknown(unknown)) => self.pass_over(unknown)?,
                other => other.map_err(|cause| Error::file(self.parts.main(), cause))?,
            }
        }
        for draw in passes.iter_mut().flat_map(|pass| &mut pass.draws) {
            draw.blocks = draw.program.blocks().map(|block| self.contents(block, draw)).collect();
        }
        Ok(())
    }

    fn contents(&mut self, block: &Block, draw: &Draw) -> Contents {
        let mut contents = Contents { bytes: vec![0; block.size()], live: Vec::new() };
        let mut set = |name: &str, values: &[f64]| {
            block.assign(name, values).for_each(|(scalar, value)| scalar.write(&mut contents.bytes, value));
            block.select(name)
        };
        let initialised: BTreeSet<usize> = block.defaults.iter().flat_map(|(name, values)| set(name, values)).collect();
        let given = draw.values.iter().chain(&self.request.uniforms);
        let given: BTreeSet<usize> = given.flat_map(|(name, values)| set(name, values)).collect();

        let mut unset = BTreeSet::new();
        for (index, field) in
            block.fields.iter().enumerate().filter(|(index, field)| field.used && !given.contains(index))
        {
            let measured = dialect::sampler_measured_by(&field.name);
            match (
                dialect::meaning(&field.name, draw.program.language),
                measured.as_ref().and_then(|name| draw.inputs.get(name)),
            ) {
                (Some(Meaning::Uniform(builtin)), _) if matches!(builtin, Builtin::Matrix(_)) == field.is_matrix() => {
                    contents.live.push((Live::Builtin(builtin), field.scalars.clone()));
                }
                (_, Some(input)) => contents.live.push((Live::SizeOf(input.source.clone()), field.scalars.clone())),
                _ if initialised.contains(&index)
                    || measured.is_some_and(|name| draw.program.samplers.contains(&name)) => {}
                _ => _ = unset.insert(field.general_name()),
            }
        }
        for name in unset {
            let remedy = match name.strip_suffix("[]") {
                Some(HARMONICS) => GIVE_ENVIRONMENT.into(),
                _ => format!("set it with --uniform {}=VALUE", name.replace("[]", "[0]")),
            };
            self.warn(format!("nothing sets the uniform {name}, so it is zero; {remedy}"));
        }
        contents
    }
}

/// Why a uniform cannot be set.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error(transparent)]
    Unknown(Unknown),
    #[error("--uniform {0}: {1}")]
    Values(String, String),
}

pub fn check_uniform(passes: &[Pass], name: &str, values: &[f64]) -> Result<(), Mismatch> {
    let mut blocks = passes.iter().flat_map(|pass| &pass.draws).flat_map(|draw| draw.program.blocks());
    if blocks.clone().all(|block| block.select(name).is_empty()) {
        let known = blocks.flat_map(|block| &block.fields).map(Field::general_name).collect();
        return Err(Mismatch::Unknown(Unknown { option: format!("--uniform {name}"), kind: "uniform".into(), known }));
    }
    blocks.try_for_each(|block| block.check(name, values)).map_err(|cause| Mismatch::Values(name.into(), cause))
}
