//! Keeps `exit` from destroying LLVM's statics under a compilation.
//!
//! The sure way is never to register their destructors, which the driver's linker sees to (`vulkan/build.rs`). A library
//! has no say in how its program is linked, and a shared LLVM is linked already, so there the exit has to wait:
//!
//! | what waits | for | it cannot see |
//! |---|---|---|
//! | a destructor of the exiting thread's variables, which runs first of all | what that thread has started | other threads' work |
//! | one of the main thread's, if that is the one | every compilation that is running | an exit from another thread |
//! | an exit handler | every compilation that is running | statics that are newer than it, which are destroyed first |
//!
//! The handler alone would not do: LLVM makes statics in the middle of a compilation, which crashes without them.

use std::cell::RefCell;
use std::process;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{OnceLock, Weak};

use parking_lot::RwLock;

use crate::Error;

type Job = Weak<super::compiled::Promise>;

/// The id of the process that waits, if any does.
static WAITER: OnceLock<Option<u32>> = OnceLock::new();

/// Says that LLVM's statics are never destroyed, so that no thread need wait as it ends. Call it before making a device.
pub fn exit_spares_llvm() {
    _ = WAITER.set(None);
}

/// False in a forked child too, which has none of the threads that compile.
fn must_wait() -> bool {
    *WAITER.get_or_init(|| Some(process::id())) == Some(process::id())
}

#[derive(Default)]
struct Started(Vec<Job>);

impl Drop for Started {
    fn drop(&mut self) {
        // Jobs that have not begun count too: this may be an exit, and they would begin during it.
        self.0.iter().filter(|_| must_wait()).filter_map(Weak::upgrade).for_each(|job| _ = job.wait());
    }
}

pub(super) fn finish_before_this_thread_ends(job: Job) {
    thread_local!(static STARTED: RefCell<Started> = RefCell::default());
    _ = STARTED.try_with(|started| {
        let jobs = &mut started.borrow_mut().0;
        jobs.retain(|job| job.upgrade().is_some_and(|job| job.get().is_none()));
        jobs.extend(must_wait().then_some(job));
    });
}

static EXITING: RwLock<bool> = RwLock::new(false);

extern "C" fn wait_for_compilations() {
    if must_wait() {
        *EXITING.write() = true;
    }
}

/// The main thread may never call nagapipe, so it gets its variable as the program starts. glibc drops that only in `exit`.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
#[unsafe(link_section = ".init_array")]
static GUARD_MAIN_THREAD: extern "C" fn() = {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            wait_for_compilations();
        }
    }
    extern "C" fn guard_main_thread() {
        thread_local!(static GUARD: Guard = const { Guard });
        // SAFETY: it only asks for the thread's id. Any thread may load a library.
        if unsafe { libc::syscall(libc::SYS_gettid) } == libc::c_long::from(process::id()) {
            GUARD.with(|_| {});
        }
    }
    guard_main_thread
};

/// Runs `compile`, unless the process is exiting.
pub fn hold_off<T>(compile: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    static FINISHED: AtomicU64 = AtomicU64::new(0);
    let exiting = EXITING.read();
    if *exiting {
        return Err(Error::Compile("the process is exiting".into()));
    }
    let code = compile();
    // The last handler to be added runs first, and LLVM makes statics at their first use, ever more rarely.
    if (FINISHED.fetch_add(1, Relaxed) + 1).is_power_of_two() {
        // SAFETY: the C library runs the handler before it unloads the code that added it.
        unsafe { libc::atexit(wait_for_compilations) };
    }
    code
}
