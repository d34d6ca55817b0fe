//! Whether the machine has an AMD GPU that this process may use.
//!
//! This looks at files only. Starting ROCr would tell more, but would cost every run as much time
//! as the program's own start.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const AMD_VENDOR: u32 = 0x1002;
/// PCI base classes: display controllers, and processing accelerators such as the MI300.
const GPU_CLASSES: [u32; 2] = [0x03, 0x12];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hardware {
    Absent,
    Usable,
    /// There is a GPU; this is why it cannot be used.
    Unusable(String),
}

impl Hardware {
    /// Looks at the `sys` and `dev` folders under `root`.
    pub fn probe(root: &Path) -> Self {
        let render_nodes = render_nodes(root);
        if render_nodes.is_empty() {
            return pci_gpu(root).map_or(Self::Absent, |address| {
                Self::Unusable(format!("the amdgpu driver does not offer the one at PCI address {address} for compute (is the driver loaded?)"))
            });
        }
        // One usable GPU is enough: a container is often given some of the machine's.
        let any_gpu = || {
            render_nodes
                .iter()
                .map(|node| open_device(node))
                .reduce(Result::or)
                .unwrap_or(Ok(()))
        };
        match open_device(&root.join("dev/kfd")).and_then(|()| any_gpu()) {
            Ok(()) => Self::Usable,
            Err(cause) => Self::Unusable(cause),
        }
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The render node of each GPU in the driver's topology.
fn render_nodes(root: &Path) -> Vec<PathBuf> {
    let render_node = |node: PathBuf| {
        let properties = fs::read_to_string(node.join("properties")).ok()?;
        let property = |name: &str| {
            let value = properties
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            value?.trim().parse::<u64>().ok()
        };
        property("simd_count").filter(|&count| count > 0)?;
        Some(root.join(format!("dev/dri/renderD{}", property("drm_render_minor")?)))
    };
    entries(&root.join("sys/devices/virtual/kfd/kfd/topology/nodes"))
        .into_iter()
        .filter_map(render_node)
        .collect()
}

/// The PCI address of the first AMD GPU, driven or not.
fn pci_gpu(root: &Path) -> Option<String> {
    let is_gpu = |device: &PathBuf| {
        let number = |name| {
            let text = fs::read_to_string(device.join(name)).ok()?;
            u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
        };
        number("vendor") == Some(AMD_VENDOR)
            && number("class").is_some_and(|class| GPU_CLASSES.contains(&(class >> 16)))
    };
    let device = entries(&root.join("sys/bus/pci/devices"))
        .into_iter()
        .find(is_gpu)?;
    Some(device.file_name()?.display().to_string())
}

fn open_device(path: &Path) -> Result<(), String> {
    File::options()
        .read(true)
        .write(true)
        .open(path)
        .map(drop)
        .map_err(|error| {
            let advice = match error.kind() {
                ErrorKind::NotFound => "; a container needs --device /dev/kfd --device /dev/dri",
                ErrorKind::PermissionDenied => "; join the group that owns it, usually render",
                _ => "",
            };
            format!("{} cannot be opened: {error}{advice}", path.display())
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    type Files<'a> = &'a [(&'a str, &'a str)];

    const RADEON: Files = &[
        ("sys/bus/pci/devices/0000:03:00.0/vendor", "0x1002\n"),
        ("sys/bus/pci/devices/0000:03:00.0/class", "0x030000\n"),
    ];
    const CPU_NODE: Files = &[(
        "sys/devices/virtual/kfd/kfd/topology/nodes/0/properties",
        "cpu_cores_count 8\nsimd_count 0\ndrm_render_minor 0\n",
    )];
    const GPU_NODES: Files = &[
        (
            "sys/devices/virtual/kfd/kfd/topology/nodes/1/properties",
            "simd_count 416\ndrm_render_minor 128\n",
        ),
        (
            "sys/devices/virtual/kfd/kfd/topology/nodes/2/properties",
            "simd_count 416\ndrm_render_minor 129\n",
        ),
    ];
    const KFD: Files = &[("dev/kfd", "")];

    fn probe(machine: &[Files]) -> Hardware {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in machine.concat() {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Hardware::probe(root.path())
    }

    fn assert_unusable(machine: &[Files], expected: &str) {
        let hardware = probe(machine);
        assert!(
            matches!(&hardware, Hardware::Unusable(cause) if cause.contains(expected)),
            "{hardware:?}"
        );
    }

    #[test]
    fn other_devices_and_an_idle_driver_are_no_gpu() {
        let others: Files = &[
            ("sys/bus/pci/devices/0000:01:00.0/vendor", "0x10de\n"),
            ("sys/bus/pci/devices/0000:01:00.0/class", "0x030000\n"),
            ("sys/bus/pci/devices/0000:02:00.1/vendor", "0x1002\n"),
            ("sys/bus/pci/devices/0000:02:00.1/class", "0x040300\n"),
        ];
        assert_eq!(probe(&[]), Hardware::Absent);
        assert_eq!(probe(&[others, CPU_NODE, KFD]), Hardware::Absent);
    }

    #[test]
    fn one_gpu_that_opens_is_enough() {
        let second: Files = &[("dev/dri/renderD129", "")];
        assert_eq!(
            probe(&[RADEON, CPU_NODE, GPU_NODES, KFD, second]),
            Hardware::Usable
        );
    }

    #[test]
    fn a_gpu_that_cannot_be_used_has_a_cause() {
        let accelerator: Files = &[RADEON[0], (RADEON[1].0, "0x120000\n")];
        assert_unusable(&[RADEON], "0000:03:00.0");
        assert_unusable(&[accelerator, CPU_NODE, KFD], "is the driver loaded");
        assert_unusable(&[GPU_NODES], "dev/kfd cannot be opened");
        assert_unusable(&[RADEON, GPU_NODES, KFD], "--device /dev/dri");
    }
}
