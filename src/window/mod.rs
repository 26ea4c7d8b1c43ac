//! Shows textures in a window of the host program's, through softbuffer. Presenting never waits for the display.

use std::num::NonZeroU32;

use raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle, WindowHandle,
};
use softbuffer::SoftBufferError;

use crate::format::{Aspect, Format};
use crate::resource::Texture;

pub struct Window {
    surface: softbuffer::Surface<Handles, Handles>,
    #[cfg(target_os = "linux")]
    x11: Option<x11rb::xcb_ffi::XCBConnection>,
}

/// The XCB connection of an XCB or Xlib display. Dropping it leaves the display open.
///
/// # Safety
/// The display must be valid until the result is dropped.
#[cfg(target_os = "linux")]
pub unsafe fn x11_connection(display: RawDisplayHandle) -> Option<x11rb::xcb_ffi::XCBConnection> {
    use as_raw_xcb_connection::AsRawXcbConnection;
    // SAFETY: the caller's promise.
    unsafe {
        let connection = match display {
            RawDisplayHandle::Xcb(xcb) => xcb.connection?.as_ptr(),
            RawDisplayHandle::Xlib(xlib) => {
                tiny_xlib::Display::from_ptr(xlib.display?.as_ptr()).as_raw_xcb_connection().cast()
            }
            _ => return None,
        };
        x11rb::xcb_ffi::XCBConnection::from_raw_xcb_connection(connection, false).ok()
    }
}

#[derive(Clone, Copy)]
struct Handles(RawDisplayHandle, RawWindowHandle);

// SAFETY: `Window::new` is promised handles that any thread may use.
unsafe impl Send for Handles {}
// SAFETY: as above.
unsafe impl Sync for Handles {}

impl HasDisplayHandle for Handles {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        // SAFETY: `Window::new` is promised that the display outlives the window.
        Ok(unsafe { DisplayHandle::borrow_raw(self.0) })
    }
}

impl HasWindowHandle for Handles {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        // SAFETY: `Window::new` is promised that the window stays valid.
        Ok(unsafe { WindowHandle::borrow_raw(self.1) })
    }
}

impl Window {
    /// The formats that can be presented: those whose bytes are a window's own.
    pub const FORMATS: [Format; 2] = [Format::Bgra8UnormSrgb, Format::Bgra8Unorm];

    /// # Safety
    /// The handles must be valid, on any thread, until the result is dropped.
    pub unsafe fn new(display: RawDisplayHandle, window: RawWindowHandle) -> Result<Self, SoftBufferError> {
        let handles = Handles(display, window);
        Ok(Self {
            surface: softbuffer::Surface::new(&softbuffer::Context::new(handles)?, handles)?,
            // SAFETY: the caller's promise.
            #[cfg(target_os = "linux")]
            x11: unsafe { x11_connection(display) },
        })
    }

    /// Shows a texture of one of [`Self::FORMATS`], which nothing may be writing.
    pub fn present(&mut self, texture: &Texture) -> Result<(), SoftBufferError> {
        let [width, height, _] = texture.shape().size.map(|size| NonZeroU32::new(size).unwrap_or(NonZeroU32::MIN));
        self.surface.resize(width, height)?;
        let mut buffer = self.surface.buffer_mut()?;
        for (shown, row) in buffer.chunks_exact_mut(width.get() as usize).zip(Self::rows(texture)) {
            // An X11 window with an alpha channel shows the top byte, and all others ignore it.
            shown.iter_mut().zip(row).for_each(|(shown, pixel)| *shown = u32::from_le_bytes(*pixel) | 0xff00_0000);
        }
        buffer.present()?;
        // softbuffer leaves its request in the queue, so the last frame before a pause would not be shown.
        #[cfg(target_os = "linux")]
        if let Some(Err(error)) = self.x11.as_ref().map(x11rb::connection::Connection::flush) {
            return Err(SoftBufferError::PlatformError(None, Some(error.into())));
        }
        Ok(())
    }

    /// The blue, green, red and alpha bytes of a texture of one of [`Self::FORMATS`], which nothing may be writing.
    pub fn rows(texture: &Texture) -> impl Iterator<Item = &[[u8; 4]]> {
        assert!(Self::FORMATS.contains(&texture.shape().format));
        let layout = texture.shape().layout(Aspect::Color, 0);
        (0..layout.size[1]).map(move |y| {
            let start = texture.address(layout.offset_of([0, y, 0]));
            // SAFETY: the row lies in the texture's memory.
            unsafe { std::slice::from_raw_parts(start.cast_const().cast(), layout.size[0] as usize) }
        })
    }
}
