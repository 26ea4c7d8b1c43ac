//! A shader in its stage: the variants of its code, and the table of resources that it runs with.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::code_cache::Routines;
use super::{Compiled, Runtime};
use crate::Error;
use crate::ir::Routine;
use crate::jit::{self, Scratch};
use crate::pipeline::compute;
use crate::pipeline::resources::{NO_KEYS, Slot, Variant, is_indexed, shapes_code};
use crate::pipeline::workgroup::invocations;
use crate::resource::{Bindings, Held, Resource};
use crate::shader::{self, Interface, ResourceKind, Shader, Stage};

type Lowering = dyn Fn(&Shader, &Variant, u32) -> Result<Routine, shader::Error> + Send + Sync;

/// One entry point of a SPIR-V module.
#[derive(Clone, Debug)]
pub struct ShaderSource<'a> {
    /// What messages call the shader.
    pub name: &'a str,
    pub spirv: Cow<'a, [u32]>,
    pub entry: &'a str,
    /// The ids and bits of specialisation constants.
    pub constants: Vec<(u32, u64)>,
}

/// `Args` are what the stage's routines take.
pub struct Program<Args> {
    pub name: String,
    pub lanes: u32,
    stage: Stage,
    shader: Arc<Shader>,
    lowering: Arc<Lowering>,
    variants: Arc<Routines<Variant>>,
    /// The code of a shader that has no images, and so no other variant.
    only: OnceLock<Compiled<Args>>,
    timeout: Duration,
    is_new: AtomicBool,
}

/// How many registers hold a value, where the settings leave it open.
///
/// A shader is mostly one chain of dependent operations, and the CPU looks only some hundred ahead, so each further
/// register runs nearly for nothing until values spill. It does cost compile time, and idle lanes in small draws.
fn registers(interface: &Interface, stage: Stage, has_spare_registers: bool) -> u32 {
    let samples = interface.resources.iter().any(shapes_code);
    let is_short = interface.size < 400;
    match stage {
        // A product has independent sums enough, and they fill the registers.
        _ if interface.cooperative_matrices => 1,
        // Most patches have few vertices.
        Stage::TessellationControl | Stage::TessellationEvaluation => 1,
        Stage::Vertex | Stage::Geometry if is_short && !interface.loops => 1,
        Stage::Vertex | Stage::Geometry => 2,
        Stage::Task | Stage::Mesh if is_short || invocations(interface) < 32 => 1,
        Stage::Task | Stage::Mesh => 2,
        // Often the only invocation: the last step of a reduction.
        Stage::Compute if invocations(interface) == 1 => 1,
        Stage::Compute if !compute::shares_vectors(interface) && invocations(interface) < 64 => {
            (invocations(interface) / 16 + 1).min(2)
        }
        // The traversal overlaps the steps of a vector's rays.
        _ if interface.traces_rays => 4,
        Stage::Fragment if has_spare_registers && is_short => 4,
        // An engine's shader spills as it is, and LLVM would take seconds more.
        _ if interface.size > 6000 => 2,
        // A filter is little but samples, whose chains overlap as it is.
        _ if interface.loops && (!samples || interface.size > 100) => 4,
        _ if !samples && interface.size > 300 => 4,
        _ => 2,
    }
}

/// Gives the shader a slot for each element.
#[inline]
fn bind_copies(declared: &shader::Resource, held: Held, table: &mut Vec<Slot>, variant: &mut Variant) {
    for element in 0..declared.count {
        if shapes_code(declared) {
            let (slot, keys) = held.with(element, |resource, _| resource.image_slot());
            table.push(slot);
            variant.push(keys);
        } else {
            table.push(held.with(element, Resource::buffer_slot));
        }
    }
}

/// Tells the shader where the elements' slots are.
fn bind_in_place(declared: &shader::Resource, held: Held, table: &mut Vec<Slot>, variant: &mut Variant) {
    let mut keys = Vec::new();
    table.extend(match held {
        Held::Array(array) => {
            array.append_keys(&mut keys);
            [array.slot(), Slot::default()]
        }
        Held::Value(resource, offset) => [Slot::ONE_FOLLOWS, resource.array_slot(offset, &mut keys)],
    });
    if shapes_code(declared) {
        variant.extend(keys.into_iter().chain([NO_KEYS]));
    }
}

impl<Args> Program<Args> {
    /// `lowering` builds a routine that takes `Args`, for a variant and a number of lanes.
    pub fn new(
        runtime: &Runtime,
        name: &str,
        stage: Stage,
        shader: Arc<Shader>,
        lowering: impl Fn(&Shader, &Variant, u32) -> Result<Routine, shader::Error> + Send + Sync + 'static,
    ) -> Self {
        let interface = shader.interface();
        let settings = &runtime.settings;
        let register_lanes = settings.vector_width.bits() / 32;
        let automatic = registers(interface, stage, runtime.compiler.has_spare_registers);
        let lanes = register_lanes * settings.registers.count().unwrap_or(automatic);
        Program {
            name: name.into(),
            lanes,
            stage,
            shader,
            lowering: Arc::new(lowering),
            variants: runtime.compiler.cache.table(),
            only: OnceLock::new(),
            timeout: runtime.settings.timeout.0.unwrap_or_default(),
            is_new: AtomicBool::new(true),
        }
    }

    /// Starts compiling, unless the code depends on what is bound.
    pub fn compile_ahead(&self, runtime: &Runtime) {
        if !self.interface().resources.iter().any(shapes_code) {
            self.variant(runtime, &Variant::new());
        }
    }

    /// True the first time.
    pub fn is_first_use(&self) -> bool {
        self.is_new.load(Relaxed) && self.is_new.swap(false, Relaxed)
    }

    pub fn interface(&self) -> &Interface {
        self.shader.interface()
    }

    fn variant(&self, runtime: &Runtime, variant: &Variant) -> Compiled<Args> {
        let start = || {
            let shader = self.shader.clone();
            let lowering = self.lowering.clone();
            let variant = variant.clone();
            let lanes = self.lanes;
            let build = move || lowering(&shader, &variant, lanes).map_err(|error| Error::Compile(error.to_string()));
            runtime.compiler.start_shader(&self.name, Box::new(build))
        };
        if variant.is_empty() {
            self.only.get_or_init(|| Compiled::new(start())).clone()
        } else {
            Compiled::new(runtime.compiler.cache.get(&self.variants, variant, start))
        }
    }

    /// Appends the shader's slots to `table`, and gives the code for what they hold.
    pub fn bind(&self, runtime: &Runtime, bindings: &Bindings, table: &mut Vec<Slot>) -> Compiled<Args> {
        let mut variant = Variant::new();
        for resource in &self.interface().resources {
            let held = || bindings.held(resource.set, resource.binding);
            match resource.kind {
                ResourceKind::PushConstants => {
                    let slot = |words| bytemuck::pod_read_unaligned::<Slot>(bytemuck::cast_slice(words));
                    table.extend(bindings.push_constants(self.stage).chunks_exact(4).map(slot));
                }
                ResourceKind::AddressTable => table.push(runtime.addresses.slot()),
                _ if is_indexed(resource) => bind_in_place(resource, held(), table, &mut variant),
                _ => bind_copies(resource, held(), table, &mut variant),
            }
        }
        self.variant(runtime, &variant)
    }

    /// Runs one of this program's variants.
    ///
    /// # Safety
    ///
    /// As for [`Compiled::call`].
    #[inline]
    pub unsafe fn call(&self, variant: &Compiled<Args>, args: &Args, scratch: &mut Scratch) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { variant.wait()?.call(args, scratch) }.map_err(|error| match error {
            jit::Error::Stopped => Error::Timeout { shader: self.name.clone(), limit: self.timeout },
            other => other.into(),
        })
    }
}
