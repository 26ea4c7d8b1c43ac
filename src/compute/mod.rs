//! Spreads the workgroups of dispatches over the threads.

mod command;

pub use command::{ComputeCommand, ComputePipeline, Dispatch};

use crate::Error;
use crate::pipeline::MAX_LANES;
use crate::pipeline::compute::ComputeArgs;
use crate::pipeline::resources::Slot;
use crate::pipeline::workgroup::invocations;
use crate::resource::{Bindings, Query, Statistic};
use crate::runtime::{Program, Runtime};

/// Enough tasks for each thread that none is left waiting long at the end.
const TASKS_PER_THREAD: u64 = 32;

pub(crate) fn run(runtime: &Runtime, commands: &[ComputeCommand]) -> Result<(), Error> {
    each_dispatch(commands, |program, bindings, size, query| dispatch(runtime, program, bindings, size, query))
}

/// Starts compiling the shaders that are dispatched for the first time.
pub(crate) fn compile_ahead(runtime: &Runtime, commands: &[ComputeCommand]) {
    _ = each_dispatch(commands, |program, bindings, _, _| {
        program.is_first_use().then(|| program.bind(runtime, bindings, &mut Vec::new()));
        Ok(())
    });
}

fn each_dispatch(
    commands: &[ComputeCommand],
    visit: impl Fn(&Program<ComputeArgs>, &Bindings, &Dispatch, Option<&Query>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut bindings = Bindings::default();
    let mut pipeline = None;
    let mut statistics = None;
    for command in commands {
        match (command, pipeline) {
            (ComputeCommand::SetPipeline(new), _) => pipeline = Some(new),
            (ComputeCommand::Bind(bind), _) => bindings.apply(bind),
            (ComputeCommand::Dispatch(size), Some(pipeline)) => visit(&pipeline.program, &bindings, size, statistics)?,
            (ComputeCommand::Count(query), _) => statistics = query.as_ref(),
            (ComputeCommand::Require(condition), _) if !condition.holds() => break,
            (ComputeCommand::Dispatch(_) | ComputeCommand::Require(_), _) => {}
        }
    }
    Ok(())
}

fn dispatch(
    runtime: &Runtime,
    program: &Program<ComputeArgs>,
    bindings: &Bindings,
    size: &Dispatch,
    statistics: Option<&Query>,
) -> Result<(), Error> {
    let (first, workgroups) = size.workgroups();
    let [width, height, depth] = workgroups.map(u64::from);
    let total = width * height * depth;
    if let Some(query) = statistics {
        query.count(Statistic::ComputeInvocations, total * u64::from(invocations(program.interface())));
    }
    let mut table = Vec::new();
    let code = program.bind(runtime, bindings, &mut table);
    // Loads may read a little past the last slot.
    table.push(Slot::default());

    // A task is a run of workgroups in the order of x, y and z, long enough to fill the widest vector.
    let least = u64::from(MAX_LANES.div_ceil(invocations(program.interface())));
    let each = total.div_ceil(runtime.pool.threads() as u64 * TASKS_PER_THREAD).max(1).next_multiple_of(least);
    runtime.pool.for_each(total.div_ceil(each) as usize, |task, worker| {
        let (mut next, end) = (task as u64 * each, total.min((task as u64 + 1) * each));
        while next < end {
            let place = [next % width, next / width % height, next / (width * height)];
            let count = (width - place[0]).min(end - next);
            let first = [0, 1, 2].map(|axis| first[axis].wrapping_add(place[axis] as u32));
            let args = ComputeArgs { table: table.as_ptr(), first, count: count as u32, workgroups };
            // SAFETY: the table was made for this code, and the command list keeps its resources alive.
            unsafe { program.call(&code, &args, &mut worker.scratch) }?;
            next += count;
        }
        Ok(())
    })
}
