//! Reads the colours of an OpenEXR file, which may be grey or have layers, as renderers write them.

use std::io::Cursor;

use exr::prelude::{AnyChannel, FlatSamples, ReadChannels, ReadLayers};
use image::Rgba32FImage;

use super::file::{Failure, check_size};

type Channel = AnyChannel<FlatSamples>;

pub fn decode(bytes: &[u8]) -> Result<Rgba32FImage, Failure> {
    for header in exr::meta::MetaData::read_from_buffered(bytes, false)?.headers {
        for size in [header.layer_size, header.shared_attributes.display_window.size] {
            check_size(size.width().try_into()?, size.height().try_into()?)?;
        }
    }
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().all_layers();
    let file = reader.all_attributes().non_parallel().from_buffered(Cursor::new(bytes))?;

    let mut layers = Vec::new();
    for part in &file.layer_data {
        let part_name = part.attributes.layer_name.as_ref().map(ToString::to_string).unwrap_or_default();
        for channels in part.channel_data.list.chunk_by(|a, b| split(a).0 == split(b).0) {
            let layer = split(&channels[0]).0;
            let Some(rgba) = colors(&part.channel_data.list, &layer) else { continue };
            let is_grey = std::ptr::eq(rgba.0[0], rgba.0[1]);
            // Colours before greys; then the unnamed layer, or Blender's finished picture.
            let rank = (is_grey, !format!("{part_name}{layer}").contains("Combined") && !layer.is_empty());
            layers.push((rank, part, rgba));
        }
    }
    let best = layers.into_iter().min_by_key(|(rank, ..)| *rank);
    let (_, part, (rgb, alpha)) = best.ok_or("none of its layers is RGB or grey")?;

    let window = file.attributes.display_window;
    let corner = [
        i64::from(part.attributes.layer_position.x()) - i64::from(window.position.x()),
        i64::from(part.attributes.layer_position.y()) - i64::from(window.position.y()),
    ];
    let data = Rgba32FImage::from_fn(part.size.width() as u32, part.size.height() as u32, |x, y| {
        let at = y as usize * part.size.width() + x as usize;
        let value = |channel: &Channel| channel.sample_data.value_by_flat_index(at).to_f32();
        [value(rgb[0]), value(rgb[1]), value(rgb[2]), alpha.map_or(1.0, value)].into()
    });
    if corner == [0, 0] && part.size == window.size {
        return Ok(data);
    }
    let mut picture = Rgba32FImage::new(window.size.width() as u32, window.size.height() as u32);
    image::imageops::replace(&mut picture, &data, corner[0], corner[1]);
    Ok(picture)
}

/// `diffuse.R` is the channel `R` of the layer `diffuse`.
fn split(channel: &Channel) -> (String, String) {
    let name = channel.name.to_string();
    let (layer, own) = name.rsplit_once('.').unwrap_or(("", &name));
    (layer.into(), own.to_ascii_uppercase())
}

/// The channels that give a layer's red, green and blue, and its alpha.
fn colors<'a>(channels: &'a [Channel], layer: &str) -> Option<([&'a Channel; 3], Option<&'a Channel>)> {
    let own = Vec::from_iter(channels.iter().filter(|channel| split(channel).0 == layer));
    let named = |names: [&str; 2]| own.iter().copied().find(|channel| names.contains(&&*split(channel).1));
    let alpha = named(["A", "ALPHA"]);
    let rgb = || Some([named(["R", "RED"])?, named(["G", "GREEN"])?, named(["B", "BLUE"])?]);
    let others = Vec::from_iter(own.iter().copied().filter(|channel| own.len() == 1 || split(channel).1 != "A"));
    let grey = || others.first().copied().filter(|_| others.len() == 1).or(named(["Y"; 2])).map(|channel| [channel; 3]);
    Some((rgb().or_else(grey)?, alpha))
}
