//! The memory of an interpreted routine: slices at their real addresses, outside which every access is a fault.

use super::Fault;
use crate::ir::{Access, Atomic, Binary, Type, evaluate};

pub struct Memory<'m> {
    pub constant: Vec<&'m [u8]>,
    pub mutable: Vec<&'m mut [u8]>,
}

/// Where `bytes` at `address` are in a slice, if all are.
fn find(slice: &[u8], address: u64, bytes: usize) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(address.checked_sub(slice.as_ptr() as u64)?).ok()?;
    Some(start..start.checked_add(bytes).filter(|&end| end <= slice.len())?)
}

impl Memory<'_> {
    /// The unit at `address`, and so on for each of the access's words.
    pub fn load(&self, access: &Access, address: u64) -> Result<[u64; 4], Fault> {
        let mut slices = self.constant.iter().copied().chain(self.mutable.iter().map(|slice| &**slice));
        let bytes = slices.find_map(|slice| slice.get(find(slice, address, access.bytes() as usize)?));
        let mut units = bytes.ok_or(Fault::Load(address))?.chunks(access.unit as usize);
        let number = |unit: &[u8]| unit.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        Ok(std::array::from_fn(|_| units.next().map_or(0, number)))
    }

    pub fn store(&mut self, access: &Access, address: u64, units: impl Iterator<Item = u64>) -> Result<(), Fault> {
        let found = self.mutable.iter_mut().find_map(|slice| {
            let range = find(slice, address, access.bytes() as usize)?;
            slice.get_mut(range)
        });
        for (bytes, unit) in found.ok_or(Fault::Store(address))?.chunks_mut(access.unit as usize).zip(units) {
            bytes.copy_from_slice(&unit.to_le_bytes()[..access.unit as usize]);
        }
        Ok(())
    }
}

/// What an atomic leaves in memory.
pub fn updated(op: Atomic, ty: Type, [old, operand, comparand]: [u64; 3]) -> u64 {
    let apply = |op, ty| evaluate::binary(op, ty, old, operand).expect("it is not a division");
    let [x, y] = [old, operand].map(|bits| evaluate::number(ty.float(), bits));
    match op {
        Atomic::Add => apply(Binary::Add, ty),
        Atomic::Sub => apply(Binary::Sub, ty),
        Atomic::And => old & operand,
        Atomic::Or => old | operand,
        Atomic::Xor => old ^ operand,
        Atomic::SMin => apply(Binary::SMin, ty),
        Atomic::SMax => apply(Binary::SMax, ty),
        Atomic::UMin => old.min(operand),
        Atomic::UMax => old.max(operand),
        Atomic::Exchange => operand,
        Atomic::CompareExchange if old == comparand => operand,
        Atomic::FAdd => apply(Binary::FAdd, ty.float()),
        Atomic::FMin if x == y => old | operand,
        Atomic::FMax if x == y => old & operand,
        Atomic::FMin if y < x || x.is_nan() => operand,
        Atomic::FMax if y > x || x.is_nan() => operand,
        Atomic::CompareExchange | Atomic::FMin | Atomic::FMax => old,
    }
}
