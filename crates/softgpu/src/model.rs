//! The card that each architecture is presented as.

use rosehip_softgpu_settings::Architecture;

/// The shader clock of every card.
pub const CLOCK_MHZ: u64 = 1700;

/// The properties that differ between cards.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    pub architecture: Architecture,
    pub device_id: u32,
    /// libdrm's `AMDGPU_FAMILY_*`.
    pub family: u32,
    pub firmware: u32,
    pub compute_units: u32,
    pub shader_engines: u32,
    pub arrays_per_engine: u32,
    pub simds_per_unit: u32,
    pub waves_per_simd: u32,
    pub wavefront_size: u32,
    pub lds_kib: u32,
    pub sram_ecc: bool,
    /// Nanoseconds in one tick of the counter behind timestamps.
    pub tick: u64,
}

impl Model {
    /// gfx90a is an MI210. The others are a typical card of their generation.
    pub fn new(architecture: Architecture) -> Self {
        let vega = Self {
            architecture,
            // ROCr prefers a device id that it knows to the target version, so this is none.
            device_id: 0xfffe,
            family: 141,
            firmware: 78,
            compute_units: 64,
            shader_engines: 4,
            arrays_per_engine: 1,
            simds_per_unit: 4,
            waves_per_simd: 10,
            wavefront_size: 64,
            lds_kib: 64,
            sram_ecc: false,
            tick: 40,
        };
        let instinct = Self {
            compute_units: 104,
            shader_engines: 8,
            waves_per_simd: 8,
            sram_ecc: true,
            ..vega
        };
        let navi = |family| Self {
            family,
            compute_units: 80,
            arrays_per_engine: 2,
            simds_per_unit: 2,
            waves_per_simd: 16,
            wavefront_size: 32,
            tick: 10,
            ..vega
        };
        match architecture.version() {
            (9, 0, 10) => Self {
                device_id: 0x740f,
                ..instinct
            },
            (9, 0, 6 | 8) => Self {
                sram_ecc: true,
                ..vega
            },
            (9, 0, _) => vega,
            (9, minor, _) => Self {
                // From version 24, ROCr expects firmware that gives scratch back while it runs.
                firmware: 23,
                lds_kib: if minor == 5 { 160 } else { 64 },
                tick: 10,
                ..instinct
            },
            (10, ..) => navi(143),
            (11, ..) => navi(145),
            _ => navi(152),
        }
    }

    /// The most waves that can be in flight.
    pub fn wave_slots(&self) -> u32 {
        self.compute_units * self.simds_per_unit * self.waves_per_simd
    }

    /// The waves that a queue's scratch has room for, and the bytes of each, by its
    /// `COMPUTE_TMPRING_SIZE`. From gfx11 on, that counts one shader engine's waves, in finer units.
    pub fn scratch_ring(&self, register: u32) -> (u32, u32) {
        let (waves, size) = (register & 0xfff, register >> 12);
        match self.architecture.version() {
            (0..11, ..) => (waves, (size & 0x1fff) * 1024),
            _ => (waves * self.shader_engines, (size & 0x7fff) * 256),
        }
    }

    /// The value of the timestamp counter at `nanoseconds` on the system clock.
    pub fn ticks(&self, nanoseconds: u64) -> u64 {
        nanoseconds / self.tick
    }
}

/// KFD's id for the GPU at `index`.
pub fn gpu_id(index: usize) -> u32 {
    0x5000 + index as u32
}

/// The minor number of the GPU's render node. The low numbers are left to the host's real cards.
pub fn render_minor(index: usize) -> u32 {
    248 + index as u32
}
