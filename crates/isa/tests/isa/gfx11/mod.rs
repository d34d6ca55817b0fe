//! What gfx1100 does differently from gfx90a, or has alone.
//!
//! What LLVM 15 cannot assemble, such as the halves of registers, is written as words.

mod cross_lane;
mod memory;
mod tiles;
mod vector;
mod waves;
