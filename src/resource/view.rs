//! Views: the part of a texture or buffer that a shader or a render pass is given, and how it is to read it.

use std::{ops::Range, sync::Arc};

use super::{BlankSlices, BufferSlice, Texture, TextureShape};
use crate::format::{Aspect, Format};
use crate::pipeline::texture::{
    ImageDescriptor, ImageKey, LevelDescriptor, Swizzle, ViewDimension, YcbcrConversion, YcbcrKey,
};

/// Which part of a texture to view. Ranges are cut to what the texture has, and hold at least one item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ViewRange {
    /// How to read a colour texture: a format of the same size. Depth and stencil planes are never reinterpreted.
    pub format: Format,
    /// The plane that shaders read. As an attachment, a view has all its texture's planes.
    pub aspect: Aspect,
    pub dimension: ViewDimension,
    pub levels: Range<u32>,
    /// Array layers, or depths in a 2D view of a 3D texture. A 3D view ignores them.
    pub layers: Range<u32>,
    pub swizzle: [Swizzle; 4],
}

impl ViewRange {
    /// All of a texture, in its own format and first aspect.
    pub fn whole(shape: &TextureShape, dimension: ViewDimension) -> Self {
        let format = shape.format;
        let aspect = shape.format.aspects()[0];
        Self { format, aspect, dimension, levels: 0..u32::MAX, layers: 0..u32::MAX, swizzle: Swizzle::IDENTITY }
    }
}

/// The rows of an attachment, from one layer on. Pitches are in bytes.
#[derive(Clone, Debug)]
pub struct AttachmentRows {
    /// A plain format.
    pub format: Format,
    pub address: *mut u8,
    pub row_pitch: u32,
    /// From a sample's rows to the next sample's.
    pub sample_pitch: u32,
    pub layer_pitch: u32,
    /// The width, the height, and the layers from this one on.
    pub size: [u32; 3],
    pub samples: u32,
    pub blank_tiles: Option<BlankSlices>,
}

impl AttachmentRows {
    /// The address of one sample of the texel at x, y and a layer.
    pub fn texel(&self, [x, y, layer]: [u32; 3], sample: u32) -> *mut u8 {
        let offset =
            layer * self.layer_pitch + sample * self.sample_pitch + y * self.row_pitch + x * self.format.bytes();
        self.address.wrapping_add(offset as usize)
    }
}

#[derive(Debug)]
pub struct TextureView {
    source: Source,
    key: ImageKey,
    descriptor: ImageDescriptor,
    /// Of a Y'CbCr image. The descriptor has its address.
    next_plane: Option<Arc<Self>>,
    /// The addresses of all that can be reached through it.
    span: Range<usize>,
}

#[derive(Debug)]
enum Source {
    Texture(Arc<Texture>, ViewRange),
    Buffer(#[expect(dead_code, reason = "held for the descriptor's address")] BufferSlice),
    Null,
}

fn cut(range: &Range<u32>, count: u32) -> Range<u32> {
    let start = range.start.min(count - 1);
    start..range.end.clamp(start + 1, count)
}

impl TextureView {
    pub fn new(texture: &Arc<Texture>, range: &ViewRange) -> Arc<Self> {
        Arc::new(Self::of_texture(texture, range))
    }

    /// A view of a video frame: a plane of luma, and one or two of chroma. The swizzle applies
    /// before the conversion.
    pub fn ycbcr(planes: &[&Arc<Texture>], range: &ViewRange, mut conversion: YcbcrConversion) -> Arc<Self> {
        let chained = planes.iter().rev().fold(None, |next: Option<Self>, texture| {
            let view =
                Self::of_texture(texture, &ViewRange { format: texture.shape().format, levels: 0..1, ..range.clone() });
            let next_plane = next.map(Arc::new);
            let descriptor =
                view.descriptor.followed_by(next_plane.as_ref().map_or(std::ptr::null(), |next| next.descriptor()));
            Some(Self { descriptor, next_plane, ..view })
        });
        let (Some(mut luma), [_, chroma, ..]) = (chained, planes) else { return Self::null() };
        let chroma_format = chroma.shape().format;
        if (planes.len() - 1) * chroma_format.channels() != 2
            || planes[1..].iter().any(|it| it.shape() != chroma.shape())
        {
            return Self::null();
        }
        // Chroma that is not subsampled lies on its luma.
        conversion.cosited =
            [0, 1].map(|axis| conversion.cosited[axis] && chroma.shape().size[axis] < luma.size()[axis]);
        let wide_chroma = luma.next_plane.as_ref().is_some_and(|chroma| chroma.key.wide);
        let spans = planes.iter().map(|plane| plane.span());
        luma.span = spans.fold(luma.span(), |hull, span| hull.start.min(span.start)..hull.end.max(span.end));
        luma.key.ycbcr = Some(YcbcrKey { conversion, chroma_format, wide_chroma });
        Arc::new(luma)
    }

    fn of_texture(texture: &Arc<Texture>, range: &ViewRange) -> Self {
        let shape = texture.shape();
        let aspects = shape.format.aspects();
        let aspect = if aspects.contains(&range.aspect) { range.aspect } else { aspects[0] };
        let levels = cut(&range.levels, shape.levels);
        let stored = shape.layout(aspect, levels.start);
        let reinterpreted = aspect == Aspect::Color && range.format.bytes() == stored.format.bytes();
        let format = if reinterpreted { range.format } else { stored.format };
        // A plain view of a compressed texture sees its blocks. A compressed one must decode as the texture does.
        let decodes = |format: Format| format.decoded().map(Format::bytes);
        let format =
            if decodes(format).is_none() || decodes(format) == decodes(shape.format) { format } else { stored.format };
        let decoded = format.decoded().and_then(|_| texture.keep_decoded());
        let seen = if decoded.is_some() { shape.sampled() } else { *shape };
        let layout = |level| seen.layout(aspect, level);

        let volume = range.dimension == ViewDimension::D3;
        let slices = layout(levels.end - 1).size[2];
        let layers = if volume { 0..stored.size[2] } else { cut(&range.layers, slices) };
        let descriptors: Vec<_> = (levels.clone().map(layout))
            .map(|level| {
                let slices = if volume { level.size[2] } else { layers.len() as u32 };
                let offset = level.offset_of([0, 0, layers.start]) as u32;
                let pitches =
                    [level.format.bytes().into(), level.row_pitch, level.slice_pitch].map(|pitch| pitch as u32);
                LevelDescriptor::new([level.size[0], level.size[1], slices], offset, pitches)
            })
            .collect();
        let address = decoded.unwrap_or(texture.memory()).as_ptr();
        let mut descriptor = ImageDescriptor::new(address, &descriptors, shape.samples, stored.sample_pitch as u32);
        let blank_slices = texture.blank_slices(aspect, levels.start, layers.start);
        if let Some(slices) = blank_slices.filter(|_| shape.samples > 1 && layers.len() == 1) {
            descriptor = descriptor.with_blank_notes(slices.notes());
        }
        // A decoded copy may have an alpha that its format lacks, which a border must not fill.
        let swizzle =
            range.swizzle.map(|from| if from == Swizzle::Alpha && !format.has_alpha() { Swizzle::One } else { from });
        let key = ImageKey::new(format.decoded().unwrap_or(format), range.dimension, swizzle, &descriptor);
        let last = layout(levels.end - 1);
        let end = last.offset_of([0, 0, layers.end.min(last.size[2])]);
        let start = layout(levels.start).offset_of([0, 0, layers.start]);
        // As an attachment, a view has its texture's other planes too. The blocks stand for their decoded copy.
        let span = if aspects.len() > 1 || decoded.is_some() {
            texture.span()
        } else {
            texture.address(start).addr()..texture.address(end).addr()
        };
        let range = ViewRange { format, aspect, levels, layers, ..*range };
        Self { source: Source::Texture(texture.clone(), range), key, descriptor, next_plane: None, span }
    }

    /// A view of a buffer as one row of texels.
    pub fn texel_buffer(buffer: BufferSlice, format: Format) -> Arc<Self> {
        let texels = (buffer.size() as u64).min(TextureShape::MAX_BYTES) as u32 / format.bytes();
        if texels == 0 || !format.capabilities().texel_buffer {
            return Self::null();
        }
        let descriptor = ImageDescriptor::new(
            buffer.as_ptr(),
            &[LevelDescriptor::new([texels, 1, 1], 0, [format.bytes(), 0, 0])],
            1,
            0,
        );
        let key = ImageKey::new(format, ViewDimension::Buffer, Swizzle::IDENTITY, &descriptor);
        Arc::new(Self { span: buffer.span(), source: Source::Buffer(buffer), key, descriptor, next_plane: None })
    }

    /// A view of nothing, which reads as zero and ignores writes.
    pub fn null() -> Arc<Self> {
        Arc::new(Self {
            source: Source::Null,
            key: ImageKey::NULL,
            descriptor: ImageDescriptor::NULL,
            next_plane: None,
            span: 0..0,
        })
    }

    /// What code that uses this view is specialised on.
    pub fn key(&self) -> ImageKey {
        self.key
    }

    /// What that code reads when it runs. It lives as long as the view.
    pub fn descriptor(&self) -> *const ImageDescriptor {
        &self.descriptor
    }

    /// The texture and the part of it that is viewed, unless this is a texel buffer or null.
    pub fn texture(&self) -> Option<(&Arc<Texture>, &ViewRange)> {
        match &self.source {
            Source::Texture(texture, range) => Some((texture, range)),
            _ => None,
        }
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The width, height and number of slices of the first level.
    pub fn size(&self) -> [u32; 3] {
        self.descriptor.size()
    }

    pub fn samples(&self) -> u32 {
        self.texture().map_or(1, |(texture, _)| texture.shape().samples)
    }

    /// One aspect of one of the view's layers (or depths) in its first level, if there is one to render to.
    pub fn attachment_rows(&self, aspect: Aspect, layer: u32) -> Option<AttachmentRows> {
        let (texture, range) = self.texture()?;
        let stored = texture.shape().format.plane(aspect)?;
        let format = if aspect == Aspect::Color { range.format } else { stored };
        let layout = texture.shape().layout(aspect, range.levels.start);
        (format.capabilities().attachment && (layer as usize) < range.layers.len()).then(|| AttachmentRows {
            format,
            address: texture.address(layout.offset_of([0, 0, range.layers.start + layer])),
            row_pitch: layout.row_pitch as u32,
            sample_pitch: layout.sample_pitch as u32,
            layer_pitch: layout.slice_pitch as u32,
            size: [layout.size[0], layout.size[1], range.layers.len() as u32 - layer],
            samples: texture.shape().samples,
            blank_tiles: texture.blank_slices(aspect, range.levels.start, range.layers.start + layer),
        })
    }
}
