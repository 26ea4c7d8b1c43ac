//! Y'CbCr images.

use nagapipe::internal::device::{Sampler, SamplerState, TextureShape, TextureView, ViewRange};
use nagapipe::internal::format::Format::{R8Unorm, Rg8Unorm};
use nagapipe::internal::pipeline::texture::{ColorModel, Filter, ViewDimension, YcbcrConversion};
use nagapipe::internal::shader::{Arrangement, Binding, ImageAction, Lod, Lookup};

use super::lab::{Bound, filled, map};

/// The four columns of a 4:2:0 frame, as bytes. Its left half has the first chroma.
fn columns(conversion: YcbcrConversion, filter: Filter, luma: u8, [left, right]: [[u8; 2]; 2]) -> Vec<[u8; 3]> {
    let shape = TextureShape::flat(R8Unorm, 4, 2);
    let luma = filled(shape, [luma; 8]);
    let interleaved = filled(TextureShape::flat(Rg8Unorm, 2, 1), [left, right].concat());
    let [cb, cr] = [0, 1].map(|at| filled(TextureShape::flat(R8Unorm, 2, 1), [left[at], right[at]]));
    let sampler = Sampler::new(&SamplerState { magnify: filter, minify: filter, ..SamplerState::default() });
    let [two_planes, three_planes] = [&[&luma, &interleaved][..], &[&luma, &cb, &cr]].map(|planes| {
        let view = TextureView::ycbcr(planes, &ViewRange::whole(&shape, ViewDimension::D2), conversion);
        map(&[0.125, 0.375, 0.625, 0.875].map(|x: f32| [x.to_bits()]), |f, [x]| {
            let zero = f.constant(0.0);
            let binding = Binding { resource: 0, element: f.constant(0) };
            let coordinates = [x.cast(), zero, zero];
            let lookup = Lookup {
                sampler: binding,
                coordinates,
                layer: zero,
                offset: None,
                reference: None,
                arrangement: Arrangement::Rows,
            };
            let bound = Bound { view: &view, arrayed: false, sampler: Some(&sampler) };
            bound.operate(f, ImageAction::Sample { lookup, lod: Lod::Explicit(zero), min_lod: None })
        })
    });
    assert_eq!(two_planes, three_planes);
    two_planes.iter().map(|color| [0, 1, 2].map(|at| (f32::from_bits(color[at]) * 255.0).round() as u8)).collect()
}

#[test]
fn each_standard_has_its_own_codes_for_red() {
    for (model, luma, chroma) in
        [(ColorModel::Bt601, 81, [90, 240]), (ColorModel::Bt709, 63, [102, 240]), (ColorModel::Bt2020, 74, [97, 240])]
    {
        let conversion = YcbcrConversion { model, narrow_range: true, cosited: [false; 2] };
        let [red, green, blue] = columns(conversion, Filter::Nearest, luma, [chroma; 2])[0];
        assert!(red >= 254 && green <= 1 && blue <= 1, "{model:?}: {red} {green} {blue}");
    }
}

#[test]
fn chroma_lies_on_the_even_columns_or_midway() {
    let blues = |cosited| {
        let conversion = YcbcrConversion { model: ColorModel::Rgb, narrow_range: false, cosited: [cosited; 2] };
        Vec::from_iter(columns(conversion, Filter::Linear, 0, [[0, 0], [200, 0]]).iter().map(|color| color[2]))
    };
    assert_eq!(blues(true), [0, 100, 200, 200]);
    assert_eq!(blues(false), [0, 50, 150, 200]);
}
