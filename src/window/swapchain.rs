//! The images that a program draws to, and their way to a window.

use std::{
    fs::File,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use rustix::fs::{MemfdFlags, memfd_create};

use super::{Error, Presenter, Window, wayland, x11};
use crate::device::{self, Command, CommandList, Memory, Texture, TextureRegion, TextureShape, Transfer};
use crate::format::{Aspect, Format};
use crate::pipeline::texture::Filter;

#[derive(Clone, Copy, Debug)]
pub struct Configuration {
    /// Any format that can be blended. Zink asks for that of its OpenGL configuration, listed or not.
    pub format: Format,
    pub size: [u32; 2],
    /// The fewest images that the program needs.
    pub images: usize,
    /// Whether alpha is premultiplied coverage, and not ignored.
    pub translucent: bool,
    /// Whether each frame waits until the compositor has used the one before. X11 has no such signal for shared images.
    pub paced: bool,
    /// Whether shaders may store to the images.
    pub is_storage: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Acquired {
    pub index: usize,
    /// Whether the window no longer has the images' size.
    pub resized: bool,
}

pub struct Swapchain {
    images: Vec<Image>,
    /// `None` without a window.
    presenter: Option<Box<dyn Presenter>>,
    /// Whether alpha must be overwritten, for the window to be opaque.
    fills_alpha: bool,
    /// Where the search for a free image starts. To read a frame back, Zink acquires until its image comes round.
    next: AtomicUsize,
}

struct Image {
    drawn: Arc<Texture>,
    /// The same memory, unless there is a conversion.
    shown: Arc<Texture>,
    conversion: Option<Arc<CommandList>>,
}

impl Swapchain {
    pub fn new(window: &Window, configuration: &Configuration) -> Result<Self, Error> {
        let Configuration { format, size: [width, height], .. } = *configuration;
        if !format.capabilities().blended {
            return Err(device::Error::Unsupported(format!("a window cannot show the format {format:?}")).into());
        }
        let (mut presenter, fewest_images): (Option<Box<dyn Presenter>>, _) = match window {
            Window::Headless => (None, 2),
            Window::X11(window) => (Some(Box::new(x11::Link::new(window.clone(), configuration.size)?)), 2),
            // A compositor may hold one image that it shows, and one that it will.
            Window::Wayland(window) => (Some(Box::new(wayland::Link::new(window, configuration)?)), 3),
        };
        let fills_alpha = !configuration.translucent && presenter.as_ref().is_some_and(|to| to.always_blends());
        let shape = TextureShape::flat(format, width, height);
        let new_image = |_| match presenter.as_deref_mut() {
            None => Ok(Image::direct(Texture::allocate(shape)?)),
            Some(to) if to.format() == as_stored(format) && !fills_alpha => Ok(Image::direct(share(to, shape)?)),
            Some(to) => {
                let drawn = Texture::allocate(shape)?;
                let converted = TextureShape { format: to.format(), ..shape };
                let shown = share(to, converted)?;
                Ok(Image { conversion: Some(conversion(&drawn, &shown)?), drawn, shown })
            }
        };
        let images = (0..configuration.images.max(fewest_images)).map(new_image).collect::<Result<Vec<_>, Error>>()?;
        if !configuration.is_storage {
            images.iter().for_each(|image| image.drawn.track_blank_tiles());
        }
        Ok(Self { images, presenter, fills_alpha, next: AtomicUsize::new(0) })
    }

    pub fn texture(&self, index: usize) -> &Arc<Texture> {
        &self.images[index].drawn
    }

    pub fn textures(&self) -> impl Iterator<Item = &Arc<Texture>> {
        self.images.iter().map(|image| &image.drawn)
    }

    /// The next image that `is_free` and that the window no longer needs, or `None` if there is none in time.
    pub fn acquire(&self, is_free: impl Fn(usize) -> bool, timeout: Duration) -> Result<Option<Acquired>, Error> {
        let next = self.next.load(Ordering::Relaxed);
        let candidates = Vec::from_iter((next..self.images.len()).chain(0..next).filter(|index| is_free(*index)));
        let acquired = match &self.presenter {
            Some(presenter) => presenter.acquire(&candidates, timeout)?,
            None => candidates.first().map(|&index| Acquired { index, resized: false }),
        };
        Ok(acquired.inspect(|acquired| self.next.store(acquired.index + 1, Ordering::Relaxed)))
    }

    /// What must run between the drawing of an image and [`Self::show`].
    pub fn conversion(&self, index: usize) -> Option<&Arc<CommandList>> {
        self.images[index].conversion.as_ref()
    }

    /// Hands an acquired image to the window. Nothing may write to it until it is acquired again.
    pub fn show(&self, index: usize) -> Result<(), Error> {
        let Some(presenter) = &self.presenter else { return Ok(()) };
        let shown = &self.images[index].shown;
        let start = shown.memory().as_ptr();
        let bytes = shown.shape().layout(Aspect::Color, 0).bytes() as usize;
        if self.fills_alpha {
            let alpha = presenter.format().channel_bits([false, false, false, true])[0];
            // SAFETY: the level lies in aligned memory, which only the conversion writes, and that is over.
            let pixels = unsafe { std::slice::from_raw_parts_mut(start.cast::<u32>(), bytes / 4) };
            pixels.iter_mut().for_each(|pixel| *pixel |= alpha);
        }
        // SAFETY: the level lies in the texture's memory, which nothing is writing.
        presenter.show(index, unsafe { std::slice::from_raw_parts(start, bytes) })
    }
}

impl Image {
    fn direct(texture: Arc<Texture>) -> Self {
        Self { drawn: texture.clone(), shown: texture, conversion: None }
    }
}

/// A texture in memory that the window's server has mapped too.
fn share(presenter: &mut dyn Presenter, shape: TextureShape) -> Result<Arc<Texture>, Error> {
    let file = File::from(memfd_create(c"nagapipe", MemfdFlags::CLOEXEC).map_err(std::io::Error::from)?);
    let texture = Texture::bind(shape, Memory::in_file(&file, shape.bytes() as usize)?.into())?;
    presenter.share(file, &shape.layout(Aspect::Color, 0))?;
    Ok(texture)
}

/// A window shows the numbers that are stored, whether or not they were encoded as sRGB on their way there.
fn as_stored(format: Format) -> Format {
    match format {
        Format::Bgra8UnormSrgb => Format::Bgra8Unorm,
        Format::Rgba8UnormSrgb => Format::Rgba8Unorm,
        other => other,
    }
}

/// Writes what a window would show of `drawn` to a texture of the same size and another format.
pub fn conversion(drawn: &Texture, shown: &Arc<Texture>) -> Result<Arc<CommandList>, device::Error> {
    let stored = TextureShape { format: as_stored(drawn.shape().format), ..*drawn.shape() };
    let source = TextureRegion::level(&Texture::bind(stored, drawn.memory().clone())?, Aspect::Color, 0);
    let target = TextureRegion::level(shown, Aspect::Color, 0);
    let blit = Transfer::Blit { source, target, mirrored: [false; 3], filter: Filter::Nearest };
    Ok(Arc::new(CommandList { commands: vec![Command::Transfer(blit)] }))
}
