//! What the driver says that it has, to whom, and that docs/vulkan.md says the same.
//!
//! As in `gpu`, the `unsafe` blocks hold Vulkan calls and nothing else.

use std::collections::BTreeSet;

use ash::vk;

use super::DRIVER;
use super::gpu::Gpu;
use super::programs::{loader, rerun};

const MANUAL: &str = include_str!("../../../docs/vulkan.md");

fn physical(instance: &ash::Instance) -> vk::PhysicalDevice {
    unsafe { instance.enumerate_physical_devices() }.unwrap()[0]
}

/// Without `VK_`.
fn extensions(instance: &ash::Instance) -> BTreeSet<String> {
    let offered = unsafe { instance.enumerate_device_extension_properties(physical(instance)) }.unwrap();
    offered.iter().map(|extension| extension.extension_name_as_c_str().unwrap().to_str().unwrap()[3..].into()).collect()
}

fn version(instance: &ash::Instance) -> String {
    let version = unsafe { instance.get_physical_device_properties(physical(instance)) }.api_version;
    format!("{}.{}", vk::api_version_major(version), vk::api_version_minor(version))
}

/// What is in backticks in the rows that start with this.
fn quoted(row: &str) -> impl Iterator<Item = &str> {
    MANUAL.lines().filter(move |line| line.starts_with(row)).flat_map(|line| line.split('`').skip(1).step_by(2))
}

#[test]
fn the_manual_has_the_version_the_extensions_and_the_missing_features() {
    let instance = Gpu::open(&DRIVER).instance;
    assert!(MANUAL.contains(&format!("| Vulkan | {},", version(&instance))));
    assert_eq!(BTreeSet::from_iter(quoted("| extensions").map(String::from)), extensions(&instance));

    let features = format!("{:?}", unsafe { instance.get_physical_device_features(physical(&instance)) });
    let missing = features.split([',', '{', '}']).filter_map(|field| field.trim().strip_suffix(": 0"));
    let missing = missing.filter(|name| !name.starts_with("sparse")).map(|name| name.replace('_', ""));
    let documented = quoted("| features of 1.0").map(str::to_lowercase);
    assert_eq!(BTreeSet::from_iter(documented), BTreeSet::from_iter(missing));
}

#[test]
fn no_conformance_is_claimed_and_wgpu_is_not_told_so() {
    let gpu = Gpu::open(&DRIVER);
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    unsafe { gpu.instance.get_physical_device_properties2(physical(&gpu.instance), &mut properties) };
    assert_eq!(properties.properties.device_name_as_c_str(), Ok(c"nagapipe"));
    assert_eq!(driver.conformance_version.major, 0);

    let wgpu = vk::ApplicationInfo::default().engine_name(c"wgpu-hal").api_version(vk::API_VERSION_1_3);
    let wgpu =
        unsafe { gpu.entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&wgpu), None) }.unwrap();
    assert_eq!(version(&wgpu), "1.1");
    assert_eq!(Vec::from_iter(&extensions(&gpu.instance) - &extensions(&wgpu)), ["KHR_driver_properties"]);
}

fn instance_for_zink(gpu: &Gpu) -> ash::Instance {
    let zink = vk::ApplicationInfo::default().engine_name(c"mesa zink").api_version(vk::API_VERSION_1_3);
    unsafe { gpu.entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&zink), None) }.unwrap()
}

#[test]
fn only_an_old_zink_is_not_offered_dynamic_vertex_input() {
    let gpu = Gpu::open(&DRIVER);
    let is_offered = |instance: &ash::Instance, is_new: bool| {
        let mut vertex_input = vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT::default();
        let mut maintenance5 = vk::PhysicalDeviceMaintenance5FeaturesKHR::default();
        let all = vk::PhysicalDeviceFeatures2::default().push_next(&mut vertex_input);
        let mut all = if is_new { all.push_next(&mut maintenance5) } else { all };
        unsafe { instance.get_physical_device_features2(physical(instance), &mut all) };
        vertex_input.vertex_input_dynamic_state == vk::TRUE
    };
    let zink = instance_for_zink(&gpu);
    assert_eq!(
        [is_offered(&gpu.instance, false), is_offered(&zink, true), is_offered(&zink, false)],
        [true, true, false]
    );
}

#[test]
fn zink_is_not_offered_the_format_that_would_decode_its_alpha() {
    let gpu = Gpu::open(&DRIVER);
    let zink = instance_for_zink(&gpu);
    let is_offered = |instance: &ash::Instance| {
        let format =
            unsafe { instance.get_physical_device_format_properties(physical(instance), vk::Format::R8G8_SRGB) };
        !format.optimal_tiling_features.is_empty()
    };
    assert_eq!([&gpu.instance, &zink].map(is_offered), [true, false]);
}

#[test]
fn a_device_has_only_the_commands_of_its_version_and_its_extensions() {
    let names = [
        c"vkCmdDraw",
        c"vkCreateSwapchainKHR",
        c"vkCmdSetCullMode",
        c"vkCmdSetCullModeEXT",
        c"vkCmdBeginRenderingEXT",
        c"vkCreateDevice",
    ];
    let given = |gpu: &Gpu| {
        names.map(|name| unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) }.is_some())
    };
    let gpu = Gpu::open(&DRIVER);
    assert_eq!(given(&gpu), [true, true, false, false, false, false]);
    assert_eq!(given(&gpu.with_everything()), [true, true, true, true, false, false]);
}

#[test]
fn a_command_of_a_physical_device_works_through_a_loader_that_is_older() {
    if rerun(&[]).is_some() {
        return;
    }
    let gpu = Gpu::new(&loader());
    let calibration = ash::khr::calibrated_timestamps::Instance::new(&gpu.entry, &gpu.instance);
    let domains = unsafe { calibration.get_physical_device_calibrateable_time_domains(physical(&gpu.instance)) };
    assert_eq!(domains.unwrap(), [vk::TimeDomainKHR::DEVICE, vk::TimeDomainKHR::CLOCK_MONOTONIC]);
}
