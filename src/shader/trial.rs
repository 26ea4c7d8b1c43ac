//! Lowers a program once for no stage, to refuse at once what cannot be lowered, and to see what it really uses.

use super::error::{Result, unsupported};
use super::program::{Home, Program, Slot};
use super::{
    Binding, BuiltIn, Environment, ImageOp, Interface, Outputs, Place, PrimitiveEnvironment, Semantic, Stage, lower,
};
use crate::ir::{Bool, Builder, Def, Memory, Op, Sharing, U32, UNCOUNTED, Word};
use std::cell::RefCell;
use std::collections::BTreeSet;

struct Observer<'f> {
    f: &'f Builder,
    inputs_read: Vec<bool>,
    built_ins_read: Vec<BuiltIn>,
    frag_coord: [bool; 4],
    chooses_places: bool,
    vertex_inputs: RefCell<BTreeSet<Semantic>>,
    stored: RefCell<BTreeSet<Semantic>>,
    streams: RefCell<BTreeSet<u32>>,
}

/// Completes the program's interface.
pub fn run(program: &mut Program) -> Result<()> {
    let builder = Builder::new("trial", 4);
    let f = &builder;
    let mut observer = Observer {
        f,
        inputs_read: vec![false; program.interface.inputs.len()],
        built_ins_read: Vec::new(),
        frag_coord: [false; 4],
        chooses_places: false,
        vertex_inputs: RefCell::default(),
        stored: RefCell::default(),
        streams: RefCell::default(),
    };
    let Outputs { built_ins: written, .. } = lower::lower(program, f, &mut observer)?;

    let (interface, mut read) = (&mut program.interface, observer.inputs_read.into_iter());
    interface.inputs.retain(|_| read.next() == Some(true));
    interface.built_ins_read = observer.built_ins_read;
    interface.built_ins_written = written.iter().map(|&(built_in, _)| built_in).collect();
    interface.frag_coord = observer.frag_coord;
    interface.chooses_places = observer.chooses_places;
    interface.primitive.vertex_inputs = Vec::from_iter(observer.vertex_inputs.take());
    interface.primitive.streams = Vec::from_iter(observer.streams.take());
    if program.stage == Stage::Mesh {
        keep_stored_outputs(interface, &observer.stored.take());
    }
    if interface.writes(BuiltIn::PrimitiveShadingRateKHR) {
        return Err(unsupported("shading rates"));
    }
    let counts = |def: &&Def| !matches!(def.op, Op::Const(_) | Op::Get(_)) && def.line != UNCOUNTED;
    interface.size = builder.finish().defs.iter().filter(counts).count();
    for global in &program.globals {
        let (Home::Input(slots) | Home::Output(slots)) = &global.home else { continue };
        for slot in slots {
            let Slot::BuiltIn(built_in, component, capture) = *slot else { continue };
            interface.captured_built_ins.extend(capture.map(|capture| (built_in, component, capture)));
            if !interface.reads(built_in) && !interface.writes(built_in) {
                continue;
            }
            note_distance(interface, built_in, component);
        }
    }
    Ok(())
}

/// A mesh shader's blocks declare every built-in, and only those that it stores to count.
fn keep_stored_outputs(interface: &mut Interface, stored: &BTreeSet<Semantic>) {
    interface.primitive.vertex_outputs.retain(|semantic| stored.contains(semantic));
    interface.primitive.primitive_outputs.retain(|semantic| stored.contains(semantic));
    for semantic in stored {
        let Semantic::BuiltIn(built_in, component) = *semantic else { continue };
        interface.built_ins_written.push(built_in);
        note_distance(interface, built_in, component);
    }
    interface.built_ins_written.dedup();
}

/// Components must come in order.
fn note_distance(interface: &mut Interface, built_in: BuiltIn, component: u32) {
    match built_in {
        BuiltIn::ClipDistance => interface.clip_distances = component + 1,
        BuiltIn::CullDistance => interface.cull_distances = component + 1,
        _ => {}
    }
}

impl<'f> Observer<'f> {
    fn unknown(&self) -> U32<'f> {
        self.f.lane()
    }
}

impl<'f> PrimitiveEnvironment<'f> for Observer<'f> {
    fn input(&self, semantic: Semantic, vertex: Option<U32<'f>>) -> Word<'f> {
        self.vertex_inputs.borrow_mut().extend(vertex.map(|_| semantic));
        self.unknown().word()
    }

    fn load_output(&self, _: Semantic, _: Option<U32<'f>>) -> Word<'f> {
        self.unknown().word()
    }

    fn store_output(&self, semantic: Semantic, _: Option<U32<'f>>, _: U32<'f>) {
        self.stored.borrow_mut().insert(semantic);
    }

    fn emit_vertex(&self, stream: u32, _: &Outputs<'f>) {
        self.streams.borrow_mut().insert(stream);
    }

    fn end_primitive(&self, _: u32) {}

    fn set_counts(&self, _: &[U32<'f>]) {}

    fn payload(&self, sharing: Sharing) -> Memory<'f> {
        self.f.args().address().memory(sharing)
    }
}

impl<'f> Environment<'f> for Observer<'f> {
    fn primitive(&self) -> &dyn PrimitiveEnvironment<'f> {
        self
    }

    fn input(&mut self, index: usize) -> Word<'f> {
        self.inputs_read[index] = true;
        self.unknown().word()
    }

    fn input_at(&mut self, index: usize, _: Place<'f>) -> Word<'f> {
        self.chooses_places = true;
        Environment::input(self, index)
    }

    fn built_in(&mut self, built_in: BuiltIn, component: u32) -> Word<'f> {
        if built_in == BuiltIn::FragCoord {
            self.frag_coord[component as usize] = true;
        }
        if !self.built_ins_read.contains(&built_in) {
            self.built_ins_read.push(built_in);
        }
        if built_in == BuiltIn::FrontFacing { self.helpers().word() } else { self.unknown().word() }
    }

    fn buffer(&mut self, _: Binding<'f>, sharing: Sharing) -> (Memory<'f>, U32<'f>) {
        (self.f.args().address().memory(sharing), self.unknown())
    }

    fn workgroup_memory(&mut self) -> Memory<'f> {
        self.f.scratch(0)
    }

    fn helpers(&mut self) -> Bool<'f> {
        self.f.active()
    }

    fn uses_levels_of_detail(&self) -> bool {
        true
    }

    fn image(&mut self, _: &ImageOp<'f>) -> [Word<'f>; 4] {
        [self.unknown().word(); 4]
    }
}
