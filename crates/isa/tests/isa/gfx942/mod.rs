//! What gfx942 does differently from gfx90a, or has alone.

mod memory;
mod vector;
