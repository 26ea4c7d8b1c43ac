//! The memory that buffers and textures live in, and ranges of it.
//!
//! Memory is shared, with no lock, by the workers and by a program that maps it: as on any GPU, whoever submits work
//! orders the accesses. So it is reached through raw pointers, and a range always lies inside its memory.

use std::{alloc, fmt, fs::File, ops::Range, ptr::NonNull, sync::Arc};

use memmap2::{MmapOptions, MmapRaw};

use crate::Error;

/// One zeroed allocation, aligned to [`Memory::ALIGNMENT`] and followed by [`Memory::PADDING`] more bytes.
pub struct Memory {
    start: NonNull<u8>,
    len: usize,
    backing: Backing,
}

enum Backing {
    Heap(NonNull<u8>, alloc::Layout),
    /// Pages that cost nothing until they are touched, and go back to the system when they are freed.
    Pages(MmapRaw),
}

// SAFETY: the allocation belongs to no thread, and is only handed out as raw pointers.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub const ALIGNMENT: usize = 64;
    /// Generated code loads whole vectors, so it may read this far past the end of any range.
    pub const PADDING: usize = 64;
    /// Below this size, system calls and page faults cost more than zeroing memory that the heap has used before.
    const LARGE: usize = 512 << 10;
    /// Below this size, memory is often a program's pool, of which a huge page would make the unused part resident.
    const HUGE: usize = 3 << 20;

    pub fn new(len: usize) -> Result<Arc<Self>, Error> {
        match len {
            ..Self::LARGE => Self::allocate(len, Self::from_heap),
            Self::LARGE..Self::HUGE => Self::sparse(len),
            _ => Self::allocate(len, Self::from_huge_pages),
        }
    }

    /// Memory of which only scattered parts will be touched.
    pub fn sparse(len: usize) -> Result<Arc<Self>, Error> {
        Self::allocate(len, Self::from_pages)
    }

    /// Memory that other processes can map too. It sizes the file, which must be empty.
    pub fn in_file(file: &File, len: usize) -> Result<Arc<Self>, Error> {
        Self::allocate(len, |size| {
            let pages = file.set_len(size as u64).and_then(|()| MmapRaw::map_raw(file)).ok()?;
            Some((NonNull::new(pages.as_mut_ptr())?, Backing::Pages(pages)))
        })
    }

    /// Memory of which any share may be touched.
    pub fn scattered(len: usize) -> Result<Arc<Self>, Error> {
        if len < 16 << 10 { Self::new(len) } else { Self::sparse(len) }
    }

    fn allocate(len: usize, from: impl FnOnce(usize) -> Option<(NonNull<u8>, Backing)>) -> Result<Arc<Self>, Error> {
        let allocation = from(len.saturating_add(Self::PADDING));
        let (start, backing) = allocation.ok_or(Error::OutOfMemory { bytes: len })?;
        Ok(Arc::new(Self { start, len, backing }))
    }

    fn from_heap(size: usize) -> Option<(NonNull<u8>, Backing)> {
        // Aligning by hand keeps the allocator on `calloc`, which need not touch fresh pages.
        let layout = alloc::Layout::array::<u8>(size + Self::ALIGNMENT).ok()?;
        // SAFETY: the layout is not empty.
        let block = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: the block has `ALIGNMENT` bytes to spare.
        let start = unsafe { block.add(block.align_offset(Self::ALIGNMENT)) };
        Some((start, Backing::Heap(block, layout)))
    }

    fn from_pages(size: usize) -> Option<(NonNull<u8>, Backing)> {
        let pages = MmapRaw::from(MmapOptions::new().len(size).map_anon().ok()?);
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::NoHugePage);
        Some((NonNull::new(pages.as_mut_ptr())?, Backing::Pages(pages)))
    }

    /// One fault for 2 MiB instead of 512, and fewer TLB misses down a column of texels. It is only a hint.
    fn from_huge_pages(size: usize) -> Option<(NonNull<u8>, Backing)> {
        const PAGE: usize = 2 << 20;
        let pages = MmapRaw::from(MmapOptions::new().len(size.checked_add(2 * PAGE)?).map_anon().ok()?);
        let skipped = pages.as_ptr().align_offset(PAGE);
        // A last page that would be mostly empty is left to small ones.
        #[cfg(target_os = "linux")]
        let _ = pages.advise_range(memmap2::Advice::HugePage, skipped, (size + PAGE / 3) / PAGE * PAGE);
        Some((NonNull::new(pages.as_mut_ptr().wrapping_add(skipped))?, Backing::Pages(pages)))
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// Gives the pages of a large allocation back to the system. They stay mapped, and their contents are lost.
    pub fn discard(&self) {
        match &self.backing {
            // SAFETY: no reference points into the pages, which read as zeroes from now on.
            #[cfg(unix)]
            Backing::Pages(pages) => _ = unsafe { pages.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) },
            _ => {}
        }
    }

    /// The size in bytes, without the padding.
    pub fn size(&self) -> usize {
        self.len
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Backing::Heap(block, layout) = self.backing {
            // SAFETY: `from_heap` allocated this block with this layout.
            unsafe { alloc::dealloc(block.as_ptr(), layout) }
        }
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Memory({} bytes at {:p})", self.len, self.start)
    }
}

/// A range of a [`Memory`], which it keeps alive. A buffer is no more than this.
#[derive(Clone, Debug)]
pub struct BufferSlice {
    memory: Arc<Memory>,
    /// Not an offset, so that binding the range reads nothing more.
    start: *mut u8,
    size: usize,
}

// SAFETY: `start` points into `memory`, which threads may share.
unsafe impl Send for BufferSlice {}
// SAFETY: as above.
unsafe impl Sync for BufferSlice {}

impl BufferSlice {
    /// A buffer with memory of its own.
    pub fn allocate(size: usize) -> Result<Self, Error> {
        Memory::new(size).map(Self::from)
    }

    /// As much of `size` bytes from `offset` as lies inside this range.
    pub fn slice(&self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size as u64) as usize;
        let size = size.min((self.size - offset) as u64) as usize;
        Self { memory: self.memory.clone(), start: self.start.wrapping_add(offset), size }
    }

    /// Everything from `offset` on.
    pub fn tail(&self, offset: u64) -> Self {
        self.slice(offset, u64::MAX)
    }

    pub fn memory(&self) -> &Arc<Memory> {
        &self.memory
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    /// The addresses of its bytes.
    pub fn span(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.size
    }

    /// The range moved on by a dynamic offset, and cut at the end of its memory.
    pub fn shifted(&self, by: u32) -> *mut [u8] {
        let room = if by == 0 { self.size } else { self.memory.as_ptr().addr() + self.memory.len - self.start.addr() };
        let by = room.min(by as usize);
        std::ptr::slice_from_raw_parts_mut(self.start.wrapping_add(by), self.size.min(room - by))
    }

    /// [`Self::shifted`], as a range that keeps its memory alive.
    pub fn moved(&self, by: u32) -> Self {
        let bytes = self.shifted(by);
        Self { memory: self.memory.clone(), start: bytes.cast(), size: bytes.len() }
    }

    /// The value at `offset`, if all of it is inside the range.
    pub fn read<T: bytemuck::Pod>(&self, offset: usize) -> Option<T> {
        let inside = offset.checked_add(size_of::<T>())? <= self.size;
        // SAFETY: the bytes are inside live memory, and any bytes make a `T`.
        inside.then(|| unsafe { self.as_ptr().add(offset).cast::<T>().read_unaligned() })
    }

    /// Stores `value` at `offset`, if all of it is inside the range.
    pub fn write<T: bytemuck::Pod>(&self, offset: usize, value: T) {
        if offset.checked_add(size_of::<T>()).is_some_and(|end| end <= self.size) {
            // SAFETY: the bytes are inside live memory.
            unsafe { self.as_ptr().add(offset).cast::<T>().write_unaligned(value) }
        }
    }
}

impl From<Arc<Memory>> for BufferSlice {
    fn from(memory: Arc<Memory>) -> Self {
        Self { start: memory.as_ptr(), size: memory.len, memory }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_of_any_size_is_aligned_zeroed_and_padded() {
        for size in [0, 1, 1000, Memory::LARGE - 1, Memory::LARGE, Memory::HUGE, 4 << 20] {
            let memory = Memory::new(size).unwrap();
            assert_eq!(memory.as_ptr().addr() % Memory::ALIGNMENT, 0);
            // SAFETY: this is the promise under test.
            let bytes = unsafe { std::slice::from_raw_parts(memory.as_ptr(), size + Memory::PADDING) };
            assert!(bytes == vec![0; bytes.len()]);
        }
    }

    #[test]
    fn an_impossible_allocation_is_an_error() {
        for bytes in [1 << 60, usize::MAX] {
            assert_eq!(Memory::new(bytes).unwrap_err(), Error::OutOfMemory { bytes });
        }
    }

    #[test]
    fn no_range_leaves_its_memory() {
        let buffer = BufferSlice::allocate(16).unwrap().slice(4, 8);
        assert_eq!(buffer.slice(6, u64::MAX).size(), 2);
        assert_eq!(buffer.tail(u64::MAX).size(), 0);
        assert_eq!(buffer.shifted(8).len(), 4);
        assert_eq!(buffer.shifted(u32::MAX).len(), 0);
        buffer.write(5, u32::MAX);
        assert_eq!((buffer.read::<u32>(4), buffer.read::<u32>(5)), (Some(0), None));
    }
}
