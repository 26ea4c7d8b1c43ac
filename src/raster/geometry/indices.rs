//! Reads a draw's indices, and finds where its primitives lie among them.

use std::iter::repeat;
use std::ops::Range;

use crate::pipeline::state::Topology;
use crate::raster::draws::PreparedDraw;
use crate::resource::IndexFormat;

/// A draw's indices, from its first on.
#[derive(Clone, Copy)]
pub enum Indices<'a> {
    U8(&'a [u8]),
    U16(&'a [[u8; 2]]),
    U32(&'a [[u8; 4]]),
}

/// Evaluates `$body` with `$indices` as an iterator of `u32`, once for each size of index. It stops at the end of the
/// buffer.
macro_rules! with_indices {
    ($source:expr, $range:expr, |$indices:ident| $body:expr) => {{
        let range = $source.len().min($range.start as usize)..$source.len().min($range.end as usize);
        match $source {
            Indices::U8(all) => {
                let $indices = all[range].iter().map(|&byte| u32::from(byte));
                $body
            }
            Indices::U16(all) => {
                let $indices = all[range].iter().map(|&bytes| u32::from(u16::from_ne_bytes(bytes)));
                $body
            }
            Indices::U32(all) => {
                let $indices = all[range].iter().map(|&bytes| u32::from_ne_bytes(bytes));
                $body
            }
        }
    }};
}

impl<'a> Indices<'a> {
    pub fn of(draw: &PreparedDraw<'a>) -> Option<Self> {
        let (buffer, format) = draw.indices?;
        let first = draw.arguments.first as usize;
        // SAFETY: the command list keeps the buffer alive. A program that changes it meanwhile gets other indices.
        let bytes = unsafe { std::slice::from_raw_parts(buffer.as_ptr(), buffer.size()) };
        Some(match format {
            IndexFormat::U8 => Self::U8(bytes.get(first..).unwrap_or_default()),
            IndexFormat::U16 => Self::U16(bytes.as_chunks().0.get(first..).unwrap_or_default()),
            IndexFormat::U32 => Self::U32(bytes.as_chunks().0.get(first..).unwrap_or_default()),
        })
    }

    fn len(self) -> usize {
        match self {
            Self::U8(all) => all.len(),
            Self::U16(all) => all.len(),
            Self::U32(all) => all.len(),
        }
    }

    pub fn append_to(self, list: &mut Vec<u32>, range: Range<u32>) {
        let end = list.len() + range.len();
        with_indices!(self, range, |indices| list.extend(indices));
        list.resize(end, 0);
    }
}

/// How far a draw's instance has got.
#[derive(Clone, Copy, Default)]
pub struct StripCursor {
    /// The index that begins the current strip, fan or list: the one after the last restart.
    pub start: u32,
    /// The number of the next primitive. It may be wrong if no shader can tell.
    pub primitive_id: u32,
}

/// How a draw's indices make primitives. Work is counted in *places*, at each of which a primitive may start.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The indices that a primitive spans.
    pub span: u32,
    /// From the start of one primitive to that of the next, in indices.
    pub period: u32,
    /// From one place to the next. Where a restart can shift the primitives, every index is a place.
    pub step: u32,
    /// The index that restarts.
    pub restart: Option<u32>,
}

impl Shape {
    pub fn of(draw: &PreparedDraw) -> Self {
        let state = &draw.pipeline.state.primitive;
        let each = if state.adjacency { 2 } else { 1 };
        let (span, period) = match state.topology {
            Topology::Points => (1, 1),
            Topology::Lines => (2 * each, 2 * each),
            Topology::LineStrip => (2 * each, 1),
            Topology::Triangles => (3 * each, 3 * each),
            Topology::TriangleStrip => (3 * each, each),
            Topology::TriangleFan => (3, 1),
            Topology::Patches(vertices) => (vertices, vertices),
        };
        let restart = draw.indices.filter(|_| state.restart).map(|(_, format)| u32::MAX >> (32 - 8 * format.bytes()));
        Self { span, period, step: if restart.is_some() { 1 } else { period }, restart }
    }

    pub fn places(self, indices: u32) -> u32 {
        indices.checked_sub(self.span).map_or(0, |rest| rest / self.step + 1)
    }

    /// The indices that primitives at these places span.
    pub fn indices(self, places: &Range<u32>) -> Range<u32> {
        places.start * self.step..(places.end - 1) * self.step + self.span
    }

    /// Moves a cursor from the first of some places to after the last.
    pub fn advance(self, draw: &PreparedDraw, cursor: StripCursor, places: Range<u32>) -> StripCursor {
        let Some((indices, restart)) = Indices::of(draw).zip(self.restart) else {
            return StripCursor { primitive_id: places.end, ..cursor };
        };
        let last_restart = with_indices!(indices, places, |indices| { indices }.rposition(|index| index == restart));
        let mut primitive_id = cursor.primitive_id;
        if draw.pipeline.plan.numbers_primitives {
            let mut start = cursor.start;
            let spanned = self.indices(&places);
            let visit = |(at, index): (u32, u32)| {
                start = if index == restart { at + 1 } else { start };
                let ends_one = (at + 1 - start).checked_sub(self.span).is_some_and(|rest| rest % self.period == 0);
                primitive_id += u32::from(ends_one && at + 1 >= places.start + self.span);
            };
            with_indices!(indices, spanned, |indices| spanned.zip(indices.chain(repeat(0))).for_each(visit));
        }
        StripCursor { start: last_restart.map_or(cursor.start, |at| places.start + at as u32 + 1), primitive_id }
    }

    /// The vertices of one instance, which restarts are not.
    pub fn vertices(self, draw: &PreparedDraw) -> u32 {
        let all = 0..draw.arguments.count;
        match Indices::of(draw).zip(self.restart) {
            Some((indices, restart)) => {
                all.end - with_indices!(indices, all, |it| it.filter(|&it| it == restart).count() as u32)
            }
            None => all.end,
        }
    }
}
