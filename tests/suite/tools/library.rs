//! `nagapipe::snapshot`.

use super::{Folder, assert_has};
use crate::kit::{NAGAPIPE, describe};
use crate::texture::peer::upload;
use nagapipe::snapshot::image::{DynamicImage, Rgba, Rgba32FImage, RgbaImage};
use nagapipe::snapshot::{Snapshots, Tolerance, Update, read_texture};
use nagapipe::wgpu::{self, TextureFormat, TextureUsages};

fn snapshots(folder: &Folder, update: Update) -> Snapshots {
    Snapshots { folder: folder.path("snapshots"), tolerance: Tolerance::default(), update }
}

#[test]
fn a_failed_assertion_says_what_differs_and_how_to_accept_it() {
    let folder = Folder::with(&[]);
    snapshots(&folder, Update::Failing).assert_image("sky/v1.2", &RgbaImage::new(4, 4));
    snapshots(&folder, Update::Never).assert_image("sky/v1.2", &RgbaImage::new(4, 4));
    let other = RgbaImage::from_pixel(4, 4, Rgba([0, 0, 0, 1]));
    let panic = std::panic::catch_unwind(|| snapshots(&folder, Update::Never).assert_image("sky/v1.2", &other));
    let message = panic.unwrap_err().downcast::<String>().unwrap();
    for part in ["16 of 16 pixels differ", "sky/v1.2.new.png", "UPDATE_SNAPSHOTS=true"] {
        assert_has(&message, part);
    }
    assert_eq!(folder.names_in("snapshots/sky"), ["v1.2.diff.png", "v1.2.new.png", "v1.2.png"]);
}

#[test]
fn a_snapshot_of_floats_keeps_every_bit() {
    let folder = Folder::with(&[]);
    let picture = |red: f32| DynamicImage::from(Rgba32FImage::from_pixel(3, 3, Rgba([red, -1e30, f32::NAN, 0.5])));
    snapshots(&folder, Update::Failing).assert_image("hdr", &picture(7.1));
    assert_eq!(folder.names_in("snapshots"), ["hdr.exr"]);
    let passes = |red| snapshots(&folder, Update::Never).check("hdr", &picture(red)).unwrap().passed();
    assert_eq!([passes(7.1), passes(7.1f32.next_up())], [true, false]);
}

/// A texture of 3x2 equal texels.
fn read(format: TextureFormat, usage: TextureUsages, texel: &[u8]) -> Result<DynamicImage, nagapipe::snapshot::Error> {
    let texture =
        upload(&NAGAPIPE, &wgpu::TextureDescriptor { usage, ..describe(format, [3, 2, 1]) }, &texel.repeat(6));
    read_texture(&NAGAPIPE.device, &NAGAPIPE.queue, &texture)
}

#[test]
fn textures_are_read_back_with_the_numbers_that_they_hold() {
    use TextureFormat::*;
    let cases: [(_, &[u8], [f32; 4]); 6] = [
        (Rgba8UnormSrgb, &[51, 0, 255, 102], [0.2, 0.0, 1.0, 0.4]),
        (Bgra8Unorm, &[51, 0, 255, 102], [1.0, 0.0, 0.2, 0.4]),
        (R8Unorm, &[51], [0.2, 0.2, 0.2, 1.0]),
        (Depth16Unorm, &[51, 51], [0.2, 0.2, 0.2, 1.0]),
        (Rgba16Float, &[0, 0x40, 0, 0xC0, 0, 0, 0, 0x38], [2.0, -2.0, 0.0, 0.5]),
        (R32Float, &9f32.to_le_bytes(), [9.0, 9.0, 9.0, 1.0]),
    ];
    for (format, texel, expected) in cases {
        let expected = Rgba32FImage::from_pixel(3, 2, Rgba(expected)).into();
        let found = read(format, TextureUsages::COPY_SRC, texel).unwrap();
        // Bytes become floats with a rounding of their own.
        let comparison = Tolerance { channel: 1e-4, ..Tolerance::default() }.compare(&expected, &found);
        assert!(comparison.passed, "{format:?}: {comparison}");
    }
}

#[test]
fn a_texture_that_cannot_be_read_back_says_why() {
    let cause = |format, usage| read(format, usage, &[0; 4]).unwrap_err().to_string();
    assert_has(&cause(TextureFormat::Rgba8Unorm, TextureUsages::TEXTURE_BINDING), "COPY_SRC");
    assert_has(&cause(TextureFormat::R32Uint, TextureUsages::COPY_SRC), "R32Uint");
}
