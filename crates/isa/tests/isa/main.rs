//! Tests through the public interface, on code that LLVM assembles, compiles or disassembles.
//!
//! Expected values come from AMD's manual of the CDNA2 instruction set, or from the host CPU.

mod cross_lane;
mod decoder;
mod floats;
mod llvm;
mod machine;
mod matrix;
mod memory;
mod scalar;
mod simd;
mod vector;
mod workgroups;
