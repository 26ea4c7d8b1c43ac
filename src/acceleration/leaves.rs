//! The three kinds of leaf, and the room that they take.

use std::mem::offset_of;

use crate::ray::layout::{Header, ITEM_ALIGNMENT, InstanceLeaf, Name, Node, SLACK_BYTES, Tag, WIDTH, triangle_row};

/// What a structure holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaves {
    Triangles,
    Boxes,
    Instances,
}

impl Leaves {
    /// The most that a structure of this many primitives takes.
    pub fn most_bytes(self, primitives: u64) -> u64 {
        // A full node adds seven children. One that is not full has only leaves, and more primitives than one holds.
        // So there is at most a seventh of a node for each triangle, and four sevenths for each box or instance.
        let sevenths = if self == Self::Triangles { primitives } else { 4 * primitives };
        let nodes = 1 + sevenths / (WIDTH as u64 - 1);
        let fixed = size_of::<Header>() as u64 + u64::from(SLACK_BYTES);
        fixed + nodes * size_of::<Node>() as u64 + primitives * u64::from(self.bytes(1))
    }

    pub(super) fn tag(self) -> Tag {
        match self {
            Self::Triangles => Tag::Triangles,
            Self::Boxes => Tag::Box,
            Self::Instances => Tag::Instance,
        }
    }

    /// The most primitives in one.
    pub(super) fn size(self) -> usize {
        if self == Self::Triangles { WIDTH } else { 1 }
    }

    pub(super) fn bytes(self, count: usize) -> u32 {
        let bytes = match self {
            Self::Triangles => 4 * triangle_row::COUNT as usize * count,
            Self::Boxes => size_of::<Name>(),
            Self::Instances => size_of::<InstanceLeaf>(),
        };
        (bytes as u32).next_multiple_of(ITEM_ALIGNMENT)
    }

    /// Where a leaf has the two words of a primitive's [`Name`].
    pub(super) fn name_offsets(self, count: usize, slot: usize) -> [usize; 2] {
        match self {
            Self::Triangles => {
                [triangle_row::GEOMETRY, triangle_row::PRIMITIVE].map(|row| 4 * (row as usize * count + slot))
            }
            _ => [offset_of!(Name, geometry), offset_of!(Name, primitive)],
        }
    }
}
