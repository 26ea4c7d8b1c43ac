//! Runs task shaders, ahead of the rest of their draws.
//!
//! Only then is it known how many mesh workgroups a draw has. They are numbered in order, so that jobs can share them out
//! as they do a vertex shader's primitives, though one task may have launched them all.

use std::sync::OnceLock;

use super::draws::{BoundShader, DrawItem, DrawList, PreparedDraw};
use super::memory::lengthen;
use super::{Draw, count_workgroups};
use crate::jit::Scratch;
use crate::pipeline::mesh::{MeshArgs, TaskArgs};
use crate::pipeline::workgroup::invocations;
use crate::resource::Statistic;
use crate::runtime::Runtime;
use crate::{Error, limits};

/// A draw with more is cut into draws of this many, each of which one thread takes.
pub const TASKS_AT_ONCE: u32 = 64;
const _: () = assert!(TASKS_AT_ONCE.checked_mul(limits::MESH_WORKGROUPS).is_some());

/// A draw's task and mesh shaders.
pub struct Meshes<'a> {
    task: Option<BoundShader<'a, TaskArgs>>,
    pub shader: BoundShader<'a, MeshArgs>,
    launched: OnceLock<Launched>,
}

#[derive(Default)]
struct Launched {
    /// One for each task, or one for a draw without any.
    launches: Vec<Launch>,
    /// One for each launch.
    payloads: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Launch {
    workgroups: [u32; 3],
    /// The numbers of its first mesh workgroup, and of the one after its last.
    first: u32,
    end: u32,
}

impl Launched {
    fn count(&self) -> u32 {
        self.launches.last().map_or(0, |launch| launch.end)
    }

    fn push(&mut self, workgroups: [u32; 3]) {
        let first = self.count();
        self.launches.push(Launch { workgroups, first, end: first + count_workgroups(workgroups) });
    }
}

/// One workgroup of either shader.
pub struct Workgroup {
    /// In the order of x, y and z.
    number: u32,
    among: [u32; 3],
    payload: *mut u32,
}

impl Workgroup {
    pub fn args<Args>(
        &self,
        draws: &DrawList,
        draw: &PreparedDraw,
        shader: &BoundShader<Args>,
        counts: &mut [u32; 3],
    ) -> TaskArgs {
        let Self { number, among: workgroups @ [width, height, _], payload } = *self;
        TaskArgs {
            table: draws.table(shader),
            draw: draw.constants.as_ptr(),
            draw_index: draw.arguments.index,
            workgroup: [number % width, number / width % height, number / (width * height)],
            workgroups,
            payload,
            counts,
        }
    }
}

impl<'a> Meshes<'a> {
    pub fn new(task: Option<BoundShader<'a, TaskArgs>>, shader: BoundShader<'a, MeshArgs>) -> Self {
        Self { task, shader, launched: OnceLock::new() }
    }

    /// Each shader keeps within what it declares itself, and may read four words more.
    fn payload_words(&self) -> usize {
        let written = self.task.as_ref().map_or(0, |task| task.interface().payload_bytes);
        written.max(self.shader.interface().payload_bytes).div_ceil(4) as usize + 4
    }

    /// Of all launches.
    pub fn payload_bytes(&self, draw: &Draw) -> usize {
        4 * self.payload_words() * if self.task.is_some() { draw.count as usize } else { 1 }
    }

    fn launched(&self) -> &Launched {
        self.launched.get().expect("tasks run before the rest of their draws")
    }

    /// Of mesh workgroups.
    pub fn count(&self) -> u32 {
        self.launched().count()
    }

    /// A mesh workgroup, by its number within the draw.
    pub fn workgroup(&self, number: u32) -> Workgroup {
        let Launched { launches, payloads } = self.launched();
        let at = launches.partition_point(|launch| launch.end <= number);
        let payload = payloads[at * self.payload_words()..].as_ptr().cast_mut();
        Workgroup { number: number - launches[at].first, among: launches[at].workgroups, payload }
    }

    fn launch(&self, draws: &DrawList, draw: &PreparedDraw, scratch: &mut Scratch) -> Result<Launched, Error> {
        let Draw { workgroups, first, count, .. } = draw.arguments;
        let mut launched = Launched::default();
        lengthen(&mut launched.payloads, self.payload_bytes(&draw.arguments) / 4)?;
        let Some(task) = &self.task else {
            launched.push(workgroups);
            return Ok(launched);
        };
        for at in 0..count {
            let payload = launched.payloads[at as usize * self.payload_words()..].as_mut_ptr();
            let mut counts = [0; 3];
            let args =
                Workgroup { number: first + at, among: workgroups, payload }.args(draws, draw, task, &mut counts);
            // SAFETY: the payload has the size that the shader declares, and words to spare.
            unsafe { task.call(&args, scratch) }?;
            launched.push(counts);
        }
        if let Some(query) = draw.counters.as_ref().and_then(|counters| counters.statistics) {
            query.count(Statistic::TaskInvocations, (count * invocations(task.interface())).into());
        }
        Ok(launched)
    }
}

pub fn run(runtime: &Runtime, draws: &DrawList) -> Result<(), Error> {
    let with_meshes = Vec::from_iter(draws.items.iter().filter_map(|item| match item {
        DrawItem::Draw(draw) => Some((draw, draw.meshes.as_deref()?)),
        _ => None,
    }));
    runtime.pool.for_each(with_meshes.len(), |at, worker| {
        let (draw, meshes) = with_meshes[at];
        let launched = meshes.launch(draws, draw, &mut worker.scratch)?;
        meshes.launched.get_or_init(|| launched);
        Ok(())
    })
}
