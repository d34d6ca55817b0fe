//! Tests through the public interface, on code that LLVM assembles, compiles or disassembles.
//!
//! Expected values come from AMD's manuals of the CDNA2, CDNA3 and RDNA 3 instruction sets, or from the
//! host CPU.

mod accesses;
mod blocks;
mod buffers;
mod builtins;
mod checks;
mod cross_lane;
mod decoder;
mod encodings;
mod floats;
mod gfx11;
mod gfx942;
mod images;
mod llvm;
mod machine;
mod matrix;
mod memory;
mod notation;
mod observed;
mod rounding;
mod scalar;
mod simd;
mod vector;
mod workgroups;
