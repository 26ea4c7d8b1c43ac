//! X11 windows, through the program's own connection. A local server shares the images, and a remote one is sent them.

use std::{ffi::c_void, fs::File, iter, sync::Arc, time::Duration};

use raw_window_handle::{RawDisplayHandle, RawWindowHandle};
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{self, ClipOrdering, ConnectionExt as _, ImageFormat, ImageOrder, Rectangle};
use x11rb::xcb_ffi::XCBConnection;

use super::{Acquired, Error, Presenter, lost};
use crate::format::Format;
use crate::resource::LevelLayout;

/// The layouts that the pixels of true-colour visuals have.
const VISUAL_FORMATS: [Format; 6] = [
    Format::Bgra8Unorm,
    Format::Rgba8Unorm,
    Format::Bgr10a2Unorm,
    Format::Rgb10a2Unorm,
    Format::B5g6r5Unorm,
    Format::Bgr5a1Unorm,
];

pub struct Window {
    /// Dropping it leaves the program's display open.
    connection: XCBConnection,
    id: xproto::Window,
    depth: u8,
    format: Format,
}

/// Xlib is opened only now: the crates that bind it do so as every program starts.
///
/// # Safety
/// `display` is an open display of Xlib's. The connection is its own, and outlives the library that finds it.
unsafe fn connection_of(display: *mut c_void) -> Result<*mut c_void, libloading::Error> {
    // SAFETY: the library has no constructor, and the function has this type.
    unsafe {
        let library = libloading::Library::new("libX11-xcb.so.1")?;
        let get = library.get::<unsafe extern "C" fn(*mut c_void) -> *mut c_void>(b"XGetXCBConnection")?;
        Ok(get(display))
    }
}

impl Window {
    /// # Safety
    /// As for [`super::Window::new`].
    pub(super) unsafe fn new(display: RawDisplayHandle, window: RawWindowHandle) -> Result<Self, Error> {
        let (connection, id) = match (display, window) {
            (RawDisplayHandle::Xcb(xcb), RawWindowHandle::Xcb(window)) => {
                (xcb.connection.map(|connection| connection.as_ptr()), window.window.get())
            }
            (RawDisplayHandle::Xlib(xlib), RawWindowHandle::Xlib(window)) => {
                // SAFETY: the caller's promise.
                let connection = xlib.display.map(|display| unsafe { connection_of(display.as_ptr()) });
                (connection.transpose().map_err(lost)?, window.window as u32)
            }
            _ => return Err(lost("it is neither X11's nor Wayland's")),
        };
        let connection = connection.ok_or_else(|| lost("it has no display"))?;
        // SAFETY: the caller's promise.
        let connection = unsafe { XCBConnection::from_raw_xcb_connection(connection, false) }.map_err(lost)?;
        let visual = connection.get_window_attributes(id).map_err(lost)?.reply().map_err(lost)?.visual;
        let (depth, format) = pixel_layout(connection.setup(), visual)
            .ok_or_else(|| lost(format!("its visual {visual:#x} has no true-colour pixels of 16 or 32 bits")))?;
        Ok(Self { connection, id, depth, format })
    }

    /// Also waits until the server has dealt with all earlier requests.
    pub(super) fn size(&self) -> Result<[u32; 2], Error> {
        let geometry = self.connection.get_geometry(self.id).map_err(lost)?.reply().map_err(lost)?;
        Ok([geometry.width.into(), geometry.height.into()])
    }

    pub(super) fn has_alpha(&self) -> bool {
        self.depth == 32
    }
}

/// A visual's depth, and the format of its pixels.
fn pixel_layout(setup: &xproto::Setup, visual: xproto::Visualid) -> Option<(u8, Format)> {
    let depths = setup.roots.iter().flat_map(|screen| &screen.allowed_depths);
    let mut visuals = depths.flat_map(|depth| iter::repeat(depth.depth).zip(&depth.visuals));
    let (depth, visual) = visuals.find(|(_, candidate)| candidate.visual_id == visual)?;
    let bits = setup.pixmap_formats.iter().find(|format| format.depth == depth)?.bits_per_pixel;
    let fits = |format: &Format| {
        let masks = [0, 1, 2].map(|channel| format.channel_bits(std::array::from_fn(|at| at == channel))[0]);
        format.bytes() * 8 == u32::from(bits) && masks == [visual.red_mask, visual.green_mask, visual.blue_mask]
    };
    let format = VISUAL_FORMATS.into_iter().find(fits).filter(|_| setup.image_byte_order == ImageOrder::LSB_FIRST)?;
    Some((depth, format))
}

pub(super) struct Link {
    window: Arc<Window>,
    context: xproto::Gcontext,
    size: [u16; 2],
    /// The pixels from one row to the next.
    pitch: u16,
    /// `None` for an image that the server could not map.
    segments: Vec<Option<shm::Seg>>,
}

impl Link {
    pub fn new(window: Arc<Window>, size: [u32; 2]) -> Result<Self, Error> {
        let [width, height] = size.map(|side| side as u16);
        let connection = &window.connection;
        let context = connection.generate_id().map_err(lost)?;
        let options = xproto::CreateGCAux::new().graphics_exposures(0);
        connection.create_gc(context, window.id, &options).map_err(lost)?.check().map_err(lost)?;
        // Rows that are sent have their padding with them.
        let picture = [Rectangle { x: 0, y: 0, width, height }];
        connection.set_clip_rectangles(ClipOrdering::UNSORTED, context, 0, 0, &picture).map_err(lost)?.ignore_error();
        Ok(Self { window, context, size: [width, height], pitch: width, segments: Vec::new() })
    }

    fn attach(&self, file: File) -> Result<shm::Seg, ReplyOrIdError> {
        let connection = &self.window.connection;
        let segment = connection.generate_id()?;
        connection.shm_attach_fd(segment, file, true)?.check()?;
        Ok(segment)
    }

    /// Errors are left for the next question about the window's size to find.
    fn put(&self, index: usize, pixels: &[u8]) -> Result<(), x11rb::errors::ConnectionError> {
        let Window { ref connection, id, depth, format } = *self.window;
        let [width, height] = self.size;
        if let Some(segment) = self.segments[index] {
            let (pitch, context, layout) = (self.pitch, self.context, ImageFormat::Z_PIXMAP.into());
            connection
                .shm_put_image(id, context, pitch, height, 0, 0, width, height, 0, 0, depth, layout, false, segment, 0)?
                .ignore_error();
        } else {
            const HEADER_BYTES: usize = 32;
            let row_bytes = usize::from(self.pitch) * format.bytes() as usize;
            let rows_at_once = (connection.maximum_request_bytes() - HEADER_BYTES) / row_bytes;
            for (band, top) in pixels.chunks(rows_at_once * row_bytes).zip((0..).step_by(rows_at_once)) {
                let rows = (band.len() / row_bytes) as u16;
                connection
                    .put_image(
                        ImageFormat::Z_PIXMAP,
                        id,
                        self.context,
                        self.pitch,
                        rows,
                        0,
                        top as i16,
                        0,
                        depth,
                        band,
                    )?
                    .ignore_error();
            }
        }
        connection.flush()
    }
}

impl Presenter for Link {
    fn format(&self) -> Format {
        self.window.format
    }

    fn always_blends(&self) -> bool {
        self.window.has_alpha()
    }

    fn share(&mut self, file: File, layout: &LevelLayout) -> Result<(), Error> {
        self.pitch = (layout.row_pitch / u64::from(layout.format.bytes())) as u16;
        self.segments.push(self.attach(file).ok());
        Ok(())
    }

    fn acquire(&self, candidates: &[usize], _: Duration) -> Result<Option<Acquired>, Error> {
        // Once the server has answered, it has copied every image that it was shown.
        let resized = self.window.size()? != self.size.map(u32::from);
        Ok(candidates.first().map(|&index| Acquired { index, resized }))
    }

    fn show(&self, index: usize, pixels: &[u8]) -> Result<(), Error> {
        self.put(index, pixels).map_err(lost)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let connection = &self.window.connection;
        let detached = self.segments.iter().flatten().map(|segment| connection.shm_detach(*segment));
        detached.chain([connection.free_gc(self.context)]).flatten().for_each(|request| request.ignore_error());
        // A server that is gone has freed them already.
        _ = connection.flush();
    }
}
