//! Wayland surfaces, through the program's own connection and an event queue that the program never sees.

use std::{
    ffi::c_void,
    fs::File,
    io,
    os::fd::AsFd,
    ptr::NonNull,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wayland_client::backend::{Backend, ObjectId, WaylandError};
use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_shm::{self, WlShm};
use wayland_client::protocol::{
    wl_buffer::WlBuffer, wl_callback::WlCallback, wl_registry::WlRegistry, wl_shm_pool::WlShmPool,
    wl_surface::WlSurface,
};
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle, delegate_noop};

use super::{Acquired, Configuration, Error, Presenter, lost};
use crate::format::Format;
use crate::resource::LevelLayout;

/// A compositor asks a hidden window for no frames. Its program still gets one this often, so that it never hangs.
const HIDDEN_FRAME_TIME: Duration = Duration::from_secs(1);

pub struct Window {
    display: NonNull<c_void>,
    surface: NonNull<c_void>,
}

// SAFETY: `Window::new` is promised handles that any thread may use.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

impl Window {
    /// # Safety
    /// As for [`super::Window::new`].
    pub(super) unsafe fn new(display: NonNull<c_void>, surface: NonNull<c_void>) -> Self {
        Self { display, surface }
    }
}

pub(super) struct Link {
    surface: WlSurface,
    shm: WlShm,
    buffers: Vec<WlBuffer>,
    pixel_format: wl_shm::Format,
    paced: bool,
    events: Mutex<Events>,
}

struct Events {
    queue: EventQueue<State>,
    state: State,
}

/// What the compositor has yet to answer.
#[derive(Default)]
struct State {
    /// For each buffer, whether the compositor may still read it.
    held: Vec<bool>,
    /// Whether the last frame has yet to be used.
    frame_pending: bool,
}

impl Link {
    pub fn new(window: &Window, configuration: &Configuration) -> Result<Self, Error> {
        // SAFETY: `Window::new` is promised that the display outlives its swapchains.
        let backend = unsafe { Backend::from_foreign_display(window.display.as_ptr().cast()) };
        // SAFETY: and so does the surface.
        let surface = unsafe { ObjectId::from_ptr(WlSurface::interface(), window.surface.as_ptr().cast()) };
        let connection = Connection::from_backend(backend);
        let (globals, queue) = registry_queue_init(&connection).map_err(lost)?;
        Ok(Self {
            surface: WlSurface::from_id(&connection, surface.map_err(lost)?).map_err(lost)?,
            shm: globals.bind(&queue.handle(), 1..=1, ()).map_err(lost)?,
            buffers: Vec::new(),
            pixel_format: if configuration.translucent { wl_shm::Format::Argb8888 } else { wl_shm::Format::Xrgb8888 },
            paced: configuration.paced,
            events: Mutex::new(Events { queue, state: State::default() }),
        })
    }
}

impl Events {
    /// Takes events until the state is `ready`, or the time is up.
    fn wait(&mut self, timeout: Duration, ready: impl Fn(&State) -> bool) -> Result<(), Error> {
        let start = Instant::now();
        let mut expired = false;
        loop {
            self.queue.dispatch_pending(&mut self.state).map_err(lost)?;
            if ready(&self.state) || expired {
                return Ok(());
            }
            // Another of the program's threads may have read events for this queue meanwhile.
            let Some(reader) = self.queue.prepare_read() else { continue };
            let left = timeout.saturating_sub(start.elapsed());
            expired = left.is_zero();
            let socket = reader.connection_fd();
            match poll(&mut [PollFd::new(&socket, PollFlags::IN)], Timespec::try_from(left).ok().as_ref()) {
                Ok(0) | Err(rustix::io::Errno::INTR) => {}
                Ok(_) => unless_busy(reader.read().map(drop))?,
                Err(error) => return Err(lost(error)),
            }
        }
    }
}

/// A socket that is full or empty is tried again by the next call.
fn unless_busy(result: Result<(), WaylandError>) -> Result<(), Error> {
    match result {
        Err(WaylandError::Io(error)) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
        other => other.map_err(lost),
    }
}

impl Presenter for Link {
    fn format(&self) -> Format {
        Format::Bgra8Unorm
    }

    fn always_blends(&self) -> bool {
        false
    }

    fn share(&mut self, file: File, layout: &LevelLayout) -> Result<(), Error> {
        let Events { queue, state } = self.events.get_mut();
        let queue = queue.handle();
        let [width, height, _] = layout.size.map(|side| side as i32);
        let pool = self.shm.create_pool(file.as_fd(), layout.bytes() as i32, &queue, ());
        let (pitch, index) = (layout.row_pitch as i32, self.buffers.len());
        self.buffers.push(pool.create_buffer(0, width, height, pitch, self.pixel_format, &queue, index));
        pool.destroy();
        state.held.push(false);
        Ok(())
    }

    fn acquire(&self, candidates: &[usize], timeout: Duration) -> Result<Option<Acquired>, Error> {
        let released = |state: &State| candidates.iter().copied().find(|index| !state.held[*index]);
        let mut events = self.events.lock();
        events.wait(timeout, |state| released(state).is_some())?;
        Ok(released(&events.state).map(|index| Acquired { index, resized: false }))
    }

    fn show(&self, index: usize, _: &[u8]) -> Result<(), Error> {
        let mut events = self.events.lock();
        if self.paced {
            events.wait(HIDDEN_FRAME_TIME, |state| !state.frame_pending)?;
            // A request that has not been answered stands for this frame too.
            if !std::mem::replace(&mut events.state.frame_pending, true) {
                self.surface.frame(&events.queue.handle(), ());
            }
        }
        events.state.held[index] = true;
        self.surface.attach(Some(&self.buffers[index]), 0, 0);
        self.surface.damage(0, 0, i32::MAX, i32::MAX);
        self.surface.commit();
        unless_busy(events.queue.flush())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The compositor keeps what it shows, since nothing writes to that memory again.
        self.buffers.iter().for_each(WlBuffer::destroy);
        // A compositor that is gone has freed them already.
        _ = self.events.get_mut().queue.flush();
    }
}

/// Gives a kind of object, whose one event needs no reading, its effect on the state.
macro_rules! on_event {
    ($proxy:ty, $data:ty, $effect:expr) => {
        impl Dispatch<$proxy, $data> for State {
            fn event(
                state: &mut Self,
                _: &$proxy,
                _: <$proxy as Proxy>::Event,
                data: &$data,
                _: &Connection,
                _: &QueueHandle<Self>,
            ) {
                let effect: fn(&mut Self, &$data) = $effect;
                effect(state, data)
            }
        }
    };
}

on_event!(WlBuffer, usize, |state, index| state.held[*index] = false);
on_event!(WlCallback, (), |state, ()| state.frame_pending = false);
on_event!(WlRegistry, GlobalListContents, |_, _| ());
delegate_noop!(State: ignore WlShm);
delegate_noop!(State: WlShmPool);
