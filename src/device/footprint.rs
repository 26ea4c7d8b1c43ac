//! The memory that a command reads and writes. It may say too much, and never too little.
//!
//! It goes by addresses, so resources that share memory are seen to.

use std::ops::Range;

use super::spans::{EVERYTHING, Spans};
use super::{
    Attachment, Bindings, Command, ComputeCommand, Dispatch, Held, Query, QueryCommand, RenderCommand, RenderPass,
    Resource, Set, Transfer,
};
use crate::shader::{Interface, ResourceKind};

/// A longer pass or array is not looked through, and counts as touching everything. Such a pass has work for all threads.
const MOST_COMMANDS: usize = 1024;
const MOST_ELEMENTS: u32 = 32;

#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Adding to a query is a read, since the order of additions does not matter.
    reads: Spans,
    writes: Spans,
    /// What a pass loads and stores a tile at a time.
    attachments: Spans,
}

impl Footprint {
    pub fn of(command: &Command) -> Self {
        let mut footprint = Self::default();
        match command {
            Command::Transfer(transfer) => footprint.add_transfer(transfer),
            Command::Render(pass) if pass.commands.len() <= MOST_COMMANDS => footprint.add_pass(pass),
            Command::Compute(commands) if commands.len() <= MOST_COMMANDS => footprint.add_dispatches(commands),
            Command::Render(_) | Command::Compute(_) | Command::Structure(_) => footprint.writes.add(EVERYTHING),
            Command::Query(command) => footprint.add_query(command),
        }
        footprint
    }

    /// Whether the order of the two commands matters.
    pub fn conflicts(&self, other: &Self) -> bool {
        self.attachments.overlaps(&other.attachments) || self.conflicts_within_a_pass(other)
    }

    /// Whether it matters beyond the order of draws in each tile, which a pass keeps.
    pub fn conflicts_within_a_pass(&self, other: &Self) -> bool {
        self.writes.overlaps(&other.writes) || self.changes_for(other) || other.changes_for(self)
    }

    fn changes_for(&self, other: &Self) -> bool {
        self.writes.overlaps(&other.reads)
            || self.attachments.overlaps(&other.reads)
            || self.attachments.overlaps(&other.writes)
    }

    pub fn add_all(&mut self, other: &Self) {
        self.reads.add_all(&other.reads);
        self.writes.add_all(&other.writes);
        self.attachments.add_all(&other.attachments);
    }

    fn add_transfer(&mut self, transfer: &Transfer) {
        let (read, written) = match transfer {
            Transfer::CopyBuffer { source, target } => (source.span(), first_bytes(target.span(), source.size())),
            Transfer::FillBuffer { target, .. } | Transfer::UpdateBuffer { target, .. } => (0..0, target.span()),
            Transfer::BufferToTexture { source, target } => (source.buffer.span(), target.texture.span()),
            Transfer::TextureToBuffer { source, target } => (source.texture.span(), target.buffer.span()),
            Transfer::Clear { target, .. } | Transfer::Decode { target } => (0..0, target.texture.span()),
            Transfer::CopyTexture { source, target }
            | Transfer::Blit { source, target, .. }
            | Transfer::Resolve { source, target } => (source.texture.span(), target.texture.span()),
        };
        self.reads.add(read);
        self.writes.add(written);
    }

    fn add_counting(&mut self, query: &Option<Query>) {
        query.iter().flat_map(Query::nest).for_each(|query| self.reads.add(query.span()));
    }

    fn add_query(&mut self, command: &QueryCommand) {
        match command {
            QueryCommand::Reset(set, range) => self.writes.add(set.span(range.clone())),
            QueryCommand::End(query) => self.writes.add(query.span()),
            QueryCommand::Timestamp(_) => self.writes.add(EVERYTHING),
            QueryCommand::Resolve { set, range, target, .. } => {
                self.writes.add(set.span(range.clone()));
                self.writes.add(target.span());
            }
        }
    }

    fn add_dispatches(&mut self, commands: &[ComputeCommand]) {
        let mut bindings = Bindings::default();
        let mut pipeline = None;
        for command in commands {
            match command {
                ComputeCommand::SetPipeline(new) => pipeline = Some(new),
                ComputeCommand::Bind(bind) => bindings.apply(bind),
                ComputeCommand::Require(condition) => self.reads.add(first_bytes(condition.value.span(), 4)),
                ComputeCommand::Count(query) => self.add_counting(query),
                ComputeCommand::Dispatch(size) => {
                    if let Dispatch::Indirect { arguments, .. } = size {
                        self.reads.add(first_bytes(arguments.span(), size_of::<[u32; 3]>()));
                    }
                    pipeline.inspect(|pipeline| self.add_shader(pipeline.interface(), &bindings));
                }
            }
        }
    }

    fn add_pass(&mut self, pass: &RenderPass) {
        pass.colors.iter().for_each(|color| self.add_attachment(color));
        self.add_attachment(&pass.depth);
        self.add_attachment(&pass.stencil);
        let mut bindings = Bindings::default();
        let mut pipeline = None;
        // Whether shaders or their bindings have changed since the last draw.
        let mut is_stale = true;
        for command in &pass.commands {
            match command {
                RenderCommand::Set(Set::Pipeline(new)) => pipeline = Some(new),
                RenderCommand::Set(Set::Bind(bind)) => bindings.apply(bind),
                RenderCommand::Set(set) => self.add_state(set),
                RenderCommand::DrawIndirect(draws) => {
                    draws.count.iter().chain([&draws.arguments]).for_each(|buffer| self.reads.add(buffer.span()));
                }
                RenderCommand::CopyCounter(copy) => {
                    copy.source.iter().for_each(|source| self.reads.add(first_bytes(source.span(), 4)));
                    self.writes.add(first_bytes(copy.target.span(), 4));
                }
                RenderCommand::Draw(_) | RenderCommand::Clear(_) => {}
            }
            is_stale |= matches!(command, RenderCommand::Set(Set::Pipeline(_) | Set::Bind(_)));
            if is_stale && matches!(command, RenderCommand::Draw(_) | RenderCommand::DrawIndirect(_)) {
                let shaders = pipeline.iter().flat_map(|pipeline| pipeline.interfaces());
                shaders.for_each(|interface| self.add_shader(interface, &bindings));
                is_stale = false;
            }
        }
    }

    fn add_attachment<Value>(&mut self, attachment: &Option<Attachment<Value>>) {
        let targets = attachment.iter().flat_map(|attachment| attachment.resolve.iter().chain([&attachment.target]));
        targets.for_each(|target| self.attachments.add(target.view.span()));
    }

    fn add_state(&mut self, set: &Set) {
        match set {
            Set::VertexBuffer(_, buffer) | Set::IndexBuffer(buffer, _) => {
                buffer.iter().for_each(|buffer| self.reads.add(buffer.span()));
            }
            Set::Query(_, query) => self.add_counting(query),
            Set::Condition(condition) => {
                condition.iter().for_each(|condition| self.reads.add(first_bytes(condition.value.span(), 4)));
            }
            Set::Capture(targets) => {
                let buffers = targets.iter().flat_map(|all| all.buffers.iter().flatten().chain([&all.cursors]));
                buffers.for_each(|buffer| self.writes.add(buffer.span()));
            }
            Set::Pipeline(_)
            | Set::Bind(_)
            | Set::Viewport(..)
            | Set::Scissor(..)
            | Set::DepthBounds(_)
            | Set::DepthBias(_)
            | Set::LineWidth(_)
            | Set::LineStipple(_)
            | Set::BlendConstant(_)
            | Set::StencilReference(_)
            | Set::StencilReadMask(_)
            | Set::StencilWriteMask(_) => {}
        }
    }

    fn add_shader(&mut self, interface: &Interface, bindings: &Bindings) {
        for declared in &interface.resources {
            let spans = if interface.side_effects && declared.writable { &mut self.writes } else { &mut self.reads };
            match (declared.kind, bindings.held(declared.set, declared.binding)) {
                (ResourceKind::PushConstants | ResourceKind::Sampler, _) => {}
                (ResourceKind::AddressTable, _) => spans.add(EVERYTHING),
                (_, Held::Value(resource, dynamic_offset)) => spans.add(resource.span(dynamic_offset)),
                (_, Held::Array(array)) => match array.count().min(declared.count) {
                    count @ ..=MOST_ELEMENTS => {
                        (0..count).for_each(|at| spans.add(array.with(at, |resource: &Resource| resource.span(0))));
                    }
                    _ => spans.add(EVERYTHING),
                },
            }
        }
    }
}

fn first_bytes(span: Range<usize>, bytes: usize) -> Range<usize> {
    span.start..span.end.min(span.start + bytes)
}
