//! Subgroups have eight invocations at every width, and a fragment's has its quad.

use super::spirv::{compute_shader, run};
use super::{GROUP, WIDTHS, fragment};

const EXTENSIONS: [&str; 8] =
    ["vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "clustered", "quad", "extended_types_int64"];

/// Checks `expression` in the invocations whose ids are not multiples of three. `expected` is given an id, and the ids
/// of the active invocations of its subgroup.
fn check(expression: &str, expected: impl Fn(u32, &[u32]) -> u32) {
    let vendor = |name: &str| if name.starts_with("extended") { "EXT" } else { "KHR" };
    let require = |name| format!("#extension GL_{}_shader_subgroup_{name} : require\n", vendor(name));
    let declarations = EXTENSIONS.map(require).concat() + "#extension GL_ARB_gpu_shader_int64 : require\n";
    let words = compute_shader(&declarations, &format!("if (id % 3 != 0) result = uint({expression});"));
    let is_active = |id: &u32| !id.is_multiple_of(3);
    let result = |id: u32| expected(id, &Vec::from_iter((id / 8 * 8..).take(8).filter(is_active)));
    let expected = Vec::from_iter((0..GROUP as u32).map(|id| if is_active(&id) { result(id) } else { 0 }));
    WIDTHS.iter().for_each(|gpu| assert_eq!(run(gpu, &words), expected, "{expression}"));
}

#[test]
fn built_ins_describe_subgroups_of_eight() {
    check("gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID + 100 * gl_NumSubgroups", |id, _| id + 800);
    check("gl_SubgroupGtMask.x + 256 * gl_SubgroupLeMask.x", |id, _| {
        256 - (2 << (id % 8)) + 256 * ((2 << (id % 8)) - 1)
    });
}

#[test]
fn votes_and_ballots_count_active_invocations_alone() {
    let bits = |ids: &[u32]| ids.iter().map(|id| 1 << (id % 8)).sum::<u32>();
    check("subgroupBallot(true).x + 256 * uint(subgroupElect())", |id, all| bits(all) + 256 * u32::from(id == all[0]));
    check("uint(subgroupAny(id % 24 < 1 || id == 20)) + 2 * uint(subgroupAll(id % 3 > 0))", |id, _| {
        u32::from(id / 8 == 2) + 2
    });
    check("subgroupAllEqual(vec2(id % 3 == 0, id / 12))", |_, all| all.iter().all(|id| id / 12 == all[0] / 12).into());
    check("subgroupBallotExclusiveBitCount(subgroupBallot(true))", |id, all| {
        all.partition_point(|&other| other < id) as u32
    });
    check("subgroupBallotFindMSB(subgroupBallot(true))", |_, all| all[all.len() - 1] % 8);
}

#[test]
fn reductions_and_scans_skip_inactive_invocations() {
    let before = |id: u32, all: &[u32]| Vec::from_iter(all.iter().copied().filter(|&other| other < id));
    check("subgroupAdd(float(id)) + 1000 * subgroupMin(int(id))", |_, all| all.iter().sum::<u32>() + 1000 * all[0]);
    check("subgroupInclusiveAdd(uint64_t(id) << 31) >> 31", |id, all| before(id + 1, all).iter().sum());
    check("subgroupExclusiveMul(id % 5 + 1)", |id, all| before(id, all).iter().map(|id| id % 5 + 1).product());
    check("subgroupClusteredXor(id, 4)", |id, all| {
        all.iter().filter(|&other| other / 4 == id / 4).fold(0, |a, b| a ^ b)
    });
}

#[test]
fn shuffles_give_zero_for_an_inactive_invocation() {
    let from = |source: u32, all: &[u32]| if all.contains(&source) { source } else { 0 };
    check("subgroupBroadcastFirst(id)", |_, all| all[0]);
    check("subgroupShuffle(id, id * id % 8)", |id, all| from(id / 8 * 8 + id * id % 8, all));
    check("subgroupShuffle(uint64_t(id), id * 5 % 8)", |id, all| from(id / 8 * 8 + id * 5 % 8, all));
    check("subgroupShuffleXor(float(id), 5) + 100 * subgroupQuadSwapVertical(id)", |id, all| {
        from(id ^ 5, all) + 100 * from(id ^ 2, all)
    });
}

#[test]
fn a_fragments_subgroup_is_its_quad_with_its_helpers() {
    let (found, _) = fragment::draw("", "return subgroupAdd(p.x) + 100 * f32(subgroupBallot(p.y % 2 == 0).x);");
    assert_eq!(found, fragment::picture(|x, _| 4 * (x & !1) + 2 + 300));
}
