//! Decodes picture files into the texels of flat, cube and volume textures.

use std::f32::consts::{PI, TAU};
use std::path::Path;

use glam::Vec3;
use image::{DynamicImage, ImageDecoder, imageops};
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

    /// A cube is six files, as Shadertoy names them, or else one panorama. A flat picture makes a volume of one slice.
    pub fn load(files: &mut Files, path: &Path, dimension: Dimension) -> Result<Picture, Error> {
        let bytes = files.bytes(path)?;
        let layers = match (Picture::own_dimension(path), dimension) {
            (Dimension::D3, Dimension::D3) => {
                return volume(&bytes).ok_or_else(|| Error::file(path, "not a Shadertoy volume"));
            }
            (Dimension::D3, _) => return Err(Error::file(path, "a volume can only be bound to a sampler3D")),
            (_, Dimension::Cube) if has_face(files, path, 5) => six_faces(files, path, decode(path, &bytes)?)?,
            (_, Dimension::Cube) => unwrap_panorama(decode(path, &bytes)?),
            _ => vec![decode(path, &bytes)?],
        };
        Ok(Picture::of_layers(layers, dimension))
    }

    /// A material's texture. One of 16 bits is cut to 8, as only such a texture can be sampled as sRGB.
    pub fn of_material(name: &Path, bytes: &[u8]) -> Result<Picture, Error> {
        let picture = decode(name, bytes)?;
        let is_16_bit = picture.color().bytes_per_pixel() == 2 * picture.color().channel_count();
        Ok(Picture::of_layers(vec![if is_16_bit { picture.into_rgba8().into() } else { picture }], Dimension::D2))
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
    let attempt = || {
        let mut decoder = file::decoder(path, bytes)?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok::<_, Box<dyn std::error::Error>>(picture)
    };
    attempt().map_err(|cause| Error::file(path, format!("not a readable picture: {cause}")))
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

fn unwrap_panorama(panorama: DynamicImage) -> Vec<DynamicImage> {
    let (side, is_narrow) = (panorama.width().div_ceil(4), file::is_narrow(&panorama));
    let panorama = panorama.into_rgba32f();
    let face = |[centre, across, down]: [Vec3; 3]| {
        let face = DynamicImage::from(image::Rgba32FImage::from_fn(side, side, |x, y| {
            let [x, y] = [x, y].map(|texel| (2 * texel + 1) as f32 / side as f32 - 1.0);
            let direction = (centre + x * across + y * down).normalize();
            let (u, v) = (0.5 + libm::atan2f(direction.z, direction.x) / TAU, libm::acosf(direction.y) / PI);
            imageops::sample_bilinear(&panorama, u.clamp(0.0, 1.0), v.clamp(0.0, 1.0)).unwrap_or([0.0; 4].into())
        }));
        if is_narrow { face.into_rgba8().into() } else { face }
    };
    CUBE_FACES.map(face).into()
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
