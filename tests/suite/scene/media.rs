//! Videos, sounds, and pictures of the rarer kinds.

use std::process::Command;

use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, WritableImage};

use super::toy;
use crate::kit::command::Folder;

fn ffmpeg(folder: &Folder, line: &str) {
    let mut command = Command::new("ffmpeg");
    command.args("-loglevel error -nostdin -f lavfi -i".split(' ')).args(line.split(' '));
    assert!(command.current_dir(folder.path("")).status().unwrap().success());
}

#[test]
fn a_video_shows_the_frame_of_the_time_upright_and_loops() {
    let folder = Folder::with(&[(
        "a.frag",
        "uniform sampler2D film; varying vec2 uv; void main() { gl_FragColor = texture2D(film, uv); }",
    )]);
    ffmpeg(&folder, "color=s=2x2:r=10:d=0.7,format=gbrp,geq=r=N:g=255*Y:b=0 -c:v ffv1 file:-odd:name.mkv");
    let numbers = |options: &str, frames: std::ops::Range<u32>| {
        folder
            .ends_with(0, &format!("render a.frag ./-odd:name.mkv --size 2x2 -o %d.png --frames {frames:?} {options}"));
        let pictures = Vec::from_iter(frames.map(|frame| folder.picture(&format!("{frame}.png"))));
        assert!(pictures.iter().all(|picture| picture[(0, 0)][1] == 0 && picture[(0, 1)][1] == 255));
        Vec::from_iter(pictures.iter().map(|picture| picture[(0, 0)][0]))
    };
    assert_eq!(numbers("--fps 10", 0..9), [0, 1, 2, 3, 4, 5, 6, 0, 1]);
    assert_eq!(numbers("--fps 30", 7..11), [2, 2, 3, 3]);
    assert_eq!(numbers("--fps 4 --time 7", 0..4), [0, 2, 5, 0]);
    folder.write("text.mp4", "hello");
    folder.assert_refused("a.frag text.mp4", &["text.mp4"]);
}

#[test]
fn a_tone_shows_in_its_bin_of_every_dialects_spectrum_once_it_has_begun() {
    let bonzomatic = "#version 410\nuniform sampler1D texFFT, texFFTSmoothed, texFFTIntegrated; out vec4 c;
        #define AT(map, bin) texelFetch(map, bin, 0).r
        void main() {
            bool heard = abs(AT(texFFT, 100) - 0.5) < 0.01 && AT(texFFT, 110) < 0.001;
            c = vec4(0, heard && AT(texFFTSmoothed, 100) > 0.4 && AT(texFFTIntegrated, 100) > 10.0, 0, 1);
        }";
    let isf = r#"/*{ "INPUTS": [{ "NAME": "wave", "TYPE": "audio" }, { "NAME": "bins", "TYPE": "audioFFT" }] }*/
        void main() {
            float level = IMG_THIS_PIXEL(wave).r;
            gl_FragColor = vec4(0, IMG_PIXEL(bins, vec2(100.5, 0)).r == 1.0 && level > 0.2 && level < 0.8, 0, 1);
        }"#;
    let shadertoy =
        toy("texelFetch(iChannel0, ivec2(100, 0), 0).r == 1.0 && texelFetch(iChannel0, ivec2(200, 0), 0).r < 0.1");
    let folder = Folder::with(&[("a.glsl", bonzomatic), ("a.fs", isf), ("a.frag", &shadertoy)]);
    ffmpeg(&folder, "aevalsrc=0.5*gte(t\\,1)*sin(2*PI*t*100*44100/2048):d=2 tone.wav");
    for shader in ["a.glsl", "a.fs", "a.frag"] {
        folder.assert_green(&format!("{shader} tone.wav --time 1.6"));
        assert_eq!(folder.render(&format!("{shader} tone.wav --time 0.9"))[(0, 0)][1], 0, "{shader}");
    }

    // A film carries the sound from its first frame on, and so can be listened to in turn.
    folder.ends_with(0, "render a.frag tone.wav --size 16x16 --fps 10 --duration 2.5..3.5 -o film.mp4");
    let listener = r#"/*{ "INPUTS": [{ "NAME": "bins", "TYPE": "audioFFT" }] }*/
        void main() { gl_FragColor = vec4(0, IMG_PIXEL(bins, vec2(100.5, 0)).r > 0.9, 0, 1); }"#;
    folder.write("b.fs", listener);
    assert_eq!([0.4, 0.8].map(|time| folder.render(&format!("b.fs film.mp4 --time {time}"))[(0, 0)][1]), [0, 255]);
}

#[test]
fn an_exr_may_be_grey_or_have_layers() {
    let folder =
        Folder::with(&[("a.frag", &toy("texture(iChannel0, p) == iMouse.xyyy + vec4(0, 0, 0, 1.0 - iMouse.y)"))]);
    let layers = [
        ("A.Depth.Z", 9.0),
        ("B.Combined.R", 2.0),
        ("B.Combined.G", 3.0),
        ("B.Combined.B", 3.0),
        ("A.R", 7.0),
        ("A.G", 7.0),
        ("A.B", 7.0),
    ];
    for (channels, expected) in [(&[("Y", 4.0)][..], "4,4"), (&[("Z", 5.0), ("A", 1.0)], "5,5"), (&layers, "2,3")] {
        let channels = channels.iter().map(|&(name, value)| AnyChannel::new(name, FlatSamples::F32(vec![value])));
        Image::from_channels((1, 1), AnyChannels::sort(channels.collect()))
            .write()
            .non_parallel()
            .to_file(folder.path("a.exr"))
            .unwrap();
        folder.assert_green(&format!("a.frag a.exr --mouse {expected}"));
    }
}

/// A KTX2 file in UASTC, with a column of blocks that have one colour each.
fn ktx2(format: u32, blocks: &[[u8; 4]]) -> Vec<u8> {
    const HEADER_BYTES: u32 = 104;
    const UASTC: u32 = 166;
    const PLAIN_MODE: u128 = 0b10111;
    let bytes = 16 * blocks.len() as u32;
    let descriptor =
        [44, 0, 40 << 16 | 2, 1 << 16 | 1 << 8 | UASTC, 3 << 8 | 3, 16, 0, 3 << 24 | 127 << 16, 0, 0, u32::MAX];
    let image = [format, 1, 4, 4 * blocks.len() as u32, 0, 0, 1, 1, 0];
    let index = [HEADER_BYTES, 44, 0, 0, 0, 0, 0, 0];
    let level = [HEADER_BYTES + 56, 0, bytes, 0, bytes, 0];
    let words = [&image[..], &index, &level, &descriptor, &[0; 3]].concat().into_iter().flat_map(u32::to_le_bytes);
    let block = |&color| (u128::from(u32::from_le_bytes(color)) << 5 | PLAIN_MODE).to_le_bytes();
    b"\xabKTX 20\xbb\r\n\x1a\n".iter().copied().chain(words).chain(blocks.iter().flat_map(block)).collect()
}

#[test]
fn ktx2_and_webp_files_stand_upright_and_keep_their_alpha() {
    let colors = [[200, 100, 50, 255], [10, 20, 30, 128]];
    let shader =
        "uniform sampler2D u_tex0; void main() { gl_FragColor = texture2D(u_tex0, gl_FragCoord.xy / vec2(4, 8)); }";
    let folder = Folder::with(&[("a.frag", shader)]);
    let expected = image::RgbaImage::from_fn(4, 8, |_, y| colors[y as usize / 4].into());
    expected.save(folder.path("a.webp")).unwrap();
    folder.write("a.KTX2", ktx2(0, &colors));
    for name in ["a.webp", "a.KTX2"] {
        assert_eq!(folder.render(&format!("a.frag {name} --size 4x8")), expected, "{name}");
        let whole = folder.read(name);
        folder.write(name, &whole[..whole.len() - 12]);
        folder.assert_refused(&format!("a.frag {name}"), &[name, "not a readable picture"]);
    }
    const BC7: u32 = 145;
    folder.write("b.ktx2", ktx2(BC7, &colors));
    folder.assert_refused("a.frag b.ktx2", &["b.ktx2", "Basis Universal"]);
}
