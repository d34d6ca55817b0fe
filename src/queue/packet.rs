//! The AQL packets that we send.

use hsa_rs::SignalHandle;

/// How far a fence reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    None = 0,
    /// This GPU's kernels. The L2 cache is left alone.
    Agent = 1,
    /// The host, copy engines and other GPUs as well.
    System = 2,
}

/// The fences before and after a packet.
#[derive(Debug, Clone, Copy)]
pub struct Fences {
    pub acquire: Scope,
    pub release: Scope,
}

impl Fences {
    pub const NONE: Self = Self {
        acquire: Scope::None,
        release: Scope::None,
    };
}

const KERNEL_DISPATCH: u32 = 2;
const BARRIER_BIT: u32 = 1 << 8;
const ACQUIRE_SHIFT: u32 = 9;
const RELEASE_SHIFT: u32 = 11;

/// The most signals that one barrier packet waits for.
pub const BARRIER_DEPENDENCIES: usize = 5;

/// One packet: the word that makes it valid, and the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Packet {
    pub header: u32,
    pub second_word: u32,
    pub body: [u64; 7],
}

/// What a dispatch packet says besides its header.
pub struct DispatchFields {
    pub group: [u16; 3],
    /// In work-items.
    pub grid: [u32; 3],
    pub private_bytes: u32,
    pub group_bytes: u32,
    pub descriptor: u64,
    pub kernargs: usize,
    /// For a checker, in a word that is reserved and else 0.
    pub label: u64,
    pub signal: SignalHandle,
}

impl Packet {
    #[inline]
    pub fn dispatch(fences: Fences, fields: &DispatchFields) -> Self {
        const THREE_DIMENSIONS: u32 = 3 << 16;
        let DispatchFields { group, grid, .. } = *fields;
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        Self {
            header: header(KERNEL_DISPATCH, fences) | THREE_DIMENSIONS,
            second_word: u32::from(group[0]) | u32::from(group[1]) << 16,
            body: [
                pair(group[2].into(), grid[0]),
                pair(grid[1], grid[2]),
                pair(fields.private_bytes, fields.group_bytes),
                fields.descriptor,
                fields.kernargs as u64,
                fields.label,
                fields.signal.raw(),
            ],
        }
    }

    /// The same packet, free to start while those before it still run.
    pub fn without_barrier_bit(self) -> Self {
        Self {
            header: self.header & !BARRIER_BIT,
            ..self
        }
    }

    /// The same packet, ordered and fenced as `other` is.
    pub fn with_header_of(self, other: &Self) -> Self {
        Self {
            header: other.header,
            ..self
        }
    }

    pub fn with_system_acquire(self) -> Self {
        let others = self.header & !(3 << ACQUIRE_SHIFT);
        Self {
            header: others | (Scope::System as u32) << ACQUIRE_SHIFT,
            ..self
        }
    }

    pub fn has_signal(&self) -> bool {
        self.body[6] != 0
    }

    /// The same packet, which releases to system scope and then lowers `signal`.
    pub fn into_marker(mut self, signal: SignalHandle) -> Self {
        self.header = self.header & !(3 << RELEASE_SHIFT) | (Scope::System as u32) << RELEASE_SHIFT;
        self.body[6] = signal.raw();
        self
    }

    /// 0 unless this is a dispatch.
    #[inline]
    pub fn kernel_descriptor(&self) -> u64 {
        if self.header & 0xff == KERNEL_DISPATCH {
            self.body[3]
        } else {
            0
        }
    }

    /// A barrier-AND, the one kind of barrier that every GPU takes. It waits until each signal in
    /// `after` is 0, then acquires and releases, then lowers `signal`.
    #[inline]
    pub fn barrier(
        fences: Fences,
        after: impl Iterator<Item = SignalHandle>,
        signal: SignalHandle,
    ) -> Self {
        const BARRIER_AND: u32 = 3;
        let mut body = [0, 0, 0, 0, 0, 0, signal.raw()];
        for (index, dependency) in after.enumerate() {
            body[..BARRIER_DEPENDENCIES][index] = dependency.raw();
        }
        Self {
            header: header(BARRIER_AND, fences),
            second_word: 0,
            body,
        }
    }
}

#[inline]
fn header(kind: u32, fences: Fences) -> u32 {
    kind | BARRIER_BIT
        | (fences.acquire as u32) << ACQUIRE_SHIFT
        | (fences.release as u32) << RELEASE_SHIFT
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(packet: &Packet) -> Vec<u8> {
        let words = [packet.header, packet.second_word].map(u32::to_le_bytes);
        [words.concat(), packet.body.map(u64::to_le_bytes).concat()].concat()
    }

    /// The offsets are those of `hsa_kernel_dispatch_packet_t`.
    #[test]
    fn dispatch_has_the_layout_of_the_hsa_header() {
        let fields = DispatchFields {
            group: [1, 2, 3],
            grid: [4, 5, 6],
            private_bytes: 7,
            group_bytes: 8,
            descriptor: 9,
            kernargs: 10,
            label: 0,
            signal: SignalHandle::default(),
        };
        let fences = Fences {
            acquire: Scope::System,
            release: Scope::Agent,
        };
        let mut expected = vec![0; 64];
        expected[..3].copy_from_slice(&[0x02, 0x0d, 3]);
        for (offset, value) in [4, 6, 8, 12, 16, 20, 24, 28, 32, 40].into_iter().zip(1..) {
            expected[offset] = value;
        }
        assert_eq!(bytes(&Packet::dispatch(fences, &fields)), expected);
    }

    #[test]
    fn barrier_has_the_barrier_bit_and_its_fences() {
        let fences = Fences {
            acquire: Scope::None,
            release: Scope::System,
        };
        let packet = Packet::barrier(fences, std::iter::empty(), SignalHandle::default());
        assert_eq!(
            packet,
            Packet {
                header: 0x1103,
                second_word: 0,
                body: [0; 7]
            }
        );
    }
}
