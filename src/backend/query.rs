//! Query sets, which know what their queries count.

use std::sync::Arc;

use wgpu::wgt::{self, PipelineStatisticsTypes as Types};

use crate::device::{self, Counted, Statistic};

/// wgpu gives results in the order of its flags, which is the device's too.
const STATISTICS: [(Types, Statistic); 5] = [
    (Types::VERTEX_SHADER_INVOCATIONS, Statistic::VertexInvocations),
    (Types::CLIPPER_INVOCATIONS, Statistic::ClippingInvocations),
    (Types::CLIPPER_PRIMITIVES_OUT, Statistic::ClippingPrimitives),
    (Types::FRAGMENT_SHADER_INVOCATIONS, Statistic::FragmentInvocations),
    (Types::COMPUTE_SHADER_INVOCATIONS, Statistic::ComputeInvocations),
];

#[derive(Debug)]
pub struct QuerySet {
    pub queries: Arc<device::QuerySet>,
    /// A set of timestamps is never begun, so it counts nothing.
    pub counted: Counted,
}

impl QuerySet {
    pub fn new(ty: wgt::QueryType, count: u32) -> Self {
        match ty {
            wgt::QueryType::Occlusion | wgt::QueryType::Timestamp => {
                Self { queries: device::QuerySet::new(count, 1), counted: Counted::Samples }
            }
            wgt::QueryType::PipelineStatistics(types) => {
                let wanted = STATISTICS.into_iter().filter(|&(flag, _)| types.contains(flag));
                let reported = wanted.map(|(_, statistic)| 1 << statistic as u32).sum();
                Self { queries: device::QuerySet::statistics(count, reported), counted: Counted::Statistics }
            }
        }
    }
}
