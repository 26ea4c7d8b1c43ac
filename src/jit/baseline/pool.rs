//! The constants that lie before the code.

use rustc_hash::FxHashMap;

/// What one register holds.
pub type Words = [u32; super::WIDTH as usize];

#[derive(Default)]
pub struct Pool {
    entries: Vec<Words>,
    offsets: FxHashMap<Words, u32>,
    /// By the address of their words, which a routine's functions share.
    tables: FxHashMap<*const u32, u32>,
}

impl Pool {
    /// Gives the offset in bytes, as the next does.
    pub fn add(&mut self, words: Words) -> u32 {
        let end = self.bytes().len() as u32;
        *self.offsets.entry(words).or_insert_with(|| {
            self.entries.push(words);
            end
        })
    }

    pub fn add_table(&mut self, words: &[u32]) -> u32 {
        let end = self.bytes().len() as u32;
        let padded = |some: &[u32]| std::array::from_fn(|at| some.get(at).copied().unwrap_or(0));
        *self.tables.entry(words.as_ptr()).or_insert_with(|| {
            self.entries.extend(words.chunks(super::WIDTH as usize).map(padded));
            end
        })
    }

    pub fn word_at(&self, offset: u32) -> u32 {
        self.entries.as_flattened()[offset as usize / 4]
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.entries)
    }
}
