//! The size of what a pass draws into.

use super::MAX_SIDE;

/// Far longer than any real formula, and too short to nest deeply.
const MAX_FORMULA: usize = 400;

#[derive(Clone, Debug, Default)]
pub enum Size {
    #[default]
    Picture,
    Fixed([u32; 2]),
    /// Arithmetic on the picture's `$WIDTH` and `$HEIGHT`, as ISF writes it.
    Formulas([String; 2]),
    /// Another size, halved so many times.
    Halved(Box<Size>, u32),
}

impl Size {
    pub fn of(&self, picture: [u32; 2]) -> Result<[u32; 2], String> {
        let side = |formula: &String| {
            let [width, height] = picture.map(|side| format!("{side}.0"));
            let side = evaluate(&formula.replace("$WIDTH", &width).replace("$HEIGHT", &height));
            match side.ok_or_else(|| format!("the size `{formula:.80}` is not arithmetic on known numbers"))? as u32 {
                side @ ..=MAX_SIDE => Ok(side.max(1)),
                side => Err(format!("the size `{formula}` is {side}, past the limit of {MAX_SIDE} pixels")),
            }
        };
        match self {
            Size::Picture => Ok(picture),
            Size::Fixed(size) => Ok(*size),
            Size::Formulas([width, height]) => Ok([side(width)?, side(height)?]),
            Size::Halved(whole, times) => Ok(whole.of(picture)?.map(|side| (side >> times).max(1))),
        }
    }
}

/// WGSL has the same operators and functions, so naga does the arithmetic.
fn evaluate(formula: &str) -> Option<f32> {
    let text = (formula.len() <= MAX_FORMULA).then(|| format!("const size = f32({formula});"))?;
    let module = naga::front::wgsl::parse_str(&text).ok()?;
    match module.global_expressions[module.constants.iter().next()?.1.init] {
        naga::Expression::Literal(naga::Literal::F32(value)) => Some(value),
        _ => None,
    }
}
