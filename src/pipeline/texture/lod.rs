//! How far a pixel reaches on a texture, and the level of detail that fits it.
//!
//! Implicit derivatives are taken once for each quad, so the level and all that is loaded for it are too.

use crate::ir::F32;

/// How the coordinates change from a pixel to the next one along x and along y.
pub struct Derivatives<'f> {
    steps: [Vec<F32<'f>>; 2],
    /// The squares of those steps' lengths, in texels.
    squares: [F32<'f>; 2],
}

/// A line of samples that covers a pixel that is long on the texture.
pub struct Line<'f> {
    /// How many samples; at least one.
    pub count: F32<'f>,
    /// From one end of the pixel to the other.
    pub extent: Vec<F32<'f>>,
}

fn square<'f>(step: &[F32<'f>], size: &[F32<'f>]) -> F32<'f> {
    let mut texels = step.iter().zip(size).map(|(&step, &size)| step * size);
    let first = texels.next().expect("an image has an axis");
    texels.fold(first * first, |sum, texels| texels.mul_add(texels, sum))
}

impl<'f> Derivatives<'f> {
    /// From each lane's `step` away from its quad's first lane. The second lane measures the step along x while the
    /// third measures the one along y.
    pub fn across_quad(step: &[F32<'f>], size: &[F32<'f>]) -> Self {
        let square = square(step, size);
        Self {
            steps: [1, 2].map(|lane| step.iter().map(|step| step.quad([lane; 4])).collect()),
            squares: [1, 2].map(|lane| square.quad([lane; 4])),
        }
    }

    pub fn from_steps(steps: [Vec<F32<'f>>; 2], size: &[F32<'f>]) -> Self {
        Self { squares: steps.each_ref().map(|step| square(step, size)), steps }
    }

    fn longer(&self) -> F32<'f> {
        self.squares[0].max(self.squares[1]).max(0.0)
    }

    /// The level at which the longer side is one texel.
    pub fn lod(&self) -> F32<'f> {
        log2_of_root(self.longer())
    }

    /// A finer level, and the samples along the longer side that make up for it.
    pub fn anisotropic(&self, most: F32<'f>) -> (F32<'f>, Line<'f>) {
        let [x, y] = self.squares;
        let shorter = x.min(y).max(self.longer() / (most * most)).max(1.0);
        let count = ((self.longer() / shorter).sqrt() - 0.25).ceil().clamp(1.0, most);
        let extent = x.gt(y).pick(self.steps[0].clone(), self.steps[1].clone());
        (log2_of_root(shorter.min(self.longer())), Line { count, extent })
    }
}

/// Half the logarithm: exact at powers of two, and within a 256th between them. The bits of a float are a logarithm
/// that is straight between those powers, and a parabola bends it.
fn log2_of_root(square: F32) -> F32 {
    const BEND: f32 = 0.171_875;
    let bits = square.cast::<i32>();
    let mantissa = (bits & 0x7f_ffff | 1f32.to_bits() as i32).cast::<f32>();
    let straight = bits.to_f32().mul_add(0.5 / (1 << 23) as f32, -63.5 - 2.0 * BEND);
    mantissa.mul_add(-BEND, 3.0 * BEND).mul_add(mantissa, straight)
}
