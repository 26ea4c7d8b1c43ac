//! Settles each uniform's value. `--uniform` wins, then the draw's own values, the dialects' names, and the
//! initialiser.

use std::collections::BTreeSet;

use super::Loader;
use crate::scene::dialect::{self, Builtin, Meaning};
use crate::scene::plan::{Contents, Draw, Live, Pass};
use crate::scene::program::{Block, Field};
use crate::scene::{Error, Unknown};

impl Loader<'_> {
    pub(super) fn settle_uniforms(&mut self, passes: &mut [Pass]) -> Result<(), Error> {
        let blocks = || passes.iter().flat_map(|pass| &pass.draws).flat_map(|draw| draw.program.blocks());
        for (name, values) in &self.request.uniforms {
            let option = format!("--uniform {name}");
            let mut found =
                blocks().map(|block| (block, block.select(name))).filter(|(_, fields)| !fields.is_empty()).peekable();
            if found.peek().is_none() {
                let known = blocks().flat_map(|block| &block.fields).map(Field::general_name).collect();
                self.pass_over(Unknown { option: option.clone(), kind: "uniform", known })?;
            }
            let refuse = |cause| Error::file(self.parts.main(), format!("{option}: {cause}"));
            found.try_for_each(|(block, fields)| check_values(block, &fields, values)).map_err(refuse)?;
        }
        for draw in passes.iter_mut().flat_map(|pass| &mut pass.draws) {
            draw.blocks = draw.program.blocks().map(|block| self.contents(block, draw)).collect();
        }
        Ok(())
    }

    fn contents(&mut self, block: &Block, draw: &Draw) -> Contents {
        let mut contents = Contents { bytes: vec![0; block.size()], live: Vec::new() };
        let mut set = |name: &str, values: &[f64]| {
            let fields = block.select(name);
            let scalars = fields.iter().flat_map(|&field| &block.fields[field].scalars);
            scalars.zip(values).for_each(|(scalar, &value)| scalar.write(&mut contents.bytes, value));
            fields
        };
        let initialised: BTreeSet<usize> = block.defaults.iter().flat_map(|(name, values)| set(name, values)).collect();
        let own = draw
            .values
            .iter()
            .map(|(name, values)| (name.to_string(), values.iter().map(|&value| value.into()).collect()));
        let given: BTreeSet<usize> =
            own.chain(self.request.uniforms.iter().cloned()).flat_map(|(name, values)| set(&name, &values)).collect();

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
            self.warn(format!(
                "nothing sets the uniform {name}, so it is zero; set it with --uniform {}=VALUE",
                name.replace("[]", "[0]")
            ));
        }
        contents
    }
}

/// An array may be given in part, but a vector or a matrix only whole.
fn check_values(block: &Block, fields: &[usize], values: &[f64]) -> Result<(), String> {
    let scalars = fields.iter().flat_map(|&field| &block.fields[field].scalars);
    if let Some((_, value)) = scalars.zip(values).find(|(scalar, value)| scalar.would_cut(**value)) {
        return Err(format!("it is an integer, which cannot hold {value}"));
    }
    let given = values.len();
    let add = |total: &mut usize, &field: &usize| {
        *total += block.fields[field].scalars.len();
        Some(*total)
    };
    let totals: Vec<usize> = fields.iter().scan(0, add).collect();
    match totals.last() {
        Some(total) if !totals.contains(&given) => Err(format!("it takes {total} numbers, not {given}")),
        _ => Ok(()),
    }
}
