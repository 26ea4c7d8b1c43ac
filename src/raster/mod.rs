//! Draws render passes: schedules the generated stages, and does what is irregular between them.
//!
//! [`draws`] turns a pass's commands into draws that stand alone, and [`tasks`] runs their task shaders. Then [`render`]
//! runs two phases, each on all threads. In the first, [`geometry`] turns the draws into triangles, with their records
//! in the [`arena`] and their places in the [`bins`]. In the second, [`tile`] draws each tile that has work. When the
//! arena is full, the pass is drawn in parts.

mod arena;
mod bins;
mod constants;
mod draw_state;
mod draws;
mod geometry;
mod grid;
mod memory;
mod pass;
mod pipeline;
mod program;
mod render;
mod route;
mod tasks;
mod tile;

pub use pass::*;
pub use pipeline::RenderPipeline;
pub use program::{RenderProgram, StageShader};

use std::sync::Arc;

use parking_lot::{Mutex, Once};

use crate::Error;
use crate::pipeline::edges::Prepare;
use crate::pipeline::list::ListFormat;
use crate::pipeline::pack::{Hide, Pack};
use crate::pipeline::samples::SamplePattern;
use crate::pipeline::setup::{CullTriangles, Figure, SetUpTriangles};
use crate::pipeline::state::RenderState;
use crate::pipeline::tile::Move;
use crate::runtime::Runtime;
use draws::CommandReader;
use render::PassMemory;
use tile::Attachments;

/// Makes render pipelines, and keeps what all passes share. Any number of passes may be drawn at once.
pub(crate) struct Rasterizer {
    runtime: Arc<Runtime>,
    expected: Once,
    /// What finished passes leave for the next.
    memory: Mutex<Vec<PassMemory>>,
}

impl Rasterizer {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, expected: Once::new(), memory: Mutex::default() }
    }

    /// Starts compiling what nearly every draw needs.
    pub fn expect_draws(&self) {
        let compiler = &self.runtime.compiler;
        self.expected.call_once(|| {
            compiler.fixed_ahead(SetUpTriangles(Figure::Triangle));
            compiler.fixed_ahead(CullTriangles(Figure::Triangle));
            compiler.fixed_ahead(Hide(ListFormat::Narrow));
            compiler.fixed_ahead(Pack { format: ListFormat::Narrow, splits: false });
            compiler.fixed_ahead(Prepare { figure: Figure::Triangle, samples: SamplePattern::SINGLE });
            compiler.fixed_ahead(Move::Store(4));
        });
    }

    pub fn pipeline(&self, program: &RenderProgram, state: &RenderState) -> Result<Arc<RenderPipeline>, Error> {
        program.pipeline(state, || {
            let pipeline = RenderPipeline::new(&self.runtime, program, state)?;
            Attachments::compile_ahead(&self.runtime, state);
            Ok(pipeline)
        })
    }

    /// Asks for the routines that a pass's draws need, and draws nothing.
    pub fn compile_only(&self, pass: &RenderPass) -> Result<(), Error> {
        let framebuffer = Attachments::new(&self.runtime, &[pass])?.framebuffer;
        CommandReader::new(&self.runtime, framebuffer, pass, &[]).skip_all()
    }

    /// Draws passes as one. They have the same attachments, area and layers, only the first clears, and only the last
    /// resolves.
    pub fn render(&self, passes: &[&RenderPass]) -> Result<(), Error> {
        let mut memory = self.memory.lock().pop().unwrap_or_default();
        render::render(&self.runtime, &mut memory, passes)?;
        self.memory.lock().push(memory);
        Ok(())
    }
}
