//! What a profiled shader does besides its work: it charges each invocation's cost to its pixel.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::Lowering;
use crate::ir::{Atomic, Debts, Sharing, UNCOUNTED};
use crate::shader::{BuiltIn, Stage};

/// Atomics add whole numbers, and one of 64 lanes owes a small part of an instruction.
const PARTS_OF_AN_INSTRUCTION: f32 = 64.0;

/// The cost of one shader at each pixel. A compute shader's pixel is the x and y of its invocation.
#[derive(Debug)]
pub struct HeatMap {
    size: [u32; 2],
    debts: Arc<Debts>,
    /// Generated code adds to them.
    pixels: Box<[AtomicU32]>,
}

impl HeatMap {
    pub fn new(size @ [width, height]: [u32; 2], debts: Arc<Debts>) -> Self {
        let pixels = std::iter::repeat_with(AtomicU32::default).take(width as usize * height as usize).collect();
        Self { size, debts, pixels }
    }

    /// The cost since the last call, row by row.
    pub fn take(&self) -> Vec<f32> {
        self.pixels.iter().map(|pixel| pixel.swap(0, Relaxed) as f32 / PARTS_OF_AN_INSTRUCTION).collect()
    }
}

impl Lowering<'_, '_> {
    /// Due wherever the lanes are about to go to other invocations.
    pub fn pay_debts(&mut self) {
        let (f, Some(map)) = (self.f, &self.program.heat_map) else { return };
        let line = f.line();
        f.set_line(UNCOUNTED);
        let [x, y] = [0, 1].map(|axis| match self.program.stage {
            Stage::Fragment => self.environment.built_in(BuiltIn::FragCoord, axis).typed::<f32>().to_u32(),
            _ => self.environment.built_in(BuiltIn::GlobalInvocationId, axis).typed(),
        });
        let debts = f.constant(map.debts.0.as_ptr() as i64).memory(Sharing::Owned);
        let owed = debts.load::<f32>(f.lane() * 4).mul_add(PARTS_OF_AN_INSTRUCTION, 0.5).to_u32();
        debts.store(f.lane() * 4, f.constant(0.0));

        let [width, height] = map.size;
        let bytes = size_of_val(&*map.pixels) as u32;
        let is_pixel = x.lt(width) & y.lt(height) & !self.environment.helpers();
        let pixels = f.constant(map.pixels.as_ptr() as i64).memory(Sharing::Shared).limited(bytes);
        pixels.atomic(Atomic::Add, is_pixel.select((y * width + x) * 4, bytes), owed, f.constant(0));
        f.set_line(line);
    }
}
