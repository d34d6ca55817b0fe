//! Whether the machine has an AMD GPU that this process may use.
//!
//! This looks at files only. Starting ROCr would tell more, but would cost every run as much time
//! as the program's own start.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::finding::Finding;

const AMD_VENDOR: u32 = 0x1002;
/// PCI base classes: display controllers, and processing accelerators such as the MI300.
const GPU_CLASSES: [u32; 2] = [0x03, 0x12];
const NODES: &str = "sys/devices/virtual/kfd/kfd/topology/nodes";
const PASS_DEVICES: &str = "start the container with --device /dev/kfd --device /dev/dri";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hardware {
    Absent,
    Usable,
    /// There is a GPU; this is why it cannot be used.
    Unusable(Finding),
}

/// A GPU in the driver's topology.
pub struct Node {
    /// Such as gfx1100. Old drivers do not say.
    pub architecture: Option<String>,
    render_node: PathBuf,
}

impl Hardware {
    /// Looks at the `sys` and `dev` folders under `root`.
    pub fn probe(root: &Path) -> Self {
        let nodes = nodes(root);
        if nodes.is_empty() {
            return why_no_node(root).map_or(Self::Absent, Self::Unusable);
        }
        // One usable GPU is enough: a container is often given some of the machine's.
        let any_gpu = || {
            // Of those that do not open, one that is there says most.
            let mut paths: Vec<_> = nodes.iter().map(|node| &node.render_node).collect();
            paths.sort_by_key(|path| path.exists());
            let causes = ["render-node-missing", "render-node-not-permitted"];
            let opened = paths.iter().map(|path| open_device(root, path, causes));
            opened.reduce(Result::or).unwrap_or(Ok(()))
        };
        let causes = ["kfd-missing", "kfd-not-permitted"];
        match open_device(root, &root.join("dev/kfd"), causes).and_then(|()| any_gpu()) {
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

/// The GPUs that the driver offers for compute.
pub fn nodes(root: &Path) -> Vec<Node> {
    let read = |node: PathBuf| {
        let properties = fs::read_to_string(node.join("properties")).ok()?;
        let property = |name: &str| {
            let value = properties
                .lines()
                .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
            value?.trim().parse::<u64>().ok()
        };
        property("simd_count").filter(|&count| count > 0)?;
        let name = |n: u64| format!("gfx{}{:x}{:x}", n / 10_000, n / 100 % 100, n % 100);
        Some(Node {
            architecture: property("gfx_target_version").filter(|&n| n > 0).map(name),
            render_node: root.join(format!("dev/dri/renderD{}", property("drm_render_minor")?)),
        })
    };
    let folders = entries(&root.join(NODES));
    folders.into_iter().filter_map(read).collect()
}

/// Why the driver offers no GPU, if the machine has one.
fn why_no_node(root: &Path) -> Option<Finding> {
    // The driver does not describe a GPU to a process whose control group may not use it.
    let is_withheld = |node: &PathBuf| {
        fs::read(node.join("properties"))
            .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
    };
    if entries(&root.join(NODES)).iter().any(is_withheld) {
        return Some(Finding::fault(
            "gpu-withheld",
            "the driver withholds its GPUs from this container or job",
            format!("{PASS_DEVICES}, or ask the scheduler for a GPU"),
        ));
    }
    let address = pci_gpu(root)?;
    Some(if root.join("sys/module/amdgpu").exists() {
        Finding::fault(
            "driver-offers-no-gpu",
            format!(
                "the amdgpu driver does not offer the GPU at PCI address {address} for compute"
            ),
            "see `sudo dmesg | grep -E 'amdgpu|kfd'`; the GPU may need a newer kernel or its firmware",
        )
    } else {
        Finding::fault(
            "driver-not-loaded",
            format!("the amdgpu driver is not loaded for the GPU at PCI address {address}"),
            "run `sudo modprobe amdgpu` on the host, and see that neither a blacklist in \
             /etc/modprobe.d nor nomodeset keeps it out",
        )
    })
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

fn open_device(
    root: &Path,
    path: &Path,
    [missing, denied]: [&'static str; 2],
) -> Result<(), Finding> {
    let Err(error) = File::options().read(true).write(true).open(path) else {
        return Ok(());
    };
    let markers = [".dockerenv", "run/.containerenv", ".singularity.d"];
    let in_container = markers.iter().any(|marker| root.join(marker).exists());
    let (cause, fix) = match error.raw_os_error() {
        Some(libc::ENOENT) if in_container => (missing, PASS_DEVICES.to_owned()),
        Some(libc::ENOENT) => (
            missing,
            format!("run `sudo udevadm trigger`; or if this is a container, {PASS_DEVICES}"),
        ),
        Some(libc::EACCES) => (denied, how_to_join(root, path, in_container)),
        // A control group refuses, whatever the file's mode.
        Some(libc::EPERM) => (
            denied,
            format!("{PASS_DEVICES} rather than mounting them, or ask the scheduler for a GPU"),
        ),
        _ => (
            "driver-fails",
            "see `sudo dmesg | grep -E 'amdgpu|kfd'`".to_owned(),
        ),
    };
    let message = format!("{} cannot be opened: {error}", path.display());
    Err(Finding::fault(cause, message, fix))
}

/// How to get the use of a device file through its group.
fn how_to_join(root: &Path, path: &Path, in_container: bool) -> String {
    const GROUP_READS_AND_WRITES: u32 = 0o060;
    let file = path.metadata().ok();
    let Some(file) = file.filter(|file| !file.mode() & GROUP_READS_AND_WRITES == 0) else {
        return "no group may use it: on the host, give it the group render and the mode 0660 by \
                a udev rule, and join that group"
            .to_owned();
    };
    let id = file.gid().to_string();
    if in_container {
        return format!(
            "start the container with --group-add {id}, or under rootless Podman with \
             --group-add keep-groups"
        );
    }
    let groups = fs::read_to_string(root.join("etc/group")).unwrap_or_default();
    let name = groups.lines().find_map(|line| {
        let mut fields = line.split(':');
        fields.next().filter(|_| fields.nth(1) == Some(&id))
    });
    format!(
        "join its group with `sudo usermod -aG {} $USER`, then log in again",
        name.unwrap_or(&id)
    )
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
            matches!(&hardware, Hardware::Unusable(cause) if format!("{cause:?}").contains(expected)),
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
        assert_unusable(&[accelerator, CPU_NODE, KFD], "driver is not loaded");
        assert_unusable(&[GPU_NODES], "dev/kfd cannot be opened");
        assert_unusable(&[RADEON, GPU_NODES, KFD], "--device /dev/dri");
    }
}
