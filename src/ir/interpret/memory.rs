//! The memory of an interpreted routine.

use super::Fault;
use crate::ir::{Atomic, Binary, Type, Unit, evaluate};

pub trait Memory {
    fn load(&self, address: u64, unit: Unit) -> Result<u64, Fault>;

    fn store(&mut self, address: u64, unit: Unit, bits: u64) -> Result<(), Fault>;
}

/// Slices at their real addresses, outside which every access is a fault.
pub struct Checked<'m> {
    pub constant: Vec<&'m [u8]>,
    pub mutable: Vec<&'m mut [u8]>,
}

/// Where a unit at `address` is in a slice, if all of it is.
fn find(slice: &[u8], address: u64, unit: Unit) -> Option<std::ops::Range<usize>> {
    let start = usize::try_from(address.checked_sub(slice.as_ptr() as u64)?).ok()?;
    Some(start..start.checked_add(unit as usize).filter(|&end| end <= slice.len())?)
}

impl Memory for Checked<'_> {
    fn load(&self, address: u64, unit: Unit) -> Result<u64, Fault> {
        let mut slices = self.constant.iter().copied().chain(self.mutable.iter().map(|slice| &**slice));
        let bytes = slices.find_map(|slice| slice.get(find(slice, address, unit)?)).ok_or(Fault::Load(address))?;
        Ok(bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)))
    }

    fn store(&mut self, address: u64, unit: Unit, bits: u64) -> Result<(), Fault> {
        let found = self.mutable.iter_mut().find_map(|slice| {
            let range = find(slice, address, unit)?;
            slice.get_mut(range)
        });
        found.ok_or(Fault::Store(address))?.copy_from_slice(&bits.to_le_bytes()[..unit as usize]);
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
