//! Reads acceleration structures. A program can overwrite one, so no offset in it is trusted.

use std::array::from_fn;
use std::mem::offset_of;

use super::layout::{self, Header, ITEM_ALIGNMENT, InstanceLeaf, SLACK_BYTES, Tag, WIDTH, triangle_row};
use crate::address::AddressTable;
use crate::ir::{Bool, Builder, F32, Memory, Sharing, U32};

pub type Vector<'f> = [F32<'f>; 3];
/// An offset, and the number of a buffer.
pub type Address<'f> = [U32<'f>; 2];

/// A [`layout::Item`].
#[derive(Clone, Copy)]
pub struct Item<'f>(pub U32<'f>);

impl<'f> Item<'f> {
    pub fn bare(f: &'f Builder, tag: Tag) -> Self {
        Self(f.constant(tag as u32))
    }

    pub fn offset(self) -> U32<'f> {
        self.0 & !(ITEM_ALIGNMENT - 1)
    }

    pub fn is(self, tag: Tag) -> Bool<'f> {
        let mask = if tag == Tag::Triangles { tag as u32 } else { ITEM_ALIGNMENT - 1 };
        (self.0 & mask).eq(tag as u32)
    }

    pub fn is_node(self) -> Bool<'f> {
        (self.0 & (ITEM_ALIGNMENT - 2)).eq(Tag::BottomNode as u32)
    }

    pub fn triangle_count(self) -> U32<'f> {
        (self.0 & (WIDTH as u32 - 1)) + 1
    }
}

#[derive(Clone, Copy)]
pub struct Structure<'f> {
    pub start: Memory<'f>,
    /// The last offset that has the slack after it.
    pub last: U32<'f>,
}

impl<'f> Structure<'f> {
    /// An address that leads nowhere gives an empty structure.
    pub fn at(table: AddressTable<'f>, [offset, number]: Address<'f>) -> Self {
        let f = offset.builder();
        let (buffer, size) = table.buffer(number, Sharing::Constant);
        let bytes = size - offset.min(size);
        let exists = bytes.ge(SLACK_BYTES);
        let empty = f.table(vec![0; SLACK_BYTES as usize / 4]);
        Self {
            start: exists.select(buffer.at(offset).address(), empty.address()).memory(Sharing::Constant),
            last: exists.select(bytes - SLACK_BYTES, 0),
        }
    }

    /// The root, and whether the leaves are boxes.
    pub fn root(self) -> (Item<'f>, Bool<'f>) {
        let words = self.start.load_words(offset_of!(Header, root) as u32, 2);
        (Item(words[0]), words[1].eq(Tag::Box as u32))
    }

    pub fn place_of(self, item: Item<'f>) -> Memory<'f> {
        self.start.at(item.offset().min(self.last))
    }
}

#[derive(Clone, Copy)]
pub struct Transform<'f>(pub [[F32<'f>; 4]; 3]);

impl<'f> Transform<'f> {
    pub fn point(self, [x, y, z]: Vector<'f>) -> Vector<'f> {
        self.0.map(|row| x.mul_add(row[0], y.mul_add(row[1], z.mul_add(row[2], row[3]))))
    }

    pub fn direction(self, [x, y, z]: Vector<'f>) -> Vector<'f> {
        self.0.map(|row| x.mul_add(row[0], y.mul_add(row[1], z * row[2])))
    }
}

/// The place of an [`InstanceLeaf`].
#[derive(Clone, Copy)]
pub struct Instance<'f>(pub Memory<'f>);

impl<'f> Instance<'f> {
    pub fn number(self) -> U32<'f> {
        self.0.field(offset_of!(InstanceLeaf, name.primitive))
    }

    pub fn to_object(self) -> Transform<'f> {
        self.transform(offset_of!(InstanceLeaf, to_object))
    }

    pub fn to_world(self) -> Transform<'f> {
        self.transform(offset_of!(InstanceLeaf, given.to_world))
    }

    pub fn custom_index(self) -> U32<'f> {
        self.tail()[0].field(0, 24)
    }

    pub fn mask(self) -> U32<'f> {
        self.tail()[0] >> 24
    }

    pub fn table_offset(self) -> U32<'f> {
        self.tail()[1].field(0, 24)
    }

    pub fn has(self, flag: u32) -> Bool<'f> {
        (self.tail()[1] & (flag << 24)).ne(0)
    }

    pub fn address(self) -> Address<'f> {
        let tail = self.tail();
        [tail[2], tail[3]]
    }

    /// The four words after the transform, which are loaded together.
    fn tail(self) -> Vec<U32<'f>> {
        self.0.load_words((offset_of!(InstanceLeaf, given) + size_of::<layout::Transform>()) as u32, 4)
    }

    fn transform(self, offset: usize) -> Transform<'f> {
        let words = self.0.load_words(offset as u32, 12);
        Transform(from_fn(|row| from_fn(|column| words[4 * row + column].cast())))
    }
}

/// A leaf of triangles. Each lane reads the one in its `slot`.
#[derive(Clone, Copy)]
pub struct Triangle<'f> {
    pub place: Memory<'f>,
    pub leaf: Item<'f>,
    pub slot: U32<'f>,
}

impl<'f> Triangle<'f> {
    /// The three vertices' coordinates along one axis.
    pub fn coordinates(self, axis: U32<'f>) -> Vector<'f> {
        let first = self.place.at(axis * triangle_row::PER_AXIS * self.row_bytes());
        from_fn(|vertex| first.at(self.row_bytes() * vertex as u32).load(self.slot * 4))
    }

    /// The words of its [`layout::Name`].
    pub fn name(self) -> [U32<'f>; 2] {
        [triangle_row::GEOMETRY, triangle_row::PRIMITIVE]
            .map(|row| self.place.at(self.row_bytes() * row).load(self.slot * 4))
    }

    fn row_bytes(self) -> U32<'f> {
        self.leaf.triangle_count() * 4
    }
}
