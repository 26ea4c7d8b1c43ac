//! The commands that are recorded in a command buffer.

use ash::vk;

use crate::record::{self, draw, feedback, pass, state, transfer};

table! {
    V1_0 [] {
        PFN_vkCmdExecuteCommands => record::execute,
        PFN_vkCmdBindPipeline => state::pipeline,
        PFN_vkCmdBindDescriptorSets => record::bindings::descriptor_sets,
        PFN_vkCmdPushConstants => record::bindings::push_constants,
        PFN_vkCmdBindVertexBuffers => state::vertex_buffers,
        PFN_vkCmdBindIndexBuffer => state::index_buffer,
        PFN_vkCmdSetViewport => state::viewport,
        PFN_vkCmdSetScissor => state::scissor,
        PFN_vkCmdSetLineWidth => state::line_width,
        PFN_vkCmdSetDepthBias => state::depth_bias,
        PFN_vkCmdSetBlendConstants => state::blend_constant,
        PFN_vkCmdSetStencilCompareMask => state::stencil::<{ state::READ_MASK }>,
        PFN_vkCmdSetStencilWriteMask => state::stencil::<{ state::WRITE_MASK }>,
        PFN_vkCmdSetStencilReference => state::stencil::<{ state::REFERENCE }>,
        PFN_vkCmdBeginRenderPass => pass::begin::<vk::SubpassContents>,
        PFN_vkCmdNextSubpass => pass::next::<vk::SubpassContents>,
        PFN_vkCmdEndRenderPass => pass::end,
        PFN_vkCmdClearAttachments => pass::clear_attachments,
        PFN_vkCmdDraw => draw::draw,
        PFN_vkCmdDrawIndexed => draw::indexed,
        PFN_vkCmdDrawIndirect => draw::indirect::<false>,
        PFN_vkCmdDrawIndexedIndirect => draw::indirect::<true>,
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
        PFN_vkCmdBeginQuery => record::sync::begin_query,
        PFN_vkCmdEndQuery => record::sync::end_query,
        PFN_vkCmdWriteTimestamp => record::sync::timestamp::<vk::PipelineStageFlags>,
        PFN_vkCmdResetQueryPool => record::sync::reset_queries,
        PFN_vkCmdCopyQueryPoolResults => record::sync::copy_results,
        PFN_vkCmdSetDepthBounds,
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
        PFN_vkCmdDrawIndirectCount => draw::indirect_count::<false>,
        PFN_vkCmdDrawIndexedIndirectCount => draw::indirect_count::<true>,
    }
    // The Zink of Mesa 26 calls this without asking for its extension.
    V1_1 [] {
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
        PFN_vkCmdSetLineStippleKHR,
    }
    V1_4 [khr::maintenance5] {
        PFN_vkCmdBindIndexBuffer2KHR => state::index_buffer2,
    }
    V1_3 [khr::synchronization2] {
        PFN_vkCmdPipelineBarrier2 => record::sync::barrier2,
        PFN_vkCmdSetEvent2 => record::sync::set_event::<1, &vk::DependencyInfo>,
        PFN_vkCmdResetEvent2 => record::sync::set_event::<0, vk::PipelineStageFlags2>,
        PFN_vkCmdWaitEvents2 => record::sync::wait_events2,
        PFN_vkCmdWriteTimestamp2 => record::sync::timestamp::<vk::PipelineStageFlags2>,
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
        PFN_vkCmdBeginQueryIndexedEXT => record::sync::begin_stream_query,
        PFN_vkCmdEndQueryIndexedEXT => record::sync::end_stream_query,
    }
}
