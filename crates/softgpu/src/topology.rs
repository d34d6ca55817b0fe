//! The files in sysfs that describe the machine. Node 0 is the CPU, and the GPUs follow.

use std::collections::BTreeMap;
use std::fmt::Write;

use rosehip_softgpu_settings::Settings;

use crate::model::{CLOCK_MHZ, Model, gpu_id, render_minor};

const DOORBELL_TYPE_2: u64 = 2 << 12;
const SRAM_ECC: u64 = 1 << 26;
const SVM: u64 = 1 << 27;
/// Without this, ROCr 6 and 7 cannot start again once they have shut down.
const DEBUGGER_FIRMWARE: u64 = 1 << 29;

const HEAP_SYSTEM: u64 = 0;
const HEAP_PUBLIC: u64 = 1;
const HEAP_PRIVATE: u64 = 2;
const DATA_CACHE_OF_UNITS: u64 = 0b1001;
const LINK_PCIE: u64 = 2;
const LINK_ENABLED: u64 = 1;
/// Neither of 32 bits nor of 64.
const LINK_NO_ATOMICS: u64 = 0b1100;

/// The host, as the CPU's node shows it.
pub struct Host {
    pub cores: u64,
    pub memory: u64,
}

/// Files by their path below the topology's root.
#[derive(Default)]
pub struct Topology {
    files: BTreeMap<String, String>,
}

impl Topology {
    pub fn new(settings: &Settings, host: &Host) -> Self {
        let mut topology = Self::default();
        topology.files.insert("generation_id".into(), "1\n".into());
        let platform = [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)];
        topology.put("system_properties".into(), &platform);
        topology.add_cpu(settings, host);
        for (index, &architecture) in settings.gpus.iter().enumerate() {
            topology.add_gpu(settings, index, &Model::new(architecture));
        }
        topology
    }

    /// The text of a file.
    pub fn file(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(String::as_str)
    }

    /// The entries of a directory, each with whether it is one too. Empty if there is none such.
    pub fn directory(&self, path: &str) -> Vec<(&str, bool)> {
        let below = self.files.keys().filter_map(|file| match path {
            "" => Some(file.as_str()),
            _ => file.strip_prefix(path)?.strip_prefix('/'),
        });
        let mut entries: Vec<_> = below
            .map(|rest| {
                rest.split_once('/')
                    .map_or((rest, false), |(name, _)| (name, true))
            })
            .collect();
        entries.dedup();
        entries
    }

    fn put(&mut self, path: String, properties: &[(&str, u64)]) {
        let mut text = String::new();
        for (name, value) in properties {
            let _ = writeln!(text, "{name} {value}");
        }
        self.files.insert(path, text);
    }

    fn add_node(&mut self, node: u64, id: u32, heap_type: u64, bytes: u64) {
        self.files
            .insert(format!("nodes/{node}/gpu_id"), format!("{id}\n"));
        let bank = [
            ("heap_type", heap_type),
            ("size_in_bytes", bytes),
            ("flags", 0),
            ("width", if id == 0 { 64 } else { 4096 }),
            ("mem_clk_max", 1600),
        ];
        self.put(format!("nodes/{node}/mem_banks/0/properties"), &bank);
    }

    /// Adds PCIe links, and returns how many.
    fn add_links(
        &mut self,
        settings: &Settings,
        kind: &str,
        from: u64,
        to: impl IntoIterator<Item = u64>,
    ) -> u64 {
        let flags = LINK_ENABLED
            | if settings.no_atomics {
                LINK_NO_ATOMICS
            } else {
                0
            };
        let mut count = 0;
        for to in to {
            let link = [
                ("type", LINK_PCIE),
                ("node_from", from),
                ("node_to", to),
                ("weight", if from == 0 || to == 0 { 20 } else { 40 }),
                ("min_bandwidth", 312),
                ("max_bandwidth", 32000),
                ("flags", flags),
            ];
            self.put(format!("nodes/{from}/{kind}/{count}/properties"), &link);
            count += 1;
        }
        count
    }

    fn add_cpu(&mut self, settings: &Settings, host: &Host) {
        self.add_node(0, 0, HEAP_SYSTEM, host.memory);
        let links = self.add_links(settings, "io_links", 0, reachable_gpus(settings));
        let properties = [
            ("cpu_cores_count", host.cores),
            ("simd_count", 0),
            ("mem_banks_count", 1),
            ("caches_count", 0),
            ("io_links_count", links),
            ("p2p_links_count", 0),
            ("cpu_core_id_base", 0),
            ("max_engine_clk_ccompute", 2000),
        ];
        self.put("nodes/0/properties".into(), &properties);
    }

    fn add_gpu(&mut self, settings: &Settings, index: usize, model: &Model) {
        let node = index as u64 + 1;
        let heap_type = if settings.small_bar {
            HEAP_PRIVATE
        } else {
            HEAP_PUBLIC
        };
        // An APU's heap is only what the firmware set aside, and the driver lends it more.
        let heap = settings.vram / if settings.apu { 4 } else { 1 };
        self.add_node(node, gpu_id(index), heap_type, heap);
        let links = self.add_links(settings, "io_links", node, [0]);
        let peers = reachable_gpus(settings).filter(|&peer| peer != node);
        let peer_links = self.add_links(settings, "p2p_links", node, peers);

        let first_simd = 0x8000_0000 + node * 0x1000;
        for (cache, kib) in [(0, 16), (1, 8192)] {
            let properties = [
                ("processor_id_low", first_simd),
                ("level", cache + 1),
                ("size", kib),
                ("cache_line_size", 64),
                ("type", DATA_CACHE_OF_UNITS),
            ];
            self.put(
                format!("nodes/{node}/caches/{cache}/properties"),
                &properties,
            );
        }

        let (major, minor, stepping) = model.architecture.version();
        let arrays = model.shader_engines * model.arrays_per_engine;
        let capability =
            DOORBELL_TYPE_2 | SVM | DEBUGGER_FIRMWARE | if model.sram_ecc { SRAM_ECC } else { 0 };
        let properties = [
            ("cpu_cores_count", 0),
            (
                "simd_count",
                (model.compute_units * model.simds_per_unit).into(),
            ),
            ("mem_banks_count", 1),
            ("caches_count", 2),
            ("io_links_count", links),
            ("p2p_links_count", peer_links),
            ("simd_id_base", first_simd),
            ("max_waves_per_simd", model.waves_per_simd.into()),
            ("lds_size_in_kb", model.lds_kib.into()),
            ("num_gws", 64),
            ("wave_front_size", model.wavefront_size.into()),
            ("array_count", arrays.into()),
            ("simd_arrays_per_engine", model.arrays_per_engine.into()),
            ("cu_per_simd_array", (model.compute_units / arrays).into()),
            ("simd_per_cu", model.simds_per_unit.into()),
            ("max_slots_scratch_cu", 32),
            (
                "gfx_target_version",
                (major * 10000 + minor * 100 + stepping).into(),
            ),
            ("vendor_id", 0x1002),
            ("device_id", model.device_id.into()),
            ("location_id", (node + 2) << 8),
            ("domain", 0),
            ("drm_render_minor", render_minor(index).into()),
            ("hive_id", 0),
            ("num_sdma_engines", 2),
            ("num_sdma_xgmi_engines", 0),
            ("num_sdma_queues_per_engine", 8),
            ("num_cp_queues", 24),
            ("max_engine_clk_fcompute", CLOCK_MHZ),
            ("local_mem_size", 0),
            ("fw_version", model.firmware.into()),
            ("capability", capability),
            ("sdma_fw_version", 8),
            ("unique_id", 0x50f7_0000_0000_0000 + node),
            ("num_xcc", 1),
        ];
        self.put(format!("nodes/{node}/properties"), &properties);
    }
}

/// The nodes whose memory others can reach. ROCr takes a link to a GPU to mean a large BAR.
fn reachable_gpus(settings: &Settings) -> impl Iterator<Item = u64> + use<> {
    let count = if settings.small_bar {
        0
    } else {
        settings.gpus.len()
    };
    1..=count as u64
}

#[cfg(test)]
mod tests {
    use rosehip_softgpu_settings::{Architecture, MAX_GPUS};

    use super::*;
    use crate::testing;

    const HOST: Host = Host {
        cores: 2,
        memory: 1 << 32,
    };

    fn property(topology: &Topology, folder: &str, name: &str) -> u64 {
        let mut lines = topology
            .file(&format!("{folder}/properties"))
            .unwrap()
            .lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap().parse().unwrap()
    }

    #[test]
    fn constants_are_those_of_the_header() {
        let mut facts = testing::Facts::default();
        for (expression, value) in [
            (
                "HSA_CAP_DOORBELL_TYPE_2_0 << HSA_CAP_DOORBELL_TYPE_TOTALBITS_SHIFT",
                DOORBELL_TYPE_2,
            ),
            ("HSA_CAP_SRAM_EDCSUPPORTED", SRAM_ECC),
            ("HSA_CAP_SVMAPI_SUPPORTED", SVM),
            ("HSA_CAP_TRAP_DEBUG_FIRMWARE_SUPPORTED", DEBUGGER_FIRMWARE),
            ("HSA_MEM_HEAP_TYPE_SYSTEM", HEAP_SYSTEM),
            ("HSA_MEM_HEAP_TYPE_FB_PUBLIC", HEAP_PUBLIC),
            ("HSA_MEM_HEAP_TYPE_FB_PRIVATE", HEAP_PRIVATE),
            (
                "HSA_CACHE_TYPE_DATA | HSA_CACHE_TYPE_HSACU",
                DATA_CACHE_OF_UNITS,
            ),
            ("HSA_IOLINK_TYPE_PCIEXPRESS", LINK_PCIE),
            ("HSA_IOLINK_FLAGS_ENABLED", LINK_ENABLED),
            (
                "HSA_IOLINK_FLAGS_NO_ATOMICS_32_BIT | HSA_IOLINK_FLAGS_NO_ATOMICS_64_BIT",
                LINK_NO_ATOMICS,
            ),
        ] {
            facts.equal(expression.split(' ').next().unwrap(), expression, value);
        }
        facts.check();
    }

    #[test]
    fn counts_agree_with_directories() {
        for small_bar in [false, true] {
            let settings = Settings {
                small_bar,
                ..testing::settings(MAX_GPUS)
            };
            let topology = Topology::new(&settings, &HOST);
            let nodes = topology.directory("nodes");
            assert_eq!(nodes.len(), MAX_GPUS + 1);
            for (node, _) in nodes {
                for kind in ["mem_banks", "caches", "io_links", "p2p_links"] {
                    let node = format!("nodes/{node}");
                    let listed = topology.directory(&format!("{node}/{kind}")).len() as u64;
                    assert_eq!(property(&topology, &node, &format!("{kind}_count")), listed);
                }
            }
        }
    }

    #[test]
    fn a_small_bar_hides_device_memory_from_the_cpu() {
        for (small_bar, links, heap_type) in [(false, 1, 1), (true, 0, 2)] {
            let settings = Settings {
                small_bar,
                ..testing::settings(1)
            };
            let topology = Topology::new(&settings, &HOST);
            assert_eq!(property(&topology, "nodes/0", "io_links_count"), links);
            let bank = "nodes/1/mem_banks/0";
            assert_eq!(property(&topology, bank, "heap_type"), heap_type);
            assert_eq!(property(&topology, bank, "size_in_bytes"), settings.vram);
        }
    }

    #[test]
    fn each_gpu_has_its_own_architecture() {
        let gpus = vec![Architecture::DEFAULT, "gfx1151".parse().unwrap()];
        let topology = Topology::new(
            &Settings {
                gpus,
                ..testing::settings(1)
            },
            &HOST,
        );
        assert_eq!(property(&topology, "nodes/1", "gfx_target_version"), 90010);
        assert_eq!(property(&topology, "nodes/2", "gfx_target_version"), 110501);
        assert_eq!(property(&topology, "nodes/2", "wave_front_size"), 32);
        assert_ne!(
            topology.file("nodes/1/gpu_id"),
            topology.file("nodes/2/gpu_id")
        );
        assert_eq!(topology.file("nodes/3/gpu_id"), None);
        let root = [
            ("generation_id", false),
            ("nodes", true),
            ("system_properties", false),
        ];
        assert_eq!(topology.directory(""), root);
    }
}
