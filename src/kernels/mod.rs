//! The runtime's own kernels, compiled ahead of time from `transfer.hip` by `make kernels`, so that
//! neither building nor starting the runtime needs a GPU compiler.

use rosehip_code_object::TargetId;

/// The largest workgroup of these kernels. A row of several groups must use this size.
pub const GROUP_SIZE: usize = 256;
/// What one work-item moves at a time. Each row must have this many work-items at least.
pub const VECTOR_BYTES: usize = 16;

/// Each target's name and its compressed bundle.
const IMAGES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kernel_images.rs"));

/// As [`IMAGES`], from `gws.hip`.
const GWS_IMAGES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/gws_images.rs"));

/// The bundle that suits `device` best.
pub fn image_for(device: &TargetId) -> Option<&'static [u8]> {
    best_of(IMAGES, device)
}

/// The bundle that sets up a GWS barrier, if the kernels of `device` meet at one.
pub fn gws_image_for(device: &TargetId) -> Option<&'static [u8]> {
    best_of(GWS_IMAGES, device)
}

fn best_of(images: &[(&str, &'static [u8])], device: &TargetId) -> Option<&'static [u8]> {
    device.best_match(
        images
            .iter()
            .filter_map(|&(name, image)| Some((name.parse().ok()?, image))),
    )
}

#[cfg(test)]
mod tests {
    use rosehip_code_object::{Metadata, select};

    use super::*;

    #[test]
    fn only_gpus_that_meet_at_gws_set_it_up() {
        let sets_up = |processor: &str| {
            let device: TargetId = processor.parse().unwrap();
            gws_image_for(&device).is_some_and(|image| {
                let metadata = Metadata::parse(&select(image, &device).unwrap()).unwrap();
                metadata.kernel("rosehip_set_up_gws").is_some()
            })
        };
        assert!(
            ["gfx900", "gfx908", "gfx90a", "gfx1010", "gfx1036"]
                .into_iter()
                .all(sets_up)
        );
        assert!(
            !["gfx942", "gfx950", "gfx1100", "gfx1201"]
                .into_iter()
                .any(sets_up)
        );
    }

    #[test]
    fn every_gpu_gets_all_kernels_with_plain_arguments() {
        let processors = IMAGES
            .iter()
            .map(|(name, _)| *name)
            .filter(|n| !n.ends_with("generic"));
        assert!(processors.clone().count() > 40);
        for processor in processors {
            let device: TargetId = processor.parse().unwrap();
            let code = select(image_for(&device).unwrap(), &device).unwrap();
            let metadata = Metadata::parse(&code).unwrap();
            for name in ["copy", "copy_rows", "fill", "fill_rows", "store"] {
                let kernel = metadata.kernel(&format!("rosehip_{name}")).unwrap();
                let explicit = kernel.args.iter().filter(|arg| !arg.kind.is_hidden());
                let offsets: Vec<u32> = explicit.map(|arg| arg.offset).collect();
                let count = if name.ends_with("rows") { 5 } else { 4 };
                assert_eq!(offsets, [0, 8, 16, 24, 32][..count], "{processor}");
                assert_eq!(kernel.max_flat_workgroup_size as usize, GROUP_SIZE);
                assert_eq!(kernel.private_segment_size, 0);
            }
            let has_images = !["gfx942", "gfx950", "gfx1250", "gfx1251"].contains(&processor);
            let texels = metadata.kernel("rosehip_copy_texels");
            let scratch = texels.map(|kernel| kernel.private_segment_size);
            assert_eq!(scratch, has_images.then_some(0), "{processor}");
        }
    }
}
