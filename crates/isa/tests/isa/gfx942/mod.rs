//! What gfx942 does differently from gfx90a, or has alone.

mod matrix;
mod memory;
mod vector;
