//! The options that several subcommands share.

mod passes;
mod scene;
mod settings;
mod shard;
mod values;

pub use passes::Passes;
pub use scene::{SceneFiles, SceneOptions};
pub use settings::SettingsOptions;
pub use shard::Shard;
pub use values::{named_file, positive, uniform};
