//! Holds what the shaders of a profiled device count.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::ir::{Cost, Counters, Debts, Routine, SourceLine};
use crate::shader::HeatMap;

/// A part of what the shaders of one name have cost: by line, or by pixel.
#[derive(Debug)]
pub struct ShaderProfile {
    pub name: String,
    /// A line may come more than once.
    pub costs: Vec<(Option<SourceLine>, Cost)>,
    /// Row by row.
    pub heat: Vec<f32>,
}

/// The device must have one thread.
#[derive(Debug, Default)]
pub(super) struct Profiler {
    debts: Arc<Debts>,
    /// These two have the names of their shaders.
    counters: Mutex<Vec<(String, Counters)>>,
    heat_maps: Mutex<Vec<(String, Arc<HeatMap>)>>,
}

impl Profiler {
    pub fn heat_map(&self, shader: &str, size: [u32; 2]) -> Arc<HeatMap> {
        let map = Arc::new(HeatMap::new(size, self.debts.clone()));
        self.heat_maps.lock().push((shader.into(), map.clone()));
        map
    }

    pub fn instrument(&self, shader: &str, routine: &mut Routine, register_lanes: u32) {
        let has_pixels = matches!(routine.name, "fragment" | "compute");
        let counters = routine.count_cost(register_lanes, has_pixels.then_some(&self.debts));
        self.counters.lock().push((shader.into(), counters));
    }

    /// What has been counted since the last call.
    pub fn take(&self) -> Vec<ShaderProfile> {
        let of_lines = |(name, counters): &(String, Counters)| {
            let costs = counters.take().map(|(line, cost)| (line.cloned(), cost)).collect();
            ShaderProfile { name: name.clone(), costs, heat: Vec::new() }
        };
        let of_pixels = |(name, map): &(String, Arc<HeatMap>)| ShaderProfile {
            name: name.clone(),
            costs: Vec::new(),
            heat: map.take(),
        };
        self.counters.lock().iter().map(of_lines).chain(self.heat_maps.lock().iter().map(of_pixels)).collect()
    }
}
