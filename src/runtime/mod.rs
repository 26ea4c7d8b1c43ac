//! What passes, dispatches and transfers run on: the threads that work, and the compiler that feeds them code.

mod addresses;
mod affinity;
mod backlog;
mod code_cache;
mod compile;
mod compiled;
mod exit;
mod heat;
mod helpers;
pub mod observer;
mod pool;
mod profile;
mod program;
mod retired;
mod tier;
mod watchdog;

pub use addresses::BufferAddress;
pub use compiled::Compiled;
pub use exit::exit_spares_llvm;
pub use helpers::STACK_BYTES;
pub use pool::Worker;
pub use program::{Program, ShaderSource};

use std::sync::Arc;

use crate::{Error, Settings};
use observer::Observer;

/// Its threads start when they are first needed.
pub struct Runtime {
    pub(crate) settings: Settings,
    pub(crate) compiler: compile::Compiler,
    pub(crate) pool: pool::Pool,
    pub(crate) retired: retired::Retired,
    addresses: addresses::AddressTable,
}

impl Runtime {
    pub(crate) fn new(settings: &Settings, observer: Option<Arc<Observer>>) -> Result<Self, Error> {
        Ok(Self {
            settings: settings.clone(),
            compiler: compile::Compiler::new(settings, observer.clone())?,
            pool: pool::Pool::new(settings, observer),
            retired: Default::default(),
            addresses: Default::default(),
        })
    }
}
