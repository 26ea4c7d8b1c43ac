//! Builds each stage of the work on vertices and pixels as an [`ir`](crate::ir) routine.
//!
//! In the order that a triangle meets them: [`vertex`], [`setup`], [`edges`], [`cover`], [`pack`], [`interpolate`], [`fragment`]
//! and [`output`], with [`tile`] before and after. Only the shaders' stages belong to one pipeline. The others are
//! a [`FixedStage`] each: small loops over a batch that stays in the first-level cache, compiled once for all pipelines that agree
//! on their key.

mod args;
mod blend;
mod compare;
pub mod compute;
pub mod constants;
pub mod cover;
pub mod depth_stencil;
mod descriptors;
pub mod edges;
pub mod fragment;
pub mod interpolate;
pub mod output;
pub mod pack;
pub mod plan;
pub mod resources;
pub mod setup;
pub mod state;
pub mod texture;
pub mod tile;
pub mod vertex;

use std::hash::Hash;

use crate::format::Format;
use crate::ir::Routine;

/// The most lanes that a stage may have. Lists are padded to a multiple of their stage's lanes.
pub const MAX_LANES: u32 = 64;

/// A stage that has no shader, with all that it is specialised on.
pub trait FixedStage: Clone + Eq + Hash + Send + Sync + 'static {
    /// What its routine takes.
    type Args;

    /// `lanes` are those of one register. That is enough where a loop's turns are so short that the CPU overlaps them.
    fn routine(&self, lanes: u32) -> Routine;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SetupStage {
    Cull,
    SetUp,
}

impl FixedStage for SetupStage {
    type Args = setup::SetupArgs;

    fn routine(&self, lanes: u32) -> Routine {
        match self {
            Self::Cull => setup::cull(lanes),
            Self::SetUp => setup::set_up(lanes),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TileStage {
    Prepare { samples: u32 },
    Cover(cover::Cover),
    Hide,
    Pack { split: bool },
    Interpolate(interpolate::Interpolate, pack::Packing),
    Output(output::Output, pack::Packing),
}

impl FixedStage for TileStage {
    type Args = pack::TileArgs;

    fn routine(&self, lanes: u32) -> Routine {
        match self {
            Self::Prepare { samples } => edges::prepare(*samples, lanes),
            Self::Cover(cover) => cover.routine(),
            Self::Hide => pack::hide(),
            Self::Pack { split } => pack::pack(*split),
            Self::Interpolate(interpolate, packing) => interpolate.routine(*packing, lanes),
            Self::Output(output, packing) => output.routine(*packing, lanes * output.registers()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClearStage {
    pub format: Format,
    pub bounded: bool,
}

impl FixedStage for ClearStage {
    type Args = tile::ClearArgs;

    fn routine(&self, lanes: u32) -> Routine {
        tile::clear(self.format, self.bounded, lanes)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MoveStage {
    /// For texels of this many bytes.
    Load(u32),
    Store(u32),
    Resolve(Format),
}

impl FixedStage for MoveStage {
    type Args = tile::MoveArgs;

    fn routine(&self, lanes: u32) -> Routine {
        match self {
            Self::Load(bytes) => tile::load(*bytes, lanes),
            Self::Store(bytes) => tile::store(*bytes, lanes),
            Self::Resolve(format) => tile::resolve(*format, lanes),
        }
    }
}

impl FixedStage for texture::convert::Conversion {
    type Args = texture::convert::RowArgs;

    fn routine(&self, lanes: u32) -> Routine {
        Self::routine(*self, lanes)
    }
}
