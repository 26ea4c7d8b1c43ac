//! Arranges commands so that they cost less, and still have the effect of running one after the other.
//!
//! First, a pass that goes on where another left off is joined to it, so that their tiles are loaded and stored once.
//! Then neighbours that do not depend on each other form a wave, whose tasks run side by side.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::footprint::Footprint;
use super::{Attachment, Command, ComputeCommand, Load, QueryCommand, RenderPass, StructureCommand, Transfer};

/// How many commands a pass is moved past to be joined.
const MOST_BETWEEN: usize = 32;

pub enum Task<'a> {
    /// Passes that are drawn as one.
    Passes(SmallVec<[&'a RenderPass; 1]>),
    Compute(&'a [ComputeCommand]),
    Transfer(&'a Transfer),
    Query(&'a QueryCommand),
    Structure(&'a StructureCommand),
}

impl<'a> Task<'a> {
    pub fn new(command: &'a Command) -> Self {
        match command {
            Command::Render(pass) => Self::Passes(smallvec![&**pass]),
            Command::Compute(commands) => Self::Compute(commands),
            Command::Transfer(transfer) => Self::Transfer(transfer),
            Command::Query(command) => Self::Query(command),
            Command::Structure(command) => Self::Structure(command),
        }
    }

    /// Only that is worth waking a thread for.
    pub fn runs_shaders(&self) -> bool {
        matches!(self, Self::Passes(_) | Self::Compute(_))
    }
}

/// The waves, in the order to run them.
pub fn schedule<'a>(commands: impl Iterator<Item = &'a Command>) -> Vec<Vec<Task<'a>>> {
    let mut tasks = Vec::new();
    for command in commands {
        let mut task = Task::new(command);
        let mut footprint = Footprint::of(command);
        if let Command::Render(pass) = command
            && let Some(at) = find_beginning(&tasks, pass, &footprint)
            && let (Task::Passes(mut passes), earlier) = tasks.remove(at)
        {
            passes.push(pass);
            task = Task::Passes(passes);
            footprint.add_all(&earlier);
        }
        tasks.push((task, footprint));
    }

    let mut waves: Vec<Vec<Task>> = Vec::new();
    let mut last_wave = Footprint::default();
    for (task, footprint) in tasks {
        match waves.last_mut() {
            Some(wave) if !last_wave.conflicts(&footprint) => {
                wave.push(task);
                last_wave.add_all(&footprint);
            }
            _ => {
                waves.push(vec![task]);
                last_wave = footprint;
            }
        }
    }
    waves
}

/// The earlier task that `pass` can be joined to, once that is put off until after those in between.
fn find_beginning(tasks: &[(Task, Footprint)], pass: &RenderPass, footprint: &Footprint) -> Option<usize> {
    let is_continued = |task: &Task| match task {
        Task::Passes(passes) => passes.last().is_some_and(|last| continues(last, pass)),
        _ => false,
    };
    let back = tasks.iter().rev().take(MOST_BETWEEN + 1).position(|(task, _)| is_continued(task))?;
    let at = tasks.len() - 1 - back;
    let earlier = &tasks[at].1;
    let can_wait = tasks[at + 1..].iter().all(|(_, between)| !earlier.conflicts(between));
    (can_wait && !earlier.conflicts_within_a_pass(footprint)).then_some(at)
}

/// Whether `later` loads just the tiles that `earlier` stores, and stores them again.
fn continues(earlier: &RenderPass, later: &RenderPass) -> bool {
    (earlier.area, earlier.samples, earlier.layers) == (later.area, later.samples, later.layers)
        && earlier.colors.iter().zip(&later.colors).all(|(earlier, later)| carries_over(earlier, later))
        && carries_over(&earlier.depth, &later.depth)
        && carries_over(&earlier.stencil, &later.stencil)
}

fn carries_over<Value>(earlier: &Option<Attachment<Value>>, later: &Option<Attachment<Value>>) -> bool {
    let (Some(earlier), Some(later)) = (earlier, later) else { return earlier.is_none() && later.is_none() };
    let same_view = match (earlier.target.view.texture(), later.target.view.texture()) {
        (Some((texture, range)), Some((other, other_range))) => Arc::ptr_eq(texture, other) && range == other_range,
        _ => false,
    };
    same_view
        && earlier.target.layer == later.target.layer
        && earlier.store
        && earlier.resolve.is_none()
        && matches!(later.load, Load::Keep)
        && later.store
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::*;
    use crate::format::{Aspect, Format};
    use crate::pipeline::texture::ViewDimension;

    /// Two layers of one texture.
    fn layers() -> [Arc<TextureView>; 2] {
        let texture = Texture::allocate(TextureShape { layers: 2, ..TextureShape::flat(Format::Rgba8Unorm, 8, 8) });
        let texture = texture.unwrap();
        let whole = ViewRange::whole(texture.shape(), ViewDimension::D2);
        [0..1, 1..2].map(|layers| TextureView::new(&texture, &ViewRange { layers, ..whole.clone() }))
    }

    fn pass(view: &Arc<TextureView>, load: Load<ClearColor>, vertices: Option<&BufferSlice>) -> Command {
        let mut pass = RenderPass::default();
        let target = Target { view: view.clone(), layer: 0 };
        pass.colors[0] = Some(Attachment { target, load, store: true, resolve: None });
        pass.commands.push(RenderCommand::Set(Set::VertexBuffer(0, vertices.cloned())));
        Command::Render(pass.into())
    }

    fn fill(target: &BufferSlice) -> Command {
        Command::Transfer(Transfer::FillBuffer { target: target.clone(), value: 1 })
    }

    /// The number of passes in each task of each wave.
    fn shape(commands: &[Command]) -> Vec<Vec<usize>> {
        let passes = |task: &Task| if let Task::Passes(passes) = task { passes.len() } else { 0 };
        schedule(commands.iter()).iter().map(|wave| wave.iter().map(passes).collect()).collect()
    }

    #[test]
    fn passes_on_the_same_attachments_are_joined_and_others_share_a_wave() {
        let [left, right] = &layers();
        let clear = Load::Clear([0; 4]);
        let commands = [(left, clear), (right, clear), (left, Load::Keep), (left, Load::Keep), (left, clear)];
        assert_eq!(shape(&commands.map(|(view, load)| pass(view, load, None))), [vec![1, 3], vec![1]]);
    }

    #[test]
    fn a_pass_is_put_off_only_past_what_it_does_not_touch() {
        let [view, _] = &layers();
        let buffer = BufferSlice::allocate(32).unwrap();
        let [front, back] = &[0, 16].map(|start| buffer.slice(start, 16));
        let draw = |vertices| pass(view, Load::Keep, Some(vertices));
        assert_eq!(shape(&[draw(front), fill(back), draw(back)]), [[0], [2]]);
        assert_eq!(shape(&[draw(front), fill(front), draw(back)]), [vec![1], vec![0, 1]]);

        let source = TextureRegion::level(view.texture().unwrap().0, Aspect::Color, 0);
        let target = BufferRows { buffer: back.clone(), row_pitch: 0, slice_pitch: 0 };
        let read_back = Command::Transfer(Transfer::TextureToBuffer { source, target });
        assert_eq!(shape(&[draw(front), read_back, draw(front)]), [[1], [0], [1]]);
    }

    #[test]
    fn a_pass_that_reads_its_own_attachment_is_not_joined() {
        let [view, _] = &layers();
        let alias = view.texture().unwrap().0.memory();
        assert_eq!(shape(&[pass(view, Load::Keep, None), pass(view, Load::Keep, Some(alias))]), [[1], [1]]);
    }
}
