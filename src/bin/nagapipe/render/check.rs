//! `render --check`: lists what a GPU would be free to draw differently.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use nagapipe::internal::observer::{Observer, Purpose};
use nagapipe::internal::scene::Origin;
use nagapipe::internal::shader::{Fault, FaultKind, Invocation};

use crate::report;

pub struct Check {
    pub observer: Arc<Observer>,
    /// By file, line and kind.
    found: BTreeMap<(String, u32, FaultKind), Finding>,
}

struct Finding {
    count: u64,
    frame: u32,
    first: Invocation,
}

impl Check {
    pub fn new() -> Self {
        Check { observer: Arc::new(Observer::new(Purpose::FindFaults, None)), found: BTreeMap::new() }
    }

    /// Takes the faults of the frame that has just been drawn.
    pub fn gather(&mut self, frame: u32) {
        for Fault { kind, file, line, count, first } in self.observer.take_faults() {
            self.found.entry((file, line, kind)).or_insert(Finding { count: 0, frame, first }).count +=
                u64::from(count);
        }
    }

    pub fn lines(&self, origin: Origin) -> impl Iterator<Item = String> {
        let corner = if origin == Origin::BottomLeft { "bottom" } else { "top" };
        self.found.iter().map(move |((file, line, kind), Finding { count, frame, first })| {
            let place = if *line == 0 { file.clone() } else { format!("{file}:{line}") };
            let what = match kind {
                FaultKind::NanOutput => "a NaN reaches an output",
                FaultKind::InfiniteOutput => "an infinity reaches an output",
                FaultKind::IndexOutOfRange => "an index is out of range",
                FaultKind::TexelOutOfRange => "a texel's index is out of range",
            };
            let first = match first {
                Invocation::Pixel([x, y]) => format!("pixel {x},{y} from the {corner} left"),
                Invocation::Vertex(index) => format!("vertex {index}"),
            };
            let times = if *count == 1 { "once".into() } else { format!("{count} times, first") };
            format!("{place}: {what}, {times} at {first} in frame {frame}")
        })
    }

    pub fn status(&self) -> ExitCode {
        if self.found.is_empty() { ExitCode::SUCCESS } else { report::DIFFERENCE_STATUS.into() }
    }
}
