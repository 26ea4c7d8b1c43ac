//! Passes on the lines that are typed while a scene plays.

use std::io::BufRead;
use std::time::Duration;

/// How long to wait before looking again whether the program has come to the foreground.
const PATIENCE: Duration = Duration::from_millis(300);

pub fn listen(typed: impl Fn(String) + Send + 'static) {
    // SAFETY: it has no preconditions. Reading in the background then fails, where it would have stopped the program.
    unsafe { libc::signal(libc::SIGTTIN, libc::SIG_IGN) };
    std::thread::spawn(move || {
        for line in std::io::stdin().lock().split(b'\n') {
            match line {
                Ok(line) if line.trim_ascii().is_empty() => {}
                Ok(line) => typed(String::from_utf8_lossy(line.trim_ascii()).into()),
                Err(error) if error.raw_os_error() == Some(libc::EIO) => std::thread::sleep(PATIENCE),
                Err(_) => return,
            }
        }
    });
}
