//! What the command says: verdicts on standard output, and errors, warnings and progress on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nagapipe::snapshot::file::even_if_closed;

pub const DIFFERENCE_STATUS: u8 = 1;
pub const ERROR_STATUS: u8 = 2;

/// Shows the library's own complaints, but not the causes that errors carry anyway. `RUST_LOG` shows more.
pub fn start_log() {
    let filter = env_logger::Env::default().default_filter_or("nagapipe=warn,nagapipe::cause=off");
    let mut log = env_logger::Builder::from_env(filter);
    log.format(|output, record| writeln!(output, "{}: {}", record.level().as_str().to_lowercase(), record.args()))
        .init();
}

/// Unlike `eprintln!`, it does not panic when nobody is listening. Names from a file cannot steer the terminal.
pub fn note(text: impl Display) {
    let text = text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
    _ = writeln!(io::stderr(), "{text}");
}

/// Prints a line of a verdict.
pub fn result(text: impl Display) -> io::Result<()> {
    even_if_closed(writeln!(io::stdout(), "{text}"))
}

pub fn warnings(warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {warning}")));
}

pub fn error(error: &anyhow::Error) {
    note(format_args!("error: {error:#}"));
}

/// Reports the error that ends the command. A reader that has seen enough and closed the pipe is no error.
pub fn failure(cause: &anyhow::Error) -> ExitCode {
    if cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    error(cause);
    ExitCode::from(ERROR_STATUS)
}

/// Ends the command from where no error can be returned. It allocates nothing, and waits for no other thread.
pub fn fatal(mut output: impl Write, cause: impl Display) -> ! {
    _ = writeln!(output, "error: {cause}");
    // SAFETY: it has no preconditions. `exit` would destroy LLVM's globals under the threads that use them.
    unsafe { libc::_exit(ERROR_STATUS.into()) }
}

/// A bar with the time left. It is drawn only on a terminal, only for more than one step, and is cleared when dropped.
pub fn progress(steps: u64, unit: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left").expect("the template is valid");
    let bar = if steps > 1 { ProgressBar::new(steps) } else { ProgressBar::hidden() };
    bar.with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}
