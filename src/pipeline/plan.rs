//! Decides, from a pipeline's state and its shaders' interfaces, which stages it has and what each does.

use super::cover::Cover;
use super::geometry::GeometryStage;
use super::mesh::{MeshStage, PrimitiveRows, Rows};
use super::samples::SamplePattern;
use super::setup::Figure;
use super::shading::Shading;
use super::state::{LineMode, PolygonMode, RenderState, Topology};
use super::tessellation::{ControlStage, EvaluationStage, PatchFormat};
use super::varyings::Varyings;
use super::vertex::{VertexStage, VertexStream};
use super::vertex_format::{LinkedFormat, RasterFormat, VertexFormat, VertexLayout};
use crate::Error;
use crate::limits::VARYINGS;
use crate::shader::{BuiltIn, Capture, Domain, Interface, Interpolation, PrimitiveKind, Semantic, Spacing};

/// The interfaces of a pipeline's shaders.
#[derive(Clone, Copy)]
pub struct Interfaces<'a> {
    /// The vertex shader's or the mesh shader's.
    pub first: &'a Interface,
    pub has_meshes: bool,
    /// The control shader's and the evaluation shader's.
    pub tessellation: Option<[&'a Interface; 2]>,
    pub geometry: Option<&'a Interface>,
    pub fragment: Option<&'a Interface>,
}

pub struct Plan {
    pub streams: Vec<VertexStream>,
    /// It has one of these two.
    pub vertex: Option<VertexStage>,
    pub mesh: Option<Mesh>,
    pub tessellation: Option<Tessellation>,
    pub geometry: Option<GeometryStage>,
    /// What the last of those stages gives, and the layout of its vertices.
    pub produced: PrimitiveKind,
    pub layout: VertexLayout,
    /// Where transform feedback puts each of a vertex's captured words, in the order of buffer and offset.
    pub captures: Vec<Capture>,
    /// Whether some shader can tell a primitive's number.
    pub numbers_primitives: bool,
    /// The varying that set-up fills with that number.
    pub primitive_id: Option<u32>,
    pub varyings: Varyings,
    pub cover: Cover,
    /// `None` where running the fragment shader would change nothing.
    pub shading: Option<Shading>,
}

pub struct Mesh {
    pub stage: MeshStage,
    pub primitives: PrimitiveRows,
}

pub struct Tessellation {
    pub control: ControlStage,
    pub mode: TessellationMode,
    pub evaluation: EvaluationStage,
}

/// How the tessellator cuts a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TessellationMode {
    pub domain: Domain,
    pub spacing: Spacing,
    /// Of triangles, seen with u to the right and v upwards.
    pub clockwise: bool,
    pub points: bool,
}

impl TessellationMode {
    /// Either shader may declare each mode.
    fn new([control, evaluation]: [&Interface; 2], state: &RenderState) -> Result<Self, Error> {
        let [control, evaluation] = [&control.primitive, &evaluation.primitive];
        Ok(Self {
            domain: evaluation.domain.or(control.domain).ok_or_else(|| lacks("a domain"))?,
            spacing: evaluation.spacing.or(control.spacing).unwrap_or(Spacing::Equal),
            clockwise: evaluation.clockwise.or(control.clockwise).unwrap_or(false) == state.primitive.lower_left_domain,
            points: evaluation.point_mode || control.point_mode,
        })
    }

    pub fn produces(self) -> PrimitiveKind {
        match self.domain {
            _ if self.points => PrimitiveKind::Point,
            Domain::Isolines => PrimitiveKind::Line,
            Domain::Triangles | Domain::Quads => PrimitiveKind::Triangle,
        }
    }
}

fn lacks(what: &str) -> Error {
    Error::Compile(format!("its execution modes lack {what}"))
}

impl Plan {
    pub fn new(state: &RenderState, shaders: Interfaces, has_shortcuts: bool) -> Result<Self, Error> {
        state.check()?;
        let mode = shaders.tessellation.map(|both| TessellationMode::new(both, state)).transpose()?;
        let emitter = shaders.geometry.or(shaders.has_meshes.then_some(shaders.first));
        let produced = produced_kind(state.primitive.topology, mode, emitter)?;
        let drawn = match (produced, state.primitive.polygon_mode) {
            (PrimitiveKind::Triangle, PolygonMode::Line) => PrimitiveKind::Line,
            (PrimitiveKind::Triangle, PolygonMode::Point) => PrimitiveKind::Point,
            _ => produced,
        };
        let line_mode = (drawn == PrimitiveKind::Line).then_some(state.primitive.line.mode);
        let mut cover = Cover { skips_occluded: has_shortcuts, ..cover(state, drawn, line_mode)? };
        let fragment = shaders.fragment.filter(|_| !state.primitive.discard);
        fragment.map_or(Ok(()), check_inputs)?;
        let smooths_lines = line_mode == Some(LineMode::Smooth);
        let shading = fragment.and_then(|shader| Shading::new(state, shader, smooths_lines, &mut cover));
        let varyings = shading.as_ref().map(|shading| shading.fragment.varyings.clone()).unwrap_or_default();

        let last = shaders.geometry.or(shaders.tessellation.map(|[_, it]| it)).unwrap_or(shaders.first);
        let (captured, captures): (Vec<_>, Vec<_>) = captures(last).into_iter().unzip();
        let layout = VertexLayout {
            varyings: varyings.0.len() as u32,
            clip_distances: last.clip_distances,
            cull_distances: last.cull_distances,
            has_point_size: drawn == PrimitiveKind::Point && last.writes(BuiltIn::PointSize),
            has_layer: last.writes(BuiltIn::Layer),
            has_viewport: last.writes(BuiltIn::ViewportIndex),
            captured: captured.len() as u32,
        };
        // From the last stage back, each writes what the one after it reads.
        let mut format = VertexFormat::Raster(RasterFormat {
            layout,
            varyings: varyings.0.iter().map(|varying| (varying.source, varying.interpolation)).collect(),
            captured,
            unclipped_depth: state.primitive.unclipped_depth,
            negative_depth: state.primitive.negative_depth,
        });
        let geometry = shaders.geometry.map(|shader| geometry(shader, &mut format)).transpose()?;
        let tessellation = shaders.tessellation.zip(mode).map(|(both, mode)| tessellation(both, mode, &mut format));
        let (vertex, streams, mesh) = if shaders.has_meshes {
            let stage = mesh(shaders.first, format)?;
            let primitives = PrimitiveRows::new(&stage.primitives, produced, layout, &varyings);
            (None, Vec::new(), Some(Mesh { stage, primitives }))
        } else {
            let (stage, streams) = VertexStage::new(shaders.first, &state.attributes, format);
            (Some(stage), streams, None)
        };

        let mut readers = shaders.tessellation.into_iter().flatten().chain(shaders.geometry).chain(fragment);
        Ok(Plan {
            streams,
            vertex,
            mesh,
            tessellation: tessellation.transpose()?,
            primitive_id: varyings.built_in(BuiltIn::PrimitiveId).filter(|_| emitter.is_none()),
            geometry,
            produced,
            layout,
            captures,
            numbers_primitives: readers.any(|shader| shader.reads(BuiltIn::PrimitiveId)),
            varyings,
            cover,
            shading,
        })
    }

    /// The words of a vertex that a primitive takes from its provoking one alone.
    pub fn flat_words(&self) -> impl Iterator<Item = usize> {
        let varyings = (VertexLayout::VARYINGS..).zip(&self.varyings.0);
        let flat = varyings.filter(|(_, varying)| varying.interpolation == Interpolation::Flat);
        flat.map(|(word, _)| word).chain(self.layout.layer())
    }
}

/// A batch has rows for no more.
fn check_inputs(fragment: &Interface) -> Result<(), Error> {
    let inputs = &fragment.inputs;
    if inputs.len() as u32 > 4 * VARYINGS || inputs.iter().any(|input| input.location >= VARYINGS) {
        return Err(Error::Compile(format!("a fragment shader's inputs take more than {VARYINGS} locations")));
    }
    Ok(())
}

fn produced_kind(
    topology: Topology,
    tessellation: Option<TessellationMode>,
    emitter: Option<&Interface>,
) -> Result<PrimitiveKind, Error> {
    let assembled = match (topology.kind(), tessellation) {
        (Some(kind), None) => kind,
        (None, Some(mode)) => mode.produces(),
        _ => return Err(Error::Unsupported("patches need tessellation shaders, and those need patches".into())),
    };
    emitter.map_or(Ok(assembled), |shader| shader.primitive.emits.ok_or_else(|| lacks("a primitive to emit")))
}

/// With every test early. [`Shading::new`] moves what has to wait for the shader.
fn cover(state: &RenderState, drawn: PrimitiveKind, line_mode: Option<LineMode>) -> Result<Cover, Error> {
    let count = state.multisample.samples;
    let standard = SamplePattern::standard(count);
    let standard = standard.ok_or_else(|| Error::Unsupported(format!("there is no {count}x multisampling")))?;
    let samples = match (line_mode, state.multisample.locations) {
        // These cover all of a pixel's samples or none.
        (Some(LineMode::Bresenham | LineMode::Smooth), _) => standard.moved_to([SamplePattern::CENTRE; _]),
        (_, Some(locations)) => standard.moved_to(locations),
        (_, None) => standard,
    };
    Ok(Cover {
        figure: if drawn == PrimitiveKind::Triangle { Figure::Triangle } else { Figure::Parallelogram },
        samples,
        sample_mask: state.multisample.mask & ((1 << count) - 1),
        test: state.depth_stencil.filter(|test| test.uses_depth() || test.stencil.is_some()),
        lists: false,
        counts: false,
        skips_occluded: false,
    })
}

fn captures(shader: &Interface) -> Vec<(Semantic, Capture)> {
    let own = shader.outputs.iter().filter_map(|output| Some((output.semantic(), output.capture?)));
    let built_ins = shader.captured_built_ins.iter().map(|&(name, at, place)| (Semantic::BuiltIn(name, at), place));
    let mut all: Vec<_> = own.chain(built_ins).collect();
    all.sort_by_key(|(_, place)| (place.buffer, place.offset));
    all
}

/// Replaces the `format` that a stage writes by the one that it reads, and gives both.
fn link(shader: &Interface, format: &mut VertexFormat) -> (LinkedFormat, VertexFormat) {
    let input = LinkedFormat(shader.primitive.vertex_inputs.clone());
    (input.clone(), std::mem::replace(format, VertexFormat::Linked(input)))
}

fn geometry(shader: &Interface, format: &mut VertexFormat) -> Result<GeometryStage, Error> {
    let (input, output) = link(shader, format);
    let most_vertices = shader.primitive.output_vertices.ok_or_else(|| lacks("a number of vertices"))?;
    let invocations = shader.primitive.invocations.unwrap_or(1);
    Ok(GeometryStage { input, output, invocations, most_vertices, streams: shader.primitive.streams.clone() })
}

fn mesh(shader: &Interface, output: VertexFormat) -> Result<MeshStage, Error> {
    let rows = |outputs: &[Semantic], length: Option<u32>| {
        let length = length.ok_or_else(|| lacks("a number of vertices or primitives"))?;
        Ok::<_, Error>(Rows { format: LinkedFormat(outputs.into()), length })
    };
    let modes = &shader.primitive;
    Ok(MeshStage {
        vertices: rows(&modes.vertex_outputs, modes.output_vertices)?,
        primitives: rows(&modes.primitive_outputs, modes.output_primitives)?,
        output,
    })
}

fn tessellation(
    [control, evaluation]: [&Interface; 2],
    mode: TessellationMode,
    format: &mut VertexFormat,
) -> Result<Tessellation, Error> {
    let control_points = control.primitive.output_vertices.or(evaluation.primitive.output_vertices);
    let patch = PatchFormat::new(control, control_points.ok_or_else(|| lacks("a number of control points"))?);
    let (input, output) = link(control, format);
    Ok(Tessellation {
        control: ControlStage { input, output: patch.clone() },
        mode,
        evaluation: EvaluationStage { input: patch, domain: mode.domain, output },
    })
}
