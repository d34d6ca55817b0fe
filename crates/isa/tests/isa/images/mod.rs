//! Image instructions and formatted buffer accesses, on each architecture.

mod formats;
mod observed;
mod sampling;
mod texels;

use crate::llvm::Target;
use crate::machine::{DATA, DATA_END, Machine, Registers, machines_for};

const TARGETS: [Target; 3] = [Target::Gfx90a, Target::Wave32, Target::Wave64];

/// A format's codes: gfx9's two, then gfx11's one.
type Format = (u32, u32, u32);
const UINT_32: Format = (4, 4, 20);
const FLOAT_32: Format = (4, 7, 22);
const UNORM_8_8_8_8: Format = (10, 0, 42);
const SRGB_8_8_8_8: Format = (10, 9, 66);

/// The kinds of image, by their codes less 8.
const KINDS: [&str; 6] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY"];

/// An image at [`DATA`].
#[derive(Clone, Copy)]
struct Image {
    kind: &'static str,
    size: [u32; 3],
    format: Format,
    /// An octal digit for each component, the first at the right.
    swizzle: u32,
    /// In texels. An image without one is tiled.
    pitch: Option<u32>,
}

impl Image {
    fn new(kind: &'static str, size: [u32; 3], format: Format) -> Self {
        Self {
            kind,
            size,
            format,
            swizzle: 0o7654,
            pitch: None,
        }
    }

    /// Registers with the descriptor in s[0:7], laid out as ROCr does it.
    fn registers(self, target: Target) -> Registers {
        let [width, height, depth] = self.size.map(|size| size - 1);
        let kind = KINDS.iter().position(|kind| *kind == self.kind).unwrap() as u32;
        let tiling = if self.pitch.is_some() { 0 } else { 9 };
        let pitch = self.pitch.unwrap_or(128) - 1;
        let (layout, number, joint) = self.format;
        let [first, second, fourth] = match target {
            Target::Gfx90a => [layout << 20 | number << 26, width, depth | pitch << 13],
            _ if kind < 2 => [joint << 20 | width << 30, width >> 2, pitch],
            _ => [joint << 20 | width << 30, width >> 2, depth],
        };
        let third = self.swizzle | tiling << 20 | (8 + kind) << 28;
        Registers {
            s: [
                (DATA >> 8) as u32,
                first,
                second | height << 14,
                third,
                fourth,
                0,
                0,
                0,
            ],
            ..Registers::default()
        }
    }

    /// The modifiers that tell an instruction of this kind of image, and that coordinates count texels.
    fn modifiers(self, target: Target) -> String {
        match target {
            Target::Gfx90a if self.kind.ends_with("ARRAY") || self.kind == "CUBE" => {
                "unorm da".into()
            }
            Target::Gfx90a => "unorm".into(),
            _ => format!("dim:SQ_RSRC_IMG_{} unorm", self.kind),
        }
    }

    /// The axes of its coordinates.
    fn axes(self) -> &'static [usize] {
        match self.kind {
            "1D" => &[0],
            "2D" => &[0, 1],
            "1D_ARRAY" => &[0, 2],
            _ => &[0, 1, 2],
        }
    }
}

/// A machine whose data are the words that `word` gives for their numbers.
fn machine(target: Target, body: &str, word: impl Fn(u32) -> u32) -> Machine {
    let machine = machines_for(target, [body]).remove(0);
    let words: Vec<_> = (0..(DATA_END - DATA) as u32 / 4).map(word).collect();
    machine.write(DATA, &words);
    machine
}

fn run(machine: &Machine, before: &Registers) -> Registers {
    machine.execute(rosehip_isa::Simd::best(), before).unwrap()
}
