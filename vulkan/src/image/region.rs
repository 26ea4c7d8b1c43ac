//! Boxes in images, as the regions of their textures.

use ash::vk;
use nagapipe::internal::device::TextureRegion;

use super::{Image, Part};
use crate::convert;

/// A box in some aspects and layers of one level.
#[derive(Clone, Copy)]
pub struct ImageBox(pub vk::ImageSubresourceLayers, pub vk::Offset3D, pub vk::Extent3D);

impl Image {
    fn regions(
        &self,
        part: &Part,
        ImageBox(subresource, offset, extent): ImageBox,
    ) -> impl Iterator<Item = TextureRegion> {
        let layers = subresource.layer_count.min(part.shape.layers.saturating_sub(subresource.base_array_layer));
        let (first, slices) =
            if self.volume { (offset.z as u32, extent.depth) } else { (subresource.base_array_layer, layers) };
        convert::aspects(subresource.aspect_mask).map(move |aspect| TextureRegion {
            texture: part.texture().clone(),
            aspect,
            level: subresource.mip_level,
            origin: [offset.x as u32, offset.y as u32, first],
            size: [extent.width, extent.height, slices],
        })
    }

    /// What to read for a box: a region for each aspect.
    pub fn sources(&self, place: ImageBox) -> impl Iterator<Item = TextureRegion> {
        self.regions(&self.parts(place.0.aspect_mask)[0], place)
    }

    /// What to write for a box.
    pub fn targets(&self, place: ImageBox) -> impl Iterator<Item = TextureRegion> {
        self.parts(place.0.aspect_mask).iter().flat_map(move |part| self.regions(part, place))
    }

    /// Each region that a copy from this image reads, with one that it writes.
    pub fn pairs(
        &self,
        from: ImageBox,
        target: &Self,
        to: ImageBox,
    ) -> impl Iterator<Item = (TextureRegion, TextureRegion)> {
        Vec::from_iter(self.sources(from)).into_iter().cycle().zip(target.targets(to))
    }

    /// All of each level and layer in a range.
    pub fn levels(&self, range: &vk::ImageSubresourceRange) -> impl Iterator<Item = TextureRegion> {
        let shape = self.parts[0].shape;
        let levels =
            convert::span(range.base_mip_level, range.level_count).take_while(move |level| *level < shape.levels);
        levels.flat_map(move |mip_level| {
            let vk::ImageSubresourceRange { aspect_mask, base_array_layer, layer_count, .. } = *range;
            let subresource = vk::ImageSubresourceLayers { aspect_mask, mip_level, base_array_layer, layer_count };
            let [width, height, depth] = shape.level_size(mip_level);
            self.targets(ImageBox(subresource, Default::default(), vk::Extent3D { width, height, depth }))
        })
    }
}

/// The row and slice pitches of a region's copy in memory, whose width and height in texels are zero if it has no gaps.
pub fn pitches(region: &TextureRegion, size: [u32; 2]) -> [u64; 2] {
    let format = region.texture.shape().layout(region.aspect, region.level).format;
    let texels = |axis: usize| if size[axis] == 0 { region.size[axis] } else { size[axis] };
    let [columns, rows] = [0, 1].map(|axis| u64::from(texels(axis).div_ceil(format.block_size()[axis])));
    let row_pitch = columns * u64::from(format.bytes());
    [row_pitch, rows * row_pitch]
}
