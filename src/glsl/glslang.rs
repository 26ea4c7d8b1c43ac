//! Calls glslang, the reference compiler, through its C interface.

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char};
use std::sync::Once;

use glslang_sys as sys;

use super::Stage;
use crate::cache::{Cache, Key};

/// The first error in glslang's log.
#[derive(Debug)]
pub struct Complaint {
    pub line: Option<usize>,
    pub message: String,
}

impl Complaint {
    /// Reads lines such as `ERROR: 0:12: 'x' : undeclared identifier`.
    fn from_log(log: &str) -> Complaint {
        let mut lines = log.split_once("ERROR: ").map_or(log, |(_, rest)| rest).trim().lines();
        let first = lines.next().unwrap_or_default();
        // The linker names the function on an indented line of its own.
        let error = &format!("{first}{}", lines.next().filter(|next| next.starts_with(' ')).unwrap_or_default());
        let located = error.strip_prefix("0:").and_then(|rest| rest.split_once(": "));
        let (line, message) = located.map_or((None, &**error), |(line, message)| (line.parse().ok(), message));
        let message = message.trim_start_matches("'' :").replace("' :", "':");
        Complaint { line, message: message.split_whitespace().collect::<Vec<_>>().join(" ") }
    }
}

/// Complaints are kept too, so that a shader which needs a second try does not start glslang on every run.
pub fn compile_cached(text: &str, stage: Stage, cache: &Cache) -> Result<Vec<u32>, Complaint> {
    let make = || {
        let log = |Complaint { line, message }| {
            format!("ERROR: 0:{}: {message}", line.map_or("?".into(), |line| line.to_string()))
        };
        let outcome = compile(text, stage, false).map(|words| bytemuck::cast_slice(&words).to_vec());
        Ok::<_, Infallible>(outcome.unwrap_or_else(|complaint| log(complaint).into()))
    };
    let Ok(entry) = cache.get_or_make(Key::of(&(text, stage)), make);
    match entry.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_ne_bytes()) {
        true => Ok(entry.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect()),
        false => Err(Complaint::from_log(&String::from_utf8_lossy(&entry))),
    }
}

/// Compiles Vulkan GLSL, in which uniforms may stand outside a block.
pub fn compile(text: &str, stage: Stage, with_lines: bool) -> Result<Vec<u32>, Complaint> {
    static START: Once = Once::new();
    // SAFETY: it has no preconditions, and comes before any other call.
    START.call_once(|| _ = unsafe { sys::glslang_initialize_process() });

    let code = CString::new(text).map_err(|error| Complaint::from_log(&error.to_string()))?;
    let limits = limits();
    let messages = sys::glslang_messages_t::SPV_RULES
        | sys::glslang_messages_t::VULKAN_RULES
        | sys::glslang_messages_t::RELAXED_ERRORS
        | sys::glslang_messages_t::SUPPRESS_WARNINGS;
    // Subgroup operations need Vulkan 1.1.
    let (client_version, target_language_version) = match stage {
        Stage::Compute => {
            (sys::glslang_target_client_version_t::Vulkan1_1, sys::glslang_target_language_version_t::SPIRV1_3)
        }
        _ => (sys::glslang_target_client_version_t::Vulkan1_0, sys::glslang_target_language_version_t::SPIRV1_0),
    };
    let input = sys::glslang_input_t {
        language: sys::glslang_source_t::GLSL,
        stage: match stage {
            Stage::Vertex => sys::glslang_stage_t::Vertex,
            Stage::Fragment => sys::glslang_stage_t::Fragment,
            Stage::Compute => sys::glslang_stage_t::Compute,
        },
        client: sys::glslang_client_t::Vulkan,
        client_version,
        target_language: sys::glslang_target_language_t::SPIRV,
        target_language_version,
        code: code.as_ptr(),
        default_version: 100,
        default_profile: sys::glslang_profile_t::None,
        force_default_version_and_profile: 0,
        forward_compatible: 0,
        messages,
        resource: &limits,
        callbacks: sys::glsl_include_callbacks_t {
            include_system: None,
            include_local: None,
            free_include_result: None,
        },
        callbacks_ctx: std::ptr::null_mut(),
    };
    let job = Job::new(&input);
    job.parse().and_then(|()| job.link()).map(|()| job.generate(with_lines)).map_err(|log| Complaint::from_log(&log))
}

/// One shader and the program that it is linked into. Both handles are valid until the drop.
struct Job<'a> {
    input: &'a sys::glslang_input_t,
    shader: *mut sys::glslang_shader_t,
    program: *mut sys::glslang_program_t,
}

impl<'a> Job<'a> {
    fn new(input: &'a sys::glslang_input_t) -> Job<'a> {
        // SAFETY: the input and the text that it points to outlive the job.
        unsafe { Job { input, shader: sys::glslang_shader_create(input), program: sys::glslang_program_create() } }
    }

    fn parse(&self) -> Result<(), String> {
        use sys::glslang_shader_options_t as Options;
        // The first two only excuse missing bindings and locations, as nothing asks glslang to map them.
        let options = Options::AUTO_MAP_BINDINGS | Options::AUTO_MAP_LOCATIONS | Options::VULKAN_RULES_RELAXED;
        // SAFETY: the shader and the input are valid, and the log lives as long as the shader.
        unsafe {
            sys::glslang_shader_set_options(self.shader, options.0);
            sys::glslang_shader_set_preprocessed_code(self.shader, self.input.code);
            outcome(sys::glslang_shader_parse(self.shader, self.input), sys::glslang_shader_get_info_log(self.shader))
        }
    }

    fn link(&self) -> Result<(), String> {
        // SAFETY: the shader is parsed, and the log lives as long as the program.
        unsafe {
            sys::glslang_program_add_shader(self.program, self.shader);
            let status = sys::glslang_program_link(self.program, self.input.messages.0);
            outcome(status, sys::glslang_program_get_info_log(self.program))
        }
    }

    fn generate(&self, with_lines: bool) -> Vec<u32> {
        // SAFETY: the options are flags, and pointers that may be null.
        let off = unsafe { std::mem::zeroed() };
        let mut options =
            sys::glslang_spv_options_t { generate_debug_info: with_lines, disable_optimizer: true, ..off };
        // SAFETY: the program is linked, and the vector has the room that glslang asks for.
        unsafe {
            sys::glslang_program_SPIRV_generate_with_options(self.program, self.input.stage, &mut options);
            let mut words = vec![0; sys::glslang_program_SPIRV_get_size(self.program)];
            sys::glslang_program_SPIRV_get(self.program, words.as_mut_ptr());
            words
        }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        // SAFETY: each handle is deleted once, the program before the shader that it refers to.
        unsafe {
            sys::glslang_program_delete(self.program);
            sys::glslang_shader_delete(self.shader);
        }
    }
}

/// # Safety
/// `log` is a C string.
unsafe fn outcome(status: i32, log: *const c_char) -> Result<(), String> {
    // SAFETY: the caller's promise.
    if status != 0 { Ok(()) } else { Err(unsafe { CStr::from_ptr(log) }.to_string_lossy().into_owned()) }
}

/// The limits that glslang checks in shaders, or shows to them as constants.
fn limits() -> sys::glslang_resource_t {
    sys::glslang_resource_t {
        max_vertex_attribs: 16,
        max_draw_buffers: 8,
        max_texture_coords: 8,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        max_samples: 4,
        max_texture_image_units: 16,
        max_vertex_texture_image_units: 16,
        max_combined_texture_image_units: 80,
        max_vertex_uniform_vectors: 4096,
        max_fragment_uniform_vectors: 4096,
        max_varying_vectors: 16,
        max_vertex_uniform_components: 16384,
        max_fragment_uniform_components: 16384,
        max_varying_floats: 64,
        max_varying_components: 64,
        max_vertex_output_components: 64,
        max_fragment_input_components: 64,
        max_image_units: 8,
        max_compute_work_group_count_x: 65535,
        max_compute_work_group_count_y: 65535,
        max_compute_work_group_count_z: 65535,
        max_compute_work_group_size_x: 1024,
        max_compute_work_group_size_y: 1024,
        max_compute_work_group_size_z: 64,
        min_program_texel_offset: -8,
        max_program_texel_offset: 7,
        limits: sys::glslang_limits_t::default(),
        // SAFETY: the other fields are integers.
        ..unsafe { std::mem::zeroed() }
    }
}
