//! What no front door lets a program see or do.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::Settings;
use crate::address::AddressTable;
use crate::format::Format;
use crate::ir::{Builder, Fault, Routine};
use crate::ray::layout::{Header, Instance};
use crate::ray::{self, Ray};
use crate::resource::IndexFormat;
use crate::runtime::BufferAddress;
use std::sync::Arc;

fn runtime(threads: &str) -> Arc<Runtime> {
    Arc::new(Runtime::new(&Settings { threads: threads.parse().unwrap(), ..Settings::default() }, None).unwrap())
}

fn random() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::default())
}

fn buffer_of<T: bytemuck::Pod>(values: impl ExactSizeIterator<Item = T>) -> BufferSlice {
    let buffer = BufferSlice::allocate(values.len() * size_of::<T>()).unwrap();
    values.enumerate().for_each(|(at, value)| buffer.write(at * size_of::<T>(), value));
    buffer
}

fn bytes_of(structure: &BufferSlice) -> Vec<u8> {
    (0..copy::measure(structure, StructureProperty::Bytes) as usize).filter_map(|at| structure.read::<u8>(at)).collect()
}

fn build_of(leaves: Leaves, primitives: Primitives, count: u32) -> StructureBuild {
    let target = BufferSlice::allocate(leaves.most_bytes(count.into()) as usize).unwrap();
    StructureBuild { target, source: None, leaves, geometries: vec![Geometry { primitives, count, is_opaque: true }] }
}

fn triangles(count: u32, mut coordinate: impl FnMut(u32) -> f32) -> StructureBuild {
    let vertices = buffer_of((0..9 * count).map(|at| coordinate(at / 9)));
    let format = Positions::of(Format::Rgb32Float).unwrap();
    let triangles = Triangles { vertices, stride: 12, format, indices: None, transform: None };
    build_of(Leaves::Triangles, Primitives::Triangles(triangles), count)
}

fn scattered(count: u32) -> StructureBuild {
    let mut random = random();
    triangles(count, |_| random.random_range(-1.0..1.0))
}

/// Untransformed ones, of the structures at these addresses.
fn instances(addresses: &[u64]) -> StructureBuild {
    let to_world = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
    let instance = |&address| Instance { to_world, index_and_mask: u32::MAX, offset_and_flags: 0, address };
    let array = buffer_of(addresses.iter().map(instance));
    build_of(Leaves::Instances, Primitives::Instances { array, has_addresses: false }, addresses.len() as u32)
}

fn header_after(runtime: &Runtime, build: &StructureBuild) -> Header {
    build.run(runtime).unwrap();
    build.target.read(0).unwrap()
}

#[test]
fn a_structure_has_the_same_bytes_on_any_number_of_threads() {
    let [one, several] = ["1", "7"].map(|threads| {
        let build = scattered(20_000);
        build.run(&runtime(threads)).unwrap();
        bytes_of(&build.target)
    });
    assert!(one == several);
}

#[test]
fn the_most_lopsided_tree_fits_its_room_and_its_levels() {
    let build = triangles(600, |triangle| 1.12f32.powi(triangle as i32 - 300));
    let header = header_after(&runtime("1"), &build);
    assert!(header.bytes as usize <= build.target.size());
    assert_eq!(header.bounds, [-300, 299].map(|power| [1.12f32.powi(power); 3]));
}

#[test]
fn an_update_of_a_compacted_copy_follows_the_vertices_there_and_back() {
    let runtime = runtime("2");
    let first = scattered(500);
    first.run(&runtime).unwrap();
    let target = BufferSlice::allocate(bytes_of(&first.target).len()).unwrap();
    let moved =
        StructureBuild { target: target.clone(), source: Some(first.target.clone()), ..triangles(500, |_| 7.0) };
    assert_eq!(header_after(&runtime, &moved).bounds, [[7.0; 3]; 2]);

    StructureBuild { target: target.clone(), source: Some(target.clone()), ..first.clone() }.run(&runtime).unwrap();
    assert!(bytes_of(&target) == bytes_of(&first.target));
}

#[test]
fn an_update_brings_back_an_infinite_triangle_but_not_an_inactive_one() {
    let runtime = runtime("1");
    let first = triangles(3, |triangle| [0.0, f32::INFINITY, f32::NAN][triangle as usize]);
    assert_eq!(header_after(&runtime, &first).bounds, [[0.0; 3]; 2]);
    let finite = triangles(3, |triangle| triangle as f32);
    let update = StructureBuild { source: Some(first.target), ..finite };
    assert_eq!(header_after(&runtime, &update).bounds, [[0.0; 3], [1.0; 3]]);
}

#[test]
fn vertices_are_indexed_decoded_and_transformed() {
    let runtime = runtime("1");
    let halves = [-1.0, 0.0, 0.0, 9.0, 0.0, 1.0, 0.0, 9.0].map(|number| half::f16::from_f32(number).to_bits());
    let cases = [
        (Format::Rg32Float, buffer_of([-1.0f32, 0.0, 0.0, 1.0].into_iter())),
        (Format::Rgba16Float, buffer_of(halves.into_iter())),
        (Format::Rg16Snorm, buffer_of([i16::MIN, 0, 0, i16::MAX].into_iter())),
        (Format::Rgb8Snorm, buffer_of([i8::MIN, 0, 0, 0, i8::MAX, 0].into_iter())),
    ];
    for (format, vertices) in cases {
        // The second triangle has a vertex past the buffer's end.
        let indices = buffer_of([0u16, 1, 1, 0, 1, 2].into_iter());
        let transform = buffer_of([[2.0f32, 0.0, 0.0, 0.0], [0.0, 3.0, 0.0, 0.0], [0.0, 0.0, 1.0, 5.0]].into_iter());
        let triangles = Triangles {
            stride: vertices.size() / 2,
            vertices,
            format: Positions::of(format).unwrap(),
            indices: Some((indices, IndexFormat::U16)),
            transform: Some(transform),
        };
        let header = header_after(&runtime, &build_of(Leaves::Triangles, Primitives::Triangles(triangles), 2));
        assert_eq!((header.primitives, header.bounds), (1, [[-2.0, 0.0, 5.0], [0.0, 3.0, 5.0]]), "{format:?}");
    }
}

#[test]
fn a_serialised_structure_comes_back_with_the_addresses_that_the_program_put_in() {
    let runtime = runtime("1");
    let [old, new] = [[7 << 32, 0, 8 << 32], [17 << 32, 0, 18 << 32]].map(|addresses| instances(&addresses));
    [&old, &new].iter().for_each(|build| build.run(&runtime).unwrap());
    assert_eq!(copy::measure(&old.target, StructureProperty::Addresses), 2);

    let bytes = copy::measure(&old.target, StructureProperty::SerializedBytes);
    let serialized = BufferSlice::allocate(bytes as usize).unwrap();
    copy::serialize(&runtime, &old.target, &serialized, &[1; IDENTITY_BYTES]).unwrap();
    // Vulkan puts them after the identity, two sizes and their count.
    for offset in [3, 4].map(|word| IDENTITY_BYTES + 8 * word) {
        serialized.write(offset, serialized.read::<u64>(offset).unwrap() + (10 << 32));
    }
    let target = BufferSlice::allocate(old.target.size()).unwrap();
    copy::deserialize(&runtime, &serialized, &target).unwrap();
    assert!(bytes_of(&target) == bytes_of(&new.target));
}

#[test]
fn a_ray_ends_in_a_structure_that_is_an_instance_of_itself() {
    let runtime = runtime("1");
    let target = instances(&[0]).target;
    let address = BufferAddress::new(&runtime, target.clone()).unwrap();
    StructureBuild { target: target.clone(), ..instances(&[address.get()]) }.run(&runtime).unwrap();
    assert_eq!(trace(&[bytes_of(&target), bytes_of(&target)]), Ok(()));
}

/// Traces rays through the structure in the second entry of the table that is its argument, and asks for all results.
fn tracer() -> Routine {
    Builder::build("tracer", 4, |f| {
        let table = AddressTable { entries: f.args(), bytes: f.constant(3 * 16) };
        let query = ray::Query::at(f.scratch(ray::Query::bytes_for(f.lanes())));
        let spread = f.lane().signed().to_f32() * 0.1;
        query.reset();
        query.start(Ray {
            structure: [0, 2].map(|word| f.constant(word)),
            flags: f.lane() & 2,
            mask: f.constant(0xFF),
            origin: [spread, -spread, f.constant(-3.0)],
            direction: [0.01, 0.02, 1.0].map(|component| f.constant(component)),
            range: [0.0, 9.0].map(|end| f.constant(end)),
        });
        f.repeat(|done| {
            f.exit_if(!query.proceed(table), done);
            query.confirm_triangle();
        });
        query.intersection(true, table).vertices();
    })
}

/// The structures are at the first two addresses. The interpreter refuses any access outside them.
fn trace(structures: &[Vec<u8>; 2]) -> Result<(), Fault> {
    let [first, second] = structures.each_ref().map(|bytes| [bytes.as_ptr() as u64, bytes.len() as u64]);
    let table = [[0, 0], first, second];
    tracer().interpret(bytemuck::cast_slice(&table), &[&structures[0], &structures[1]], &mut [], 30_000)
}

#[test]
fn no_bytes_in_a_structure_lead_a_ray_or_an_update_outside_it() {
    let runtime = runtime("1");
    let bottom = scattered(30);
    bottom.run(&runtime).unwrap();
    let address = BufferAddress::new(&runtime, bottom.target.clone()).unwrap();
    let top = instances(&[address.get(); 2]);
    top.run(&runtime).unwrap();

    let mut random = random();
    for damage in 0..40 {
        let structures = [&bottom, &top].map(|build| {
            let mut bytes = bytes_of(&build.target);
            // The header and the root's children matter most.
            for _ in 0..damage / 2 {
                let at = [0, 320 + 4 * random.random_range(0..16), random.random_range(0..bytes.len())][damage % 3];
                bytes[at] = random.random();
            }
            let target = buffer_of(bytes.iter().copied());
            StructureBuild { source: Some(target.clone()), target, ..build.clone() }.run(&runtime).unwrap();
            bytes
        });
        let result = trace(&structures);
        assert!(result == Ok(()) || (damage > 1 && result == Err(Fault::OutOfSteps)), "{result:?} with {damage}");
    }
}
