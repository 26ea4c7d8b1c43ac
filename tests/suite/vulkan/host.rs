//! The driver is a guest in its program, whatever that does with its memory, its threads and its end.
//!
//! As in `gpu`, the `unsafe` blocks without a note hold Vulkan calls and nothing else.

use ash::vk;

use super::DRIVER;
use super::commands::run_on_words;
use super::gpu::{Gpu, WHITE};
use super::programs::{loader, rerun};

#[test]
fn a_program_may_exit_while_its_shaders_compile() {
    if (0..3).all(|_| rerun(&[]).is_some()) {
        return;
    }
    extern "C" fn linger() {
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    // SAFETY: the function lasts as long as the process. Being first here, it runs after any of the driver's.
    unsafe { libc::atexit(linger) };
    let entry = loader();
    let gpu = Gpu::new(&entry);
    let (pass, bindings) = (gpu.pass(&[&gpu.image(1)], 0), gpu.bindings(&[]));
    gpu.graphics(WHITE, &bindings, &pass);
    // SAFETY: it only ends the process, from a thread that has no compilation of its own to wait for.
    std::thread::spawn(|| unsafe { libc::exit(0) }).join().unwrap();
}

#[test]
fn an_endless_loop_loses_the_device_and_a_new_one_works() {
    if let Some(printed) = rerun(&["--timeout", "0.5"]) {
        return assert!(printed.contains("`compute` ran for more than 500ms"), "{printed}");
    }
    let entry = loader();
    let halve = "WORDS void main() { while (words[0] % 2 == 0) words[0] /= 2; }";
    assert_eq!(run_on_words(&Gpu::new(&entry), &[0], halve), Err(vk::Result::ERROR_DEVICE_LOST));
    assert_eq!(run_on_words(&Gpu::new(&entry), &[24], halve), Ok(vec![3]));
}

#[test]
fn a_forked_child_may_exit_while_its_parent_compiles() {
    if rerun(&[]).is_some() {
        return;
    }
    // The library, linked into this program, has a guard of its own.
    let library = nagapipe::internal::device::Device::new(&nagapipe::Settings::from_env().unwrap()).unwrap();
    library.expect_draws();
    Gpu::new(&loader()).image(1);
    let mut status = -1;
    // SAFETY: the child does nothing but exit.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(20);
            libc::exit(0);
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0);
}

#[test]
fn a_panic_loses_the_device_and_a_new_one_works() {
    if rerun(&[]).is_some() {
        return;
    }
    let gpu = Gpu::new(&loader());
    // The driver panics at a null buffer.
    gpu.record(None, |commands| unsafe { gpu.device.cmd_fill_buffer(commands, vk::Buffer::null(), 0, 4, 0) });
    assert_eq!(unsafe { gpu.device.queue_wait_idle(gpu.queue) }, Err(vk::Result::ERROR_DEVICE_LOST));
    assert_eq!(run_on_words(&Gpu::new(&gpu.entry), &[1], "WORDS void main() { words[0]++; }"), Ok(vec![2]));
}

#[test]
fn a_vertex_buffer_starts_the_compiler_and_a_storage_image_does_not() {
    if rerun(&[]).is_some() {
        return;
    }
    let (gpu, format) = (Gpu::new(&loader()), vk::Format::R32_UINT);
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let before = threads();
    gpu.image_with(
        vk::ImageCreateInfo::default().format(format).usage(vk::ImageUsageFlags::STORAGE).array_layers(1),
        format,
    );
    assert_eq!(threads(), before);
    gpu.buffer(&[0]);
    assert!(threads() > before);
}

#[test]
fn freed_memory_is_given_back_although_a_command_buffer_names_it() {
    let gpu = Gpu::open(&DRIVER);
    let buffer = gpu.buffer(&vec![1; 1 << 20]);
    let resident_pages = || {
        let mut pages = [0u8; 1024];
        // SAFETY: it only looks, and there is a byte for each page.
        unsafe { libc::mincore(buffer.words.cast(), 4 << 20, pages.as_mut_ptr()) };
        pages.iter().filter(|page| *page & 1 == 1).count()
    };
    gpu.run(|commands| unsafe { gpu.device.cmd_fill_buffer(commands, buffer.handle, 0, vk::WHOLE_SIZE, 2) });
    assert!(resident_pages() > 0);
    unsafe {
        gpu.device.destroy_buffer(buffer.handle, None);
        gpu.device.free_memory(buffer.memory, None);
    }
    assert_eq!(resident_pages(), 0);
}
