//! Copies, clears, blits and resolves.

use nagapipe::internal::device::{
    BufferRows, Error, Texture, TextureRegion, TextureShape, TextureView, Transfer, ViewRange,
};
use nagapipe::internal::format::{Aspect, Format};
use nagapipe::internal::pipeline::texture::{Filter, ViewDimension};

use super::lab::{Bound, buffer, contents, download, filled, level, noise, rng, run, upload};

fn part(whole: TextureRegion, origin: [u32; 3], size: [u32; 3]) -> TextureRegion {
    TextureRegion { origin, size, ..whole }
}

fn grey(width: u32, height: u32, texels: &[u8]) -> TextureRegion {
    level(&filled(TextureShape::flat(Format::R8Unorm, width, height), texels.iter().copied().cycle()), 0)
}

#[test]
fn every_plane_and_level_keeps_what_was_copied_to_it() {
    let mut rng = rng();
    for &format in Format::ALL.iter().filter(|format| format.capabilities().sampled) {
        let shape = TextureShape { format, size: [21, 13, 1], layers: 2, levels: 3, samples: 1 };
        let [first, second] = [(); 2].map(|()| Texture::allocate(shape).unwrap());
        let regions = format.aspects().iter().flat_map(|&aspect| (0..3).map(move |level| (aspect, level)));
        let regions =
            regions.map(|(aspect, level)| [&first, &second].map(|of| TextureRegion::level(of, aspect, level)));
        let written: Vec<_> = regions
            .map(|[source, target]| {
                let mut bytes: Vec<_> = noise(Format::R8Uint, &mut rng).take(download(source.clone()).len()).collect();
                upload(source.clone(), bytes.clone());
                if format.plane(source.aspect) == Some(Format::Depth24Unorm) {
                    bytes.chunks_mut(4).for_each(|depth| depth[3] = 0);
                }
                run(Transfer::CopyTexture { source, target: target.clone() });
                (target, bytes)
            })
            .collect();
        for (region, bytes) in written {
            assert_eq!(download(region), bytes, "{format:?}");
        }
    }
}

#[test]
fn large_transfers_are_whole_when_split_into_jobs() {
    let bytes: Vec<_> = (0..251).collect::<Vec<u8>>().repeat(5000);
    let target = buffer(&vec![0; bytes.len()]);
    run(Transfer::CopyBuffer { source: buffer(&bytes), target: target.clone() });
    assert!(contents(&target) == bytes);
    run(Transfer::FillBuffer { target: target.tail(8), value: 0x0403_0201 });
    assert!(contents(&target) == [&bytes[..8], &[1, 2, 3, 4].repeat(bytes.len() / 4 - 2)].concat());
    assert!(download(grey(1000, 1255, &bytes)) == bytes);
}

#[test]
fn what_lies_outside_a_texture_or_buffer_is_left_out() {
    let target = grey(3, 3, &[0]);
    let source = BufferRows { buffer: buffer(&[1, 2, 3, 4, 5]), row_pitch: 4, slice_pitch: u64::MAX };
    run(Transfer::BufferToTexture { source: source.clone(), target: part(target.clone(), [1, 1, 0], [u32::MAX; 3]) });
    run(Transfer::BufferToTexture { source: source.clone(), target: part(target.clone(), [u32::MAX; 3], [1; 3]) });
    run(Transfer::BufferToTexture { source, target: TextureRegion { level: 9, ..target.clone() } });
    assert_eq!(download(target), [0, 0, 0, 0, 1, 2, 0, 0, 0]);
}

#[test]
fn a_texture_of_four_gibibytes_is_refused() {
    let shape = TextureShape::flat(Format::Rgba32Float, 16384, 16384);
    assert!(matches!(Texture::allocate(shape), Err(Error::OutOfMemory { .. })));
}

#[test]
fn writing_one_block_decodes_that_block() {
    let shape = TextureShape::flat(Format::Bc1RgbUnorm, 7, 6);
    let texture = filled(shape, std::iter::repeat(0));
    let red = [0x00, 0xf8, 0, 0, 0, 0, 0, 0];
    upload(part(level(&texture, 0), [4, 4, 0], [3, 2, 1]), red);
    let view = TextureView::new(&texture, &ViewRange::whole(&shape, ViewDimension::D2));
    let reds = Bound::plain(&view).read(&[[3, 5], [4, 4], [6, 5], [6, 3]].map(|[x, y]| [x, y, 0, 0, 0]));
    assert_eq!(reds.iter().map(|texel| f32::from_bits(texel[0])).collect::<Vec<_>>(), [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_clear_fills_its_region_and_plane_alone() {
    let target = grey(11, 2, &[9]);
    run(Transfer::Clear { target: part(target.clone(), [1, 1, 0], [9, 1, 1]), value: [1f32.to_bits(); 4] });
    assert_eq!(download(target), [&[9; 12][..], &[255; 9], &[9]].concat());

    let texture =
        Texture::allocate(TextureShape { samples: 4, ..TextureShape::flat(Format::Depth32FloatStencil8, 2, 1) })
            .unwrap();
    let [depth, stencil] = [Aspect::Depth, Aspect::Stencil].map(|aspect| TextureRegion::level(&texture, aspect, 0));
    run(Transfer::Clear { target: stencil.clone(), value: [5; 4] });
    assert_eq!((download(depth), download(stencil)), (vec![0; 32], vec![5; 8]));
}

#[test]
fn a_blit_scales_mirrors_and_converts() {
    let blit = |target: TextureRegion, mirrored, filter| {
        run(Transfer::Blit {
            source: grey(4, 2, &[0, 40, 80, 120, 20, 60, 100, 140]),
            target: target.clone(),
            mirrored,
            filter,
        });
        download(target)
    };
    assert_eq!(blit(grey(2, 1, &[0]), [false; 3], Filter::Linear), [30, 110]);
    assert_eq!(blit(grey(4, 2, &[0]), [true, true, false], Filter::Linear), [140, 100, 60, 20, 120, 80, 40, 0]);
    assert_eq!(blit(grey(8, 1, &[0]), [false; 3], Filter::Nearest), [20, 20, 60, 60, 100, 100, 140, 140]);
    let color = Texture::allocate(TextureShape::flat(Format::Bgra8Unorm, 1, 1)).unwrap();
    assert_eq!(blit(level(&color, 0), [false; 3], Filter::Linear), [0, 0, 70, 255]);
}

#[test]
fn a_resolve_averages_the_samples_of_each_pixel() {
    let shape = TextureShape { samples: 4, ..TextureShape::flat(Format::R8Unorm, 2, 1) };
    let (source, target) = (level(&filled(shape, [0, 1, 10, 1, 20, 1, 30, 255]), 0), grey(3, 1, &[9]));
    run(Transfer::Resolve { source, target: part(target.clone(), [1, 0, 0], [2, 1, 1]) });
    assert_eq!(download(target), [9, 15, 65]);
}

#[test]
fn putting_off_the_decoding_of_blocks_changes_no_texel() {
    let blocks = Vec::from_iter(noise(Format::Bc7RgbaUnorm, &mut rng()).take(4 * 16));
    let decoded = |is_put_off: bool, uploads: u32| {
        let compressed = Texture::allocate(TextureShape::flat(Format::Bc7RgbaUnorm, 14, 14)).unwrap();
        let plain = Texture::allocate(TextureShape::flat(Format::Rgba8Unorm, 14, 14)).unwrap();
        if is_put_off {
            compressed.put_off_decoding();
        }
        let whole = |texture| TextureRegion::level(texture, Aspect::Color, 0);
        for at in 0..uploads {
            let source = BufferRows { buffer: buffer(&blocks), row_pitch: 32, slice_pitch: 0 };
            run(Transfer::BufferToTexture { source, target: part(whole(&compressed), [at % 3 * 4, 8, 0], [8, 8, 1]) });
        }
        let [source, target] = [&compressed, &plain].map(whole);
        run(Transfer::Blit { source, target, mirrored: [false; 3], filter: Filter::Nearest });
        contents(plain.memory())
    };
    for uploads in [1, 3, 40] {
        let texels = decoded(false, uploads);
        assert!(texels.iter().any(|&byte| byte != 0) && decoded(true, uploads) == texels);
    }
}
