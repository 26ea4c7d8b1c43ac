//! docs/features.md tells the truth about the adapter.

use nagapipe::wgpu;

/// The name and nagapipe's value in each row of the page's table.
fn documented() -> Vec<(String, String)> {
    let rows = include_str!("../../docs/features.md").lines().filter(|line| line.starts_with("| `"));
    let cells = rows.map(|row| Vec::from_iter(row.split('|').map(|cell| cell.trim().replace(['`', ','], ""))));
    cells.map(|cells| (cells[1].clone(), cells[2].clone())).collect()
}

fn adapter() -> wgpu::Adapter {
    let instance = nagapipe::instance_with(nagapipe::Settings::default());
    pollster::block_on(instance.request_adapter(&Default::default())).unwrap()
}

#[test]
fn the_table_has_every_feature_and_every_raised_limit() {
    let adapter = adapter();
    let mut actual = Vec::from_iter(adapter.features().iter_names().map(|(name, _)| (name.into(), "yes".into())));
    actual.sort();
    // Those limits of the adapter that WebGPU's defaults do not allow.
    adapter.limits().check_limits_with_fail_fn(&wgpu::Limits::defaults(), false, |name, value, _| {
        actual.push((name.into(), value.to_string()));
    });
    assert_eq!(documented(), actual);
}

#[test]
fn the_adapter_is_a_compliant_cpu_named_nagapipe() {
    let adapter = adapter();
    let info = adapter.get_info();
    assert_eq!((&*info.name, info.device_type), ("nagapipe", wgpu::DeviceType::Cpu));
    assert!(info.driver_info.starts_with("LLVM ") && info.driver_info.ends_with(", 256 bits"), "{}", info.driver_info);
    assert!(adapter.get_downlevel_capabilities().is_webgpu_compliant());
    assert!(wgpu::Limits::defaults().check_limits(&adapter.limits()));
}

#[test]
fn every_format_can_do_what_webgpu_guarantees() {
    let adapter = adapter();
    for format in nagapipe::internal::format::Format::ALL.iter().filter_map(|format| format.to_wgpu()) {
        let (actual, promised) =
            (adapter.get_texture_format_features(format), format.guaranteed_format_features(adapter.features()));
        assert!(actual.allowed_usages.contains(promised.allowed_usages), "{format:?}: {actual:?} {promised:?}");
        let mut flags = promised.flags;
        if !promised.allowed_usages.contains(wgpu::TextureUsages::RENDER_ATTACHMENT) {
            flags -= wgpu::TextureFormatFeatureFlags::BLENDABLE; // wgpu sets it for whatever can be filtered
        }
        assert!(actual.flags.contains(flags), "{format:?}: {actual:?} {promised:?}");
    }
}
