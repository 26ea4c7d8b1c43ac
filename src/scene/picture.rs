//! Decodes picture files into the texels of flat, cube and volume textures.

use std::f32::consts::{PI, TAU};
use std::path::Path;

use glam::{Vec3, Vec3Swizzles};
use image::{DynamicImage, imageops};
use wgpu::{TextureFormat, TextureViewDimension as Dimension};

use super::files::extension;
use super::{Error, Files};
use crate::limits::TEXTURE_SLICES;
use crate::snapshot::file;

#[derive(Debug)]
pub struct Picture {
    pub dimension: Dimension,
    pub format: TextureFormat,
    /// Width, height, and the number of faces or slices.
    pub size: [u32; 3],
    /// Rows from the top.
    pub texels: Vec<u8>,
}

/// For each face of a cube, the direction of its centre and the ways that its columns and rows run.
pub const CUBE_FACES: [[Vec3; 3]; 6] = [
    [Vec3::X, Vec3::NEG_Z, Vec3::NEG_Y],
    [Vec3::NEG_X, Vec3::Z, Vec3::NEG_Y],
    [Vec3::Y, Vec3::X, Vec3::Z],
    [Vec3::NEG_Y, Vec3::X, Vec3::NEG_Z],
    [Vec3::Z, Vec3::X, Vec3::NEG_Y],
    [Vec3::NEG_Z, Vec3::NEG_X, Vec3::NEG_Y],
];

impl Picture {
    pub fn plain(dimension: Dimension, color: [u8; 4]) -> Picture {
        let layers = if dimension == Dimension::Cube { 6 } else { 1 };
        Picture {
            dimension,
            format: TextureFormat::Rgba8Unorm,
            size: [1, 1, layers],
            texels: color.repeat(layers as usize),
        }
    }

    /// What a file is by itself.
    pub fn own_dimension(path: &Path) -> Dimension {
        if extension(path) == "bin" { Dimension::D3 } else { Dimension::D2 }
    }

    /// What a file is likely to be, going by its neighbours.
    pub fn likely_dimension(files: &mut Files, path: &Path) -> Dimension {
        match Picture::own_dimension(path) {
            Dimension::D2 if (1..6).rev().all(|face| has_face(files, path, face)) => Dimension::Cube,
            own => own,
        }
    }

    /// A cube is six files, as Shadertoy names them, or else one panorama. A flat picture makes a volume of one
    /// slice, and its top row a line.
    pub fn load(files: &mut Files, path: &Path, dimension: Dimension) -> Result<Picture, Error> {
        let bytes = files.bytes(path)?;
        let layers = match (Picture::own_dimension(path), dimension) {
            (Dimension::D3, Dimension::D3) => {
                return volume(&bytes).ok_or_else(|| Error::file(path, "not a Shadertoy volume"));
            }
            (Dimension::D3, _) => return Err(Error::file(path, "a volume can only be bound to a sampler3D")),
            (_, Dimension::Cube) if has_face(files, path, 5) => six_faces(files, path, decode(path, &bytes)?)?,
            (_, Dimension::Cube) => unwrap_panorama(decode(path, &bytes)?, |direction| direction),
            (_, Dimension::D1) => vec![decode(path, &bytes)?.crop_imm(0, 0, u32::MAX, 1)],
            _ => vec![decode(path, &bytes)?],
        };
        Ok(Picture::of_layers(layers, dimension))
    }

    /// A cube as glslViewer makes it, whose panoramas run from +z towards +x, and not from +x towards +z.
    pub fn viewers_cube(files: &mut Files, path: &Path) -> Result<Picture, Error> {
        if Picture::own_dimension(path) != Dimension::D2 || has_face(files, path, 5) {
            return Picture::load(files, path, Dimension::Cube);
        }
        Ok(Picture::of_layers(unwrap_panorama(decode(path, &files.bytes(path)?)?, Vec3::zyx), Dimension::Cube))
    }

    /// A material's texture. One of 16 bits is cut to 8, as only such a texture can be sampled as sRGB.
    pub fn of_material(name: &Path, bytes: &[u8]) -> Result<Picture, Error> {
        let picture = decode(name, bytes)?;
        let is_16_bit = picture.color().bytes_per_pixel() == 2 * picture.color().channel_count();
        Ok(Picture::of_layers(vec![if is_16_bit { picture.into_rgba8().into() } else { picture }], Dimension::D2))
    }

    /// A cube whose colour in each direction is given.
    pub fn painted_cube(side: u32, color: impl Fn(Vec3) -> [f32; 4]) -> Picture {
        Picture::of_layers(paint_faces(side, color), Dimension::Cube)
    }

    /// For each texel of a cube, its colour and the point on the cube's surface, whose side is 2.
    pub fn cube_texels(&self) -> impl Iterator<Item = (Vec3, Vec3)> {
        let side = self.size[0];
        let places = CUBE_FACES
            .into_iter()
            .flat_map(move |face| (0..side * side).map(move |at| on_cube(face, at % side, at / side, side)));
        let is_narrow = self.format == TextureFormat::Rgba8Unorm;
        let colors = self.texels.chunks(if is_narrow { 4 } else { 16 }).map(move |texel| match *texel {
            [r, g, b, _] => Vec3::from_array([r, g, b].map(f32::from)) / 255.0,
            _ => bytemuck::pod_read_unaligned(&texel[..12]),
        });
        colors.zip(places)
    }

    fn of_layers(layers: Vec<DynamicImage>, dimension: Dimension) -> Picture {
        let size = [layers[0].width(), layers[0].height(), layers.len() as u32];
        let narrow = file::is_narrow(&layers[0]);
        let texels = layers.into_iter().map(|layer| match narrow {
            true => layer.into_rgba8().into_raw(),
            false => bytemuck::cast_slice(&layer.into_rgba32f()).to_vec(),
        });
        let format = if narrow { TextureFormat::Rgba8Unorm } else { TextureFormat::Rgba32Float };
        let join = |mut all: Vec<u8>, mut layer| {
            all.append(&mut layer);
            all
        };
        Picture { dimension, format, size, texels: texels.reduce(join).unwrap_or_default() }
    }
}

fn decode(path: &Path, bytes: &[u8]) -> Result<DynamicImage, Error> {
    let unreadable = |cause| Error::file(path, format!("not a readable picture: {cause}"));
    if bytes.starts_with(b"\xabKTX 20") {
        return basis(bytes).map_err(unreadable);
    }
    let (mut picture, orientation) = file::decode(path, bytes).map_err(unreadable)?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// A KTX2 file in one of Basis Universal's codecs, which are those that glTF allows.
fn basis(bytes: &[u8]) -> Result<DynamicImage, file::Failure> {
    let refused = |cause| format!("of KTX2, only Basis Universal's codecs are read: {cause:?}");
    let transcoder = basisu::Transcoder::new(bytes).map_err(refused)?;
    let (width, height) = transcoder.base_dimensions();
    file::check_size(width, height)?;
    let texels = transcoder.transcode(0, basisu::TargetFormat::Rgba32, basisu::DecodeFlags::NONE).map_err(refused)?;
    Ok(image::RgbaImage::from_raw(width, height, texels).ok_or("it is cut short")?.into())
}

/// `sky.png` goes on with `sky_1.png`.
fn face_name(first: &Path, face: usize) -> String {
    let (stem, extension) = (first.file_stem().unwrap_or_default(), first.extension().unwrap_or_default());
    format!("{}_{face}.{}", stem.display(), extension.display())
}

fn has_face(files: &mut Files, first: &Path, face: usize) -> bool {
    files.find_beside(first, &face_name(first, face)).is_some()
}

fn six_faces(files: &mut Files, path: &Path, first: DynamicImage) -> Result<Vec<DynamicImage>, Error> {
    let mut faces = vec![first];
    for face in 1..6 {
        let name = face_name(path, face);
        let path = files.find_beside(path, &name).unwrap_or_else(|| path.with_file_name(name));
        faces.push(decode(&path, &files.bytes(&path)?)?);
    }
    let side = faces[0].width();
    match faces.iter().all(|face| face.width() == side && face.height() == side) {
        true => Ok(faces),
        false => Err(Error::file(path, "the six faces of a cube must be squares of one size")),
    }
}

fn unwrap_panorama(panorama: DynamicImage, turn: fn(Vec3) -> Vec3) -> Vec<DynamicImage> {
    let is_narrow = file::is_narrow(&panorama);
    let panorama = panorama.into_rgba32f();
    let faces = paint_faces(panorama.width().div_ceil(4), |direction| {
        let direction = turn(direction);
        let u = 0.5 + libm::atan2f(direction.z, direction.x) / TAU;
        let v = libm::acosf(direction.y) / PI;
        imageops::sample_bilinear(&panorama, u.clamp(0.0, 1.0), v.clamp(0.0, 1.0)).map_or([0.0; 4], |color| color.0)
    });
    faces.into_iter().map(|face| if is_narrow { face.into_rgba8().into() } else { face }).collect()
}

fn paint_faces(side: u32, color: impl Fn(Vec3) -> [f32; 4]) -> Vec<DynamicImage> {
    let paint =
        |face| image::Rgba32FImage::from_fn(side, side, |x, y| color(on_cube(face, x, y, side).normalize()).into());
    CUBE_FACES.into_iter().map(|face| paint(face).into()).collect()
}

fn on_cube([centre, across, down]: [Vec3; 3], x: u32, y: u32, side: u32) -> Vec3 {
    let [x, y] = [x, y].map(|texel| (2 * texel + 1) as f32 / side as f32 - 1.0);
    centre + x * across + y * down
}

/// Shadertoy's volumes: a signature, three sizes, the number of channels, and texels of a byte a channel.
fn volume(bytes: &[u8]) -> Option<Picture> {
    let (header, texels) = bytes.strip_prefix(b"BIN")?.split_at_checked(17)?;
    let size: [u32; 3] = bytemuck::pod_read_unaligned::<[u32; 3]>(&header[1..13]).map(u32::from_le);
    let format = match header[13] {
        1 => TextureFormat::R8Unorm,
        2 => TextureFormat::Rg8Unorm,
        4 => TextureFormat::Rgba8Unorm,
        _ => return None,
    };
    let fits = size.iter().all(|side| (1..=TEXTURE_SLICES).contains(side));
    let whole =
        fits && size.iter().map(|&side| side as usize).product::<usize>() * usize::from(header[13]) == texels.len();
    whole.then(|| Picture { dimension: Dimension::D3, format, size, texels: texels.into() })
}
