//! The bytes of an acceleration structure: a tree of boxes with eight children a node. All offsets are from its start.
//!
//! ```text
//! │ header │ nodes, level by level │ leaves │ slack │
//! ```

use bytemuck::{Pod, Zeroable};

/// The children of a node, and the most triangles in a leaf. One vector tests them all.
pub const WIDTH: usize = 8;
/// The most levels of nodes. It bounds a ray's stack.
pub const LEVELS: usize = 16;
/// No step reads more than this from an item's offset, so a structure ends with as much to spare.
pub const SLACK_BYTES: u32 = 384;
/// Of every item's offset.
pub const ITEM_ALIGNMENT: u32 = 16;

/// Something that a ray visits: an offset, with a [`Tag`] in its low bits.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(transparent)]
pub struct Item(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Nothing = 0,
    Instance = 1,
    Box = 2,
    /// Of triangles or boxes.
    BottomNode = 4,
    /// Of instances.
    TopNode = 5,
    /// In no structure: the ray has yet to enter one.
    Start = 6,
    /// In no structure: the ray has stopped at a candidate.
    Paused = 7,
    /// The three bits below this one are the count, less one.
    Triangles = 8,
}

impl Item {
    pub fn new(tag: Tag, offset: u32) -> Self {
        Self(offset | tag as u32)
    }

    /// Only triangles come more than one to a leaf.
    pub fn leaf(tag: Tag, offset: u32, count: usize) -> Self {
        Self(offset | tag as u32 | (count as u32 - 1))
    }

    pub fn offset(self) -> usize {
        (self.0 & !(ITEM_ALIGNMENT - 1)) as usize
    }

    pub fn is_node(self) -> bool {
        [Tag::BottomNode, Tag::TopNode].map(|tag| tag as u32).contains(&(self.0 % ITEM_ALIGNMENT))
    }

    /// How many primitives it has, if it is a leaf with this tag.
    pub fn count_of(self, tag: Tag) -> usize {
        match (self.0 % ITEM_ALIGNMENT).checked_sub(tag as u32) {
            Some(more) if more == 0 || tag == Tag::Triangles => more as usize + 1,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub root: Item,
    /// The [`Tag`] of its leaves.
    pub leaves: u32,
    /// With the slack.
    pub bytes: u32,
    pub primitives: u32,
    /// The lower corner and the upper.
    pub bounds: [[f32; 3]; 2],
    /// The offset at which each level of nodes ends. The leaves start at the last.
    pub level_ends: [u32; LEVELS],
    pub padding: [u32; 6],
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Node {
    /// For each axis, the children's lower bounds and their upper ones. An empty child's are infinite and crossed.
    pub bounds: [[[f32; WIDTH]; 2]; 3],
    pub children: [Item; WIDTH],
    /// For each octant of directions, the children from far to near, four bits each.
    pub orders: [u32; 8],
}

/// Which primitive of which geometry. A box's leaf is just this.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Name {
    /// Twice its index, and one more if it is opaque.
    pub geometry: u32,
    pub primitive: u32,
}

impl Name {
    pub fn new(geometry_index: u32, is_opaque: bool, primitive: u32) -> Self {
        Self { geometry: 2 * geometry_index + u32::from(is_opaque), primitive }
    }

    pub fn geometry_index(self) -> usize {
        self.geometry as usize / 2
    }
}

/// A leaf of triangles is rows of a word for each: the three vertices' x, then their y and z, then their [`Name`]s.
pub mod triangle_row {
    pub const PER_AXIS: u32 = 3;
    pub const GEOMETRY: u32 = 9;
    pub const PRIMITIVE: u32 = 10;
    pub const COUNT: u32 = 11;
}

/// Three rows, each with its translation last.
pub type Transform = [[f32; 4]; 3];

/// An instance as programs give it, in Vulkan's layout.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    pub to_world: Transform,
    /// The custom index, and the mask in the high byte.
    pub index_and_mask: u32,
    /// The offset in a shader binding table, and the [`instance_flag`]s in the high byte.
    pub offset_and_flags: u32,
    /// The device address of its structure.
    pub address: u64,
}

impl Instance {
    /// With a mask that no ray has.
    pub fn masked_out(self) -> Self {
        Self { index_and_mask: self.index_and_mask & 0xFF_FFFF, ..self }
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceLeaf {
    /// The instance's number is the primitive.
    pub name: Name,
    pub padding: [u32; 2],
    pub to_object: Transform,
    pub given: Instance,
}

pub mod instance_flag {
    pub const CULL_DISABLE: u32 = 1;
    pub const FLIP_FACING: u32 = 2;
    pub const OPAQUE: u32 = 4;
    pub const NOT_OPAQUE: u32 = 8;
}
