//! Runs generated texture code on its own, without a shader or a rasterizer.

use std::sync::{Arc, LazyLock};

use nagapipe::internal::device::{
    BufferRows, BufferSlice, Command, Device, Sampler, Texture, TextureRegion, TextureShape, TextureView, Transfer,
};
use nagapipe::internal::format::Format;
use nagapipe::internal::ir::{Builder, Sharing, U32, Word};
use nagapipe::internal::jit::{Jit, Scratch};
use nagapipe::internal::pipeline::texture::operate;
use nagapipe::internal::shader::{Arrangement, ImageAction, ImageType, ScalarType, Texel};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::kit::settings;

pub const LANES: u32 = 8;

pub static JIT: LazyLock<Jit> = LazyLock::new(|| Jit::new(&settings()).unwrap());
static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::new(&settings()).unwrap());

pub fn rng() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::XorShift)
}

/// Runs `body` with one input in each lane.
pub fn map<const N: usize>(
    inputs: &[[u32; N]],
    body: impl for<'f> FnOnce(&'f Builder, [U32<'f>; N]) -> [Word<'f>; 4],
) -> Vec<[u32; 4]> {
    map_on((&JIT, LANES), inputs, body)
}

/// [`map`] with another compiler and number of lanes.
pub fn map_on<const N: usize>(
    (jit, lanes): (&Jit, u32),
    inputs: &[[u32; N]],
    body: impl for<'f> FnOnce(&'f Builder, [U32<'f>; N]) -> [Word<'f>; 4],
) -> Vec<[u32; 4]> {
    let mut padded = inputs.to_vec();
    padded.resize(inputs.len().next_multiple_of(lanes as usize) + 4, [0; N]);
    let mut outputs = vec![[0; 4]; padded.len()];
    let routine = Builder::build("map", lanes, |f| {
        let [from, to] = [0, 8].map(|at| f.args().pointer(at).memory(Sharing::Shared));
        f.count(0, f.args().load::<u32>(16), lanes, |first| {
            let index = first + f.lane();
            let words = from.load_words(index * (4 * N as u32), N as u32);
            to.store_words(index * 16, &body(f, std::array::from_fn(|at| words[at])).map(Word::to_bits));
        });
    });
    let args = [padded.as_ptr().expose_provenance(), outputs.as_mut_ptr().expose_provenance(), inputs.len()];
    // SAFETY: both arrays hold a whole number of vectors.
    unsafe { jit.compile(&routine).unwrap().call(&args, &mut Scratch::default()) }.unwrap();
    outputs.truncate(inputs.len());
    outputs
}

/// A view and a sampler, as a shader's bindings.
#[derive(Clone, Copy)]
pub struct Bound<'a> {
    pub view: &'a TextureView,
    pub arrayed: bool,
    pub sampler: Option<&'a Sampler>,
}

impl<'a> Bound<'a> {
    pub fn plain(view: &'a TextureView) -> Self {
        Self { view, arrayed: false, sampler: None }
    }

    pub fn operate<'f>(self, f: &'f Builder, action: ImageAction<'f>) -> [Word<'f>; 4] {
        let (key, storage) = (self.view.key(), matches!(action, ImageAction::Write(..) | ImageAction::Atomic { .. }));
        let (dimension, multisampled) = (key.dimension, self.view.samples() > 1);
        let ty = ImageType { dimension, arrayed: self.arrayed, multisampled, storage, channels: ScalarType::Float };
        let address = |address: usize| f.constant(address as i64);
        let sampler = self.sampler.map(|sampler| (sampler.key(), address(sampler.descriptor().expose_provenance())));
        operate(ty, &action, (key, address(self.view.descriptor().expose_provenance())), sampler)
    }

    /// Reads texels at x, y, slice, level and sample.
    pub fn read(self, places: &[[u32; 5]]) -> Vec<[u32; 4]> {
        map(places, |f, place| self.operate(f, ImageAction::Read(texel(place))))
    }
}

pub fn texel(place: [U32; 5]) -> Texel {
    let [x, y, slice, level, sample] = place.map(U32::signed);
    Texel { coordinates: [x, y, slice], layer: slice, level, sample, arrangement: Arrangement::Rows }
}

pub fn run(transfer: Transfer) {
    DEVICE.execute(&[Command::Transfer(transfer)]).unwrap();
}

pub fn buffer(bytes: &[u8]) -> BufferSlice {
    let target = BufferSlice::allocate(bytes.len()).unwrap();
    run(Transfer::UpdateBuffer { target: target.clone(), data: bytes.into() });
    target
}

pub fn contents(buffer: &BufferSlice) -> Vec<u8> {
    // SAFETY: a slice lies inside its memory, and no transfer is running.
    unsafe { std::slice::from_raw_parts(buffer.as_ptr(), buffer.size()) }.to_vec()
}

pub fn level(texture: &Arc<Texture>, level: u32) -> TextureRegion {
    TextureRegion::level(texture, texture.shape().format.aspects()[0], level)
}

/// Zeroed rows that hold a region with no gaps.
fn rows_for(region: &TextureRegion) -> BufferRows {
    let shape = region.texture.shape();
    let format = shape.format.plane(region.aspect).unwrap();
    let [columns, rows] = [0, 1].map(|axis| u64::from(region.size[axis].div_ceil(format.block_size()[axis])));
    let row_pitch = columns * u64::from(format.bytes());
    let buffer =
        BufferSlice::allocate((row_pitch * rows) as usize * (region.size[2] * shape.samples) as usize).unwrap();
    BufferRows { buffer, row_pitch, slice_pitch: row_pitch * rows }
}

pub fn upload(target: TextureRegion, bytes: impl IntoIterator<Item = u8>) {
    let rows = rows_for(&target);
    let buffer = buffer(&bytes.into_iter().take(rows.buffer.size()).collect::<Vec<_>>());
    run(Transfer::BufferToTexture { source: BufferRows { buffer, ..rows }, target });
}

pub fn download(source: TextureRegion) -> Vec<u8> {
    let target = rows_for(&source);
    run(Transfer::TextureToBuffer { source, target: target.clone() });
    contents(&target.buffer)
}

/// Random texels without end. Floats are from 0 to 1.
pub fn noise(format: Format, rng: &mut TestRng) -> impl Iterator<Item = u8> {
    let bits = format.channel(0).0.bits;
    let float = format.decoded().is_none() && format.numeric() == nagapipe::internal::format::Numeric::Float;
    std::iter::repeat_with(move || match (float, bits) {
        (true, 32) => rng.random::<f32>().to_bits(),
        (true, 16) => [0, 16].iter().map(|at| u32::from(half::f16::from_f32(rng.random()).to_bits()) << at).sum(),
        (true, _) => rng.random::<u32>() & !(1 << 10 | 1 << 21 | 1 << 31),
        _ if format == Format::Rgb9e5Ufloat => rng.random::<u32>() & !(1 << 31),
        _ => rng.random(),
    })
    .flat_map(u32::to_le_bytes)
}

/// A texture whose levels hold `bytes` in turn. Its padding is all ones, which as a float is a NaN.
pub fn filled(shape: TextureShape, bytes: impl IntoIterator<Item = u8>) -> Arc<Texture> {
    let (texture, mut bytes) = (Texture::allocate(shape).unwrap(), bytes.into_iter());
    run(Transfer::FillBuffer { target: texture.memory().clone(), value: u32::MAX });
    (0..shape.levels).for_each(|at| upload(level(&texture, at), &mut bytes));
    texture
}
