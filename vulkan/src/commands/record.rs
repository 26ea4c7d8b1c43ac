//! The commands that are recorded in a command buffer.

use ash::vk;

use crate::acceleration;
use crate::record::{self, draw, dynamic, feedback, pass, query, state, transfer};

table! {
    V1_0 [] {
        PFN_vkCmdExecuteCommands => record::execute,
        PFN_vkCmdBindPipeline => state::pipeline,
        PFN_vkCmdBindDescriptorSets => record::bindings::descriptor_sets,
        PFN_vkCmdPushConstants => record::bindings::push_constants,
        PFN_vkCmdBindVertexBuffers => state::vertex_buffers,
        PFN_vkCmdBindIndexBuffer => state::index_buffer,
        PFN_vkCmdSetViewport => dynamic::viewports,
        PFN_vkCmdSetScissor => dynamic::scissors,
        PFN_vkCmdSetLineWidth => dynamic::line_width,
        PFN_vkCmdSetDepthBias => dynamic::depth_bias,
        PFN_vkCmdSetBlendConstants => dynamic::blend_constant,
        PFN_vkCmdSetStencilCompareMask => dynamic::stencil_read_mask,
        PFN_vkCmdSetStencilWriteMask => dynamic::stencil_write_mask,
        PFN_vkCmdSetStencilReference => dynamic::stencil_reference,
        PFN_vkCmdBeginRenderPass => pass::begin::<vk::SubpassContents>,
        PFN_vkCmdNextSubpass => pass::next::<vk::SubpassContents>,
        PFN_vkCmdEndRenderPass => pass::end,
        PFN_vkCmdClearAttachments => pass::clear_attachments,
        PFN_vkCmdDraw => draw::draw,
        PFN_vkCmdDrawIndexed => draw::indexed,
        PFN_vkCmdDrawIndirect => draw::indirect::<{ draw::VERTICES }>,
        PFN_vkCmdDrawIndexedIndirect => draw::indirect::<{ draw::INDICES }>,
        PFN_vkCmdDispatch => draw::dispatch,
        PFN_vkCmdDispatchIndirect => draw::dispatch_indirect,
        PFN_vkCmdCopyBuffer => transfer::copy_buffer,
        PFN_vkCmdFillBuffer => transfer::fill_buffer,
        PFN_vkCmdUpdateBuffer => transfer::update_buffer,
        PFN_vkCmdCopyBufferToImage => transfer::buffer_to_image,
        PFN_vkCmdCopyImageToBuffer => transfer::image_to_buffer,
        PFN_vkCmdCopyImage => transfer::copy_image,
        PFN_vkCmdResolveImage => transfer::resolve_image,
        PFN_vkCmdBlitImage => transfer::blit_image,
        PFN_vkCmdClearColorImage => transfer::clear_image::<vk::ClearColorValue>,
        PFN_vkCmdClearDepthStencilImage => transfer::clear_image::<vk::ClearDepthStencilValue>,
        PFN_vkCmdPipelineBarrier => record::sync::barrier,
        PFN_vkCmdSetEvent => record::sync::set_event::<1, vk::PipelineStageFlags>,
        PFN_vkCmdResetEvent => record::sync::set_event::<0, vk::PipelineStageFlags>,
        PFN_vkCmdWaitEvents => record::sync::wait_events,
        PFN_vkCmdBeginQuery => query::begin,
        PFN_vkCmdEndQuery => query::end,
        PFN_vkCmdWriteTimestamp => query::timestamp::<vk::PipelineStageFlags>,
        PFN_vkCmdResetQueryPool => query::reset,
        PFN_vkCmdCopyQueryPoolResults => query::copy_results,
        PFN_vkCmdSetDepthBounds => dynamic::depth_bounds,
    }
    V1_1 [khr::device_group] {
        PFN_vkCmdDispatchBase => draw::dispatch_base,
        PFN_vkCmdSetDeviceMask,
    }
    V1_2 [khr::create_renderpass2] {
        PFN_vkCmdBeginRenderPass2 => pass::begin::<&vk::SubpassBeginInfo>,
        PFN_vkCmdNextSubpass2 => pass::next2,
        PFN_vkCmdEndRenderPass2 => pass::end2,
    }
    V1_2 [khr::draw_indirect_count] {
        PFN_vkCmdDrawIndirectCount => draw::indirect_count::<{ draw::VERTICES }>,
        PFN_vkCmdDrawIndexedIndirectCount => draw::indirect_count::<{ draw::INDICES }>,
    }
    V1_3 [ext::extended_dynamic_state2] {
        PFN_vkCmdSetRasterizerDiscardEnable => dynamic::discard,
        PFN_vkCmdSetDepthBiasEnable => dynamic::biased,
        PFN_vkCmdSetPrimitiveRestartEnable => dynamic::restart,
    }
    V1_3 [ext::extended_dynamic_state] {
        PFN_vkCmdSetCullMode => dynamic::cull,
        PFN_vkCmdSetFrontFace => dynamic::front_face,
        PFN_vkCmdSetPrimitiveTopology => dynamic::topology,
        PFN_vkCmdSetViewportWithCount => dynamic::all_viewports,
        PFN_vkCmdSetScissorWithCount => dynamic::all_scissors,
        PFN_vkCmdSetDepthTestEnable => dynamic::depth_test,
        PFN_vkCmdSetDepthWriteEnable => dynamic::depth_write,
        PFN_vkCmdSetDepthCompareOp => dynamic::depth_compare,
        PFN_vkCmdSetDepthBoundsTestEnable => dynamic::bounds_test,
        PFN_vkCmdSetStencilTestEnable => dynamic::stencil_test,
        PFN_vkCmdSetStencilOp => dynamic::stencil_ops,
        PFN_vkCmdBindVertexBuffers2 => state::vertex_buffers2,
    }
    V1_3 [khr::copy_commands2] {
        PFN_vkCmdCopyBuffer2 => transfer::copy_buffer2,
        PFN_vkCmdCopyBufferToImage2 => transfer::buffer_to_image2,
        PFN_vkCmdCopyImageToBuffer2 => transfer::image_to_buffer2,
        PFN_vkCmdCopyImage2 => transfer::copy_image2,
        PFN_vkCmdResolveImage2 => transfer::resolve_image2,
        PFN_vkCmdBlitImage2 => transfer::blit_image2,
    }
    V1_3 [khr::dynamic_rendering] {
        PFN_vkCmdBeginRendering => pass::begin_rendering,
        PFN_vkCmdEndRendering => pass::end,
    }
    V1_4 [khr::line_rasterization, ext::line_rasterization] {
        PFN_vkCmdSetLineStippleKHR => dynamic::stipple,
    }
    V1_4 [khr::maintenance5] {
        PFN_vkCmdBindIndexBuffer2KHR => state::index_buffer2,
    }
    V1_3 [khr::synchronization2] {
        PFN_vkCmdPipelineBarrier2 => record::sync::barrier2,
        PFN_vkCmdSetEvent2 => record::sync::set_event::<1, &vk::DependencyInfo>,
        PFN_vkCmdResetEvent2 => record::sync::set_event::<0, vk::PipelineStageFlags2>,
        PFN_vkCmdWaitEvents2 => record::sync::wait_events2,
        PFN_vkCmdWriteTimestamp2 => query::timestamp::<vk::PipelineStageFlags2>,
    }
    V1_4 [khr::push_descriptor] {
        PFN_vkCmdPushDescriptorSetKHR => record::bindings::push_descriptors,
        PFN_vkCmdPushDescriptorSetWithTemplateKHR => record::bindings::push_template,
    }
    V1_4 [khr::maintenance6] {
        PFN_vkCmdBindDescriptorSets2KHR => record::bindings::descriptor_sets2,
        PFN_vkCmdPushConstants2KHR => record::bindings::push_constants2,
        PFN_vkCmdPushDescriptorSet2KHR => record::bindings::push_descriptors2,
        PFN_vkCmdPushDescriptorSetWithTemplate2KHR => record::bindings::push_template2,
    }
    [ext::conditional_rendering] {
        PFN_vkCmdBeginConditionalRenderingEXT => state::begin_condition,
        PFN_vkCmdEndConditionalRenderingEXT => state::end_condition,
    }
    [ext::transform_feedback] {
        PFN_vkCmdBindTransformFeedbackBuffersEXT => feedback::bind,
        PFN_vkCmdBeginTransformFeedbackEXT => feedback::begin,
        PFN_vkCmdEndTransformFeedbackEXT => feedback::end,
        PFN_vkCmdDrawIndirectByteCountEXT => feedback::draw_byte_count,
        PFN_vkCmdBeginQueryIndexedEXT => query::begin_in_stream,
        PFN_vkCmdEndQueryIndexedEXT => query::end_in_stream,
    }
    V1_4 [khr::dynamic_rendering_local_read] {
        PFN_vkCmdSetRenderingAttachmentLocationsKHR => pass::locations,
        // An input attachment is read through its descriptor.
        PFN_vkCmdSetRenderingInputAttachmentIndicesKHR,
    }
    [ext::attachment_feedback_loop_dynamic_state] {
        PFN_vkCmdSetAttachmentFeedbackLoopEnableEXT,
    }
    [ext::color_write_enable] {
        PFN_vkCmdSetColorWriteEnableEXT => dynamic::color_writes,
    }
    [ext::extended_dynamic_state2] {
        PFN_vkCmdSetPatchControlPointsEXT => dynamic::patch_vertices,
        PFN_vkCmdSetLogicOpEXT => dynamic::logic_op,
    }
    [ext::extended_dynamic_state3] {
        PFN_vkCmdSetTessellationDomainOriginEXT => dynamic::lower_left_domain,
        PFN_vkCmdSetDepthClampEnableEXT => dynamic::clamp_depth,
        PFN_vkCmdSetPolygonModeEXT => dynamic::polygon_mode,
        PFN_vkCmdSetRasterizationSamplesEXT => dynamic::samples,
        PFN_vkCmdSetSampleMaskEXT => dynamic::sample_mask,
        PFN_vkCmdSetAlphaToCoverageEnableEXT => dynamic::alpha_to_coverage,
        PFN_vkCmdSetAlphaToOneEnableEXT => dynamic::alpha_to_one,
        PFN_vkCmdSetLogicOpEnableEXT => dynamic::logic,
        PFN_vkCmdSetColorBlendEnableEXT => dynamic::blended,
        PFN_vkCmdSetColorBlendEquationEXT => dynamic::equations,
        PFN_vkCmdSetColorWriteMaskEXT => dynamic::write_masks,
        PFN_vkCmdSetRasterizationStreamEXT => dynamic::stream,
        PFN_vkCmdSetDepthClipEnableEXT => dynamic::clip_depth,
        PFN_vkCmdSetSampleLocationsEnableEXT => dynamic::moved_samples,
        PFN_vkCmdSetProvokingVertexModeEXT => dynamic::provoking_vertex,
        PFN_vkCmdSetLineRasterizationModeEXT => dynamic::line_mode,
        PFN_vkCmdSetLineStippleEnableEXT => dynamic::stippled,
        PFN_vkCmdSetDepthClipNegativeOneToOneEXT => dynamic::negative_depth,
    }
    [ext::depth_bias_control] {
        PFN_vkCmdSetDepthBias2EXT => dynamic::depth_bias2,
    }
    [ext::mesh_shader] {
        PFN_vkCmdDrawMeshTasksEXT => draw::meshes,
        PFN_vkCmdDrawMeshTasksIndirectEXT => draw::indirect::<{ draw::WORKGROUPS }>,
        PFN_vkCmdDrawMeshTasksIndirectCountEXT => draw::indirect_count::<{ draw::WORKGROUPS }>,
    }
    [ext::multi_draw] {
        PFN_vkCmdDrawMultiEXT => draw::multi,
        PFN_vkCmdDrawMultiIndexedEXT => draw::multi_indexed,
    }
    [ext::sample_locations] {
        PFN_vkCmdSetSampleLocationsEXT => dynamic::sample_locations,
    }
    [ext::vertex_input_dynamic_state] {
        PFN_vkCmdSetVertexInputEXT => dynamic::vertex_input,
    }
    [khr::acceleration_structure] {
        PFN_vkCmdBuildAccelerationStructuresKHR => acceleration::build,
        PFN_vkCmdBuildAccelerationStructuresIndirectKHR: refused,
        PFN_vkCmdCopyAccelerationStructureKHR => acceleration::copy,
        PFN_vkCmdCopyAccelerationStructureToMemoryKHR => acceleration::serialize,
        PFN_vkCmdCopyMemoryToAccelerationStructureKHR => acceleration::deserialize,
        PFN_vkCmdWriteAccelerationStructuresPropertiesKHR => acceleration::measure,
    }
}
