//! What no front door lets a program see or do.

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::Settings;
use crate::address::AddressTable;
use crate::format::Format;
use crate::ir::{Builder, Fault, Routine};
use crate::ray::layout::Instance;
use crate::ray::{self, Ray};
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
    build.run(&runtime("1")).unwrap();
    let header = build.target.read::<ray::layout::Header>(0).unwrap();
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
    moved.run(&runtime).unwrap();
    assert_eq!(target.read::<ray::layout::Header>(0).unwrap().bounds, [[7.0; 3]; 2]);

    StructureBuild { target: target.clone(), source: Some(target.clone()), ..first.clone() }.run(&runtime).unwrap();
    assert!(bytes_of(&target) == bytes_of(&first.target));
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

/// The interpreter refuses any access outside the memory that it is given.
#[test]
fn no_bytes_in_a_structure_lead_a_ray_or_an_update_outside_it() {
    let runtime = runtime("1");
    let bottom = scattered(30);
    bottom.run(&runtime).unwrap();
    let address = BufferAddress::new(&runtime, bottom.target.clone()).unwrap();
    let to_world = [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
    let instance = Instance { to_world, index_and_mask: u32::MAX, offset_and_flags: 0, address: address.get() };
    let array = buffer_of([instance; 2].into_iter());
    let top = build_of(Leaves::Instances, Primitives::Instances { array, has_addresses: false }, 2);
    top.run(&runtime).unwrap();

    let (tracer, mut random) = (tracer(), random());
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
        let [first, second] = structures.each_ref().map(|bytes| [bytes.as_ptr() as u64, bytes.len() as u64]);
        let table = [[0, 0], first, second];
        let result = tracer.interpret(bytemuck::cast_slice(&table), &[&structures[0], &structures[1]], &mut [], 30_000);
        assert!(result == Ok(()) || (damage > 1 && result == Err(Fault::OutOfSteps)), "{result:?} with {damage}");
    }
}
