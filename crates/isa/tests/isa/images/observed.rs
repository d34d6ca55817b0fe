//! What strict mode is told of image instructions.

use rosehip_isa::Touch;

use super::{FLOAT_32, Image};
use crate::llvm::Target;
use crate::observed::observe;

#[test]
fn the_observer_sees_the_texels_that_count_and_no_others() {
    let target = Target::Wave32;
    let descriptor = Image::new("2D", [8, 4, 1], FLOAT_32).registers(target).s;
    let linear = [1 << 15, 0, 0b0101 << 20, 0];
    let words = descriptor.into_iter().chain(linear).enumerate();
    let moves: String = words
        .map(|(n, word)| format!("s_mov_b32 s{n}, {word};"))
        .collect();
    let program = format!(
        "{moves} v_mov_b32 v1, 1; v_mov_b32 v2, 2.0; v_mov_b32 v3, 0.5
         image_store v0, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D unorm
         image_load v4, v[0:1], s[0:7] dmask:1 dim:SQ_RSRC_IMG_2D glc
         image_sample_lz v4, v[2:3], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
         s_endpgm"
    );
    let expected = [
        (32..64, Touch::Store),
        (32..64, Touch::CoherentLoad),
        (4..8, Touch::Load),
        (8..12, Touch::Load),
    ];
    assert_eq!(observe(target, program).touches, expected);
}
