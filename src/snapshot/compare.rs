//! Compares two pictures as RGBA pixels, at the depth of the deeper one.

use super::file::is_narrow;
use image::{ColorType, DynamicImage, GenericImageView, ImageBuffer, Pixel, Rgb, RgbImage, Rgba};
use std::fmt;
use std::str::FromStr;

/// How far two pictures may differ. By default, not at all.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// The difference allowed in each channel, in 255ths of full scale whatever the depth.
    pub channel: f64,
    /// How many pixels may be past that.
    pub max_pixels: MaxPixels,
}

/// A number of pixels, written `N` or `N%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxPixels {
    /// So many.
    Count(u64),
    /// So many in a hundred of the picture's.
    Percent(f64),
}

impl Default for MaxPixels {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl MaxPixels {
    fn allows(self, pixels: u64, total: u64) -> bool {
        match self {
            Self::Count(most) => pixels <= most,
            // One division rounds as parsing did, so a share that is exactly the limit passes.
            Self::Percent(most) => pixels == 0 || (100 * pixels) as f64 / total as f64 <= most,
        }
    }
}

impl FromStr for MaxPixels {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => text.parse().ok().map(Self::Count),
        };
        parsed.ok_or("use a whole number, or a share from 0% to 100%")
    }
}

/// What comparing two pictures found. It prints as a sentence's worth of that.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether the sizes are equal and the pixels within the tolerance.
    pub passed: bool,
    /// Width and height.
    pub expected_size: [u32; 2],
    /// Width and height.
    pub actual_size: [u32; 2],
    /// How many of the pixels that both pictures have are past the tolerance for a channel.
    pub differing_pixels: u64,
    /// The first of those, from the top left.
    pub first_pixel: Option<[u32; 2]>,
    /// The largest difference in any channel, in 255ths. It is infinite between a NaN and a number.
    pub max_difference: f64,
}

impl Tolerance {
    /// RGB equals opaque RGBA, grey equals its expansion, and a NaN equals a NaN.
    pub fn compare(self, expected: &DynamicImage, actual: &DynamicImage) -> Comparison {
        let [expected_size, actual_size] = [expected, actual].map(|image| [image.width(), image.height()]);
        let (mut differing_pixels, mut first_pixel, mut max_difference) = (0, None, 0f64);
        for_each_difference(expected, actual, |x, y, difference| {
            max_difference = max_difference.max(difference);
            if difference > self.channel {
                differing_pixels += 1;
                first_pixel.get_or_insert([x, y]);
            }
        });
        let passed = expected_size == actual_size && self.max_pixels.allows(differing_pixels, area(actual_size));
        Comparison { passed, expected_size, actual_size, differing_pixels, first_pixel, max_difference }
    }

    /// A pale copy of `actual`: red where it is past the tolerance or beyond `expected`, yellow where it differs less.
    pub fn difference_image(self, expected: &DynamicImage, actual: &DynamicImage) -> RgbImage {
        const PAST: Rgb<u8> = Rgb([230, 0, 0]);
        const WITHIN: Rgb<u8> = Rgb([255, 200, 0]);
        let grey = actual.to_luma8();
        let pale = |x, y| if expected.in_bounds(x, y) { Rgb([191 + grey[(x, y)][0] / 4; 3]) } else { PAST };
        let mut image = RgbImage::from_fn(actual.width(), actual.height(), pale);
        for_each_difference(expected, actual, |x, y, difference| {
            image[(x, y)] = if difference > self.channel { PAST } else { WITHIN };
        });
        image
    }
}

fn area([width, height]: [u32; 2]) -> u64 {
    u64::from(width) * u64::from(height)
}

pub(super) fn is_float(image: &DynamicImage) -> bool {
    matches!(image.color(), ColorType::Rgb32F | ColorType::Rgba32F)
}

/// Visits each pixel that both pictures have and that is not equal, with its largest difference in 255ths.
fn for_each_difference(a: &DynamicImage, b: &DynamicImage, mut visit: impl FnMut(u32, u32, f64)) {
    /// Large pictures are never converted whole.
    const BAND_ROWS: u32 = 64;
    if (a.color(), a.dimensions(), a.as_bytes()) == (b.color(), b.dimensions(), b.as_bytes()) {
        return;
    }
    for top in (0..a.height().min(b.height())).step_by(BAND_ROWS as usize) {
        let bands = [a, b].map(|image| image.crop_imm(0, top, image.width(), BAND_ROWS));
        let visit = |x, y, difference| visit(x, top + y, difference);
        if is_float(a) || is_float(b) {
            visit_rows(bands.map(DynamicImage::into_rgba32f), 1.0, visit);
        } else if is_narrow(a) && is_narrow(b) {
            visit_rows(bands.map(DynamicImage::into_rgba8), 255.0, visit);
        } else {
            visit_rows(bands.map(DynamicImage::into_rgba16), 65535.0, visit);
        }
    }
}

fn visit_rows<T>([a, b]: [ImageBuffer<Rgba<T>, Vec<T>>; 2], full_scale: f64, mut visit: impl FnMut(u32, u32, f64))
where
    T: Copy + PartialEq + Into<f64>,
    Rgba<T>: Pixel<Subpixel = T>,
{
    let distance = |(&a, &b): (&T, &T)| match (a.into(), b.into()) {
        (a, b) if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        (a, b) if a.is_nan() || b.is_nan() => f64::INFINITY,
        (a, b) => (a - b).abs() * 255.0 / full_scale,
    };
    let [rows_a, rows_b] = [&a, &b].map(|image| image.chunks(4 * image.width().max(1) as usize));
    // Whole rows compare quickly even in the unoptimised build of a user's tests.
    for (y, (a, b)) in (0..).zip(rows_a.zip(rows_b)).filter(|(_, (a, b))| a != b) {
        for (x, (a, b)) in (0..).zip(a.chunks(4).zip(b.chunks(4))).filter(|(_, (a, b))| a != b) {
            let difference = a.iter().zip(b).map(distance).fold(0.0, f64::max);
            if difference > 0.0 {
                visit(x, y, difference);
            }
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ([width, height], [expected_width, expected_height]) = (self.actual_size, self.expected_size);
        let (pixels, total) = (self.differing_pixels, area(self.actual_size));
        // Deep pictures differ by fractions, of which a few digits are enough.
        let largest = format!("{:.2e}", self.max_difference).parse().unwrap_or(self.max_difference);
        match self.first_pixel {
            _ if self.actual_size != self.expected_size => {
                write!(f, "the size is {width}x{height}, and {expected_width}x{expected_height} was expected")
            }
            Some([x, y]) => {
                let verb = if pixels == 1 { "differs" } else { "differ" };
                write!(f, "{pixels} of {total} pixels {verb}, by up to {largest} of 255, first at {x},{y}")
            }
            None if self.max_difference > 0.0 => write!(f, "no pixel differs by more than {largest} of 255"),
            None => write!(f, "identical"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use image::{Luma, RgbaImage};

    fn plain<P: Pixel>(pixel: P) -> DynamicImage
    where
        DynamicImage: From<ImageBuffer<P, Vec<P::Subpixel>>>,
    {
        ImageBuffer::from_pixel(3, 2, pixel).into()
    }

    fn exact(a: DynamicImage, b: DynamicImage) -> Comparison {
        Tolerance::default().compare(&a, &b)
    }

    #[test]
    fn every_layout_of_the_same_pixels_is_equal() {
        for level in 0..=255u8 {
            let deep = 257 * u16::from(level);
            for other in [plain(Luma([level])), plain(Rgb([level; 3])), plain(Luma([deep])), plain(Rgb([deep; 3]))] {
                assert_eq!(exact(plain(Rgba([level, level, level, 255])), other).to_string(), "identical");
            }
        }
    }

    #[test]
    fn alpha_and_hidden_colour_count() {
        assert!(!exact(plain(Rgb([9u8; 3])), plain(Rgba([9u8, 9, 9, 254]))).passed);
        assert!(!exact(plain(Rgba([0u8; 4])), plain(Rgba([1u8, 0, 0, 0]))).passed);
    }

    #[test]
    fn deep_pictures_are_compared_at_their_own_depth() {
        let sixteen = exact(plain(Luma([1000u16])), plain(Luma([1001u16])));
        assert_eq!(sixteen.to_string(), "6 of 6 pixels differ, by up to 0.00389 of 255, first at 0,0");
        assert!(!exact(plain(Rgb([7f32; 3])), plain(Rgb([7f32.next_up(); 3]))).passed);
    }

    #[test]
    fn a_nan_equals_only_a_nan() {
        assert!(exact(plain(Rgb([f32::NAN, f32::INFINITY, 0.0])), plain(Rgb([f32::NAN, f32::INFINITY, 0.0]))).passed);
        let loose = Tolerance { channel: 255.0, ..Tolerance::default() };
        assert!(!loose.compare(&plain(Rgb([f32::NAN; 3])), &plain(Rgb([0f32; 3]))).passed);
    }

    #[test]
    fn limits_are_inclusive() {
        let black = RgbaImage::new(100, 10);
        let spotted = RgbaImage::from_fn(100, 10, |x, y| Rgba([if y == 4 && x < 7 { 3 } else { 2 }, 0, 0, 0]));
        let (black, spotted) = (black.into(), spotted.into());
        let cases = [(3.0, "0", true), (2.0, "7", true), (2.0, "6", false), (2.0, "0.7%", true), (2.0, "0.69%", false)];
        for (channel, pixels, passes) in cases {
            let tolerance = Tolerance { channel, max_pixels: pixels.parse().unwrap() };
            assert_eq!(tolerance.compare(&black, &spotted).passed, passes, "{tolerance:?}");
        }
    }

    #[test]
    fn a_difference_far_down_is_found_at_its_place() {
        let spotted = RgbaImage::from_fn(2, 200, |x, y| Rgba([u8::from((x, y) == (1, 199)), 0, 0, 255]));
        let found = exact(RgbImage::new(2, 200).into(), spotted.into());
        assert_eq!((found.differing_pixels, found.first_pixel), (1, Some([1, 199])));
    }

    #[test]
    fn another_size_fails_whatever_the_tolerance() {
        let anything = Tolerance { channel: 255.0, max_pixels: MaxPixels::Percent(100.0) };
        let comparison = anything.compare(&RgbaImage::new(2, 3).into(), &RgbaImage::new(3, 2).into());
        assert!(!comparison.passed);
        assert_eq!(comparison.to_string(), "the size is 3x2, and 2x3 was expected");
    }
}
