//! Instructions that compilers emit only for a built-in function.

use crate::llvm::Target;
use crate::machine::{Registers, execute, execute_on};

#[test]
fn each_face_of_a_cube() {
    // The face, s, t and twice the major axis. In a tie z wins, then y.
    let cases: [([f32; 3], [f32; 4]); 7] = [
        ([5.0, 1.0, 2.0], [0.0, -2.0, -1.0, 10.0]),
        ([-5.0, 1.0, 2.0], [1.0, 2.0, -1.0, -10.0]),
        ([1.0, 5.0, 2.0], [2.0, 1.0, 2.0, 10.0]),
        ([5.0, -5.0, 2.0], [3.0, 5.0, -2.0, -10.0]),
        ([1.0, 2.0, 5.0], [4.0, 1.0, -2.0, 10.0]),
        ([1.0, 2.0, -5.0], [5.0, -1.0, -2.0, -10.0]),
        ([5.0, 5.0, 5.0], [4.0, 5.0, -5.0, 10.0]),
    ];
    let mut before = Registers::default();
    for (lane, (direction, _)) in cases.into_iter().enumerate() {
        (0..3).for_each(|row| before.v[row][lane] = direction[row].to_bits());
    }
    let body = "v_cubeid_f32 v4, v0, v1, v2; v_cubesc_f32 v5, v0, v1, v2; v_cubetc_f32 v6, v0, v1, v2; v_cubema_f32 v7, v0, v1, v2";
    let after = execute(body, &before);
    for (lane, (_, expected)) in cases.into_iter().enumerate() {
        assert_eq!(
            [4, 5, 6, 7].map(|row| f32::from_bits(after.v[row][lane])),
            expected
        );
    }
}

#[test]
fn a_product_for_lighting() {
    let body = "v_mullit_f32 v1, 2.0, 4.0, 1.0; v_mullit_f32 v2, 2.0, 4.0, 0; v_mullit_f32 v3, 0, 0x7f800000, 1.0
        v_mullit_f32 v4, 2.0, 0xff800000, 1.0";
    let after = execute_on(Target::Wave32, body, &Registers::default());
    assert_eq!(
        [1, 2, 3, 4].map(|row| f32::from_bits(after.v[row][0])),
        [8.0, f32::MIN, 0.0, f32::MIN]
    );
}

#[test]
fn sliding_sums_of_differences() {
    let mut before = Registers::default().with(2, |_| u32::from_le_bytes([10, 0, 30, 45]));
    before.set_double(0, 0, u64::from_le_bytes([10, 20, 30, 40, 50, 60, 70, 80]));
    before.set_double(4, 0, 0x0004_0003_0002_ffff);
    let body = "v_qsad_pk_u16_u8 v[8:9], v[0:1], v2, v[4:5]; v_mqsad_pk_u16_u8 v[10:11], v[0:1], v2, v[4:5]
        v_mqsad_u32_u8 v[12:15], v[0:1], v2, v[4:7]";
    let after = execute(body, &before);
    // The sums are 25, 55, 95 and 135, or without the second byte 5, 25, 55 and 85.
    let parts = |row| [0, 16, 32, 48].map(|at| (after.double(row, 0) >> at) as u16);
    assert_eq!([8, 10].map(parts), [[24, 57, 98, 139], [4, 27, 58, 89]]);
    assert_eq!(
        [12, 13, 14, 15].map(|row| after.v[row][0]),
        [0x3_0004, 0x4_0003 + 25, 55, 85]
    );
}

#[test]
fn counters_in_lds() {
    let before = Registers {
        exec: 0b1_0110,
        ..Registers::default()
    }
    .with(1, |_| 10)
    .with(2, |_| 12);
    let body = "ds_write_b32 v2, v1; s_mov_b32 m0, 8; ds_append v3 offset:4; s_mov_b64 exec, 6
        ds_consume v4 offset:4; ds_read_b32 v5, v2";
    let after = execute(body, &before);
    assert_eq!(after.v[3][..5], [0, 10, 10, 0, 10]);
    assert_eq!([after.v[4][2], after.v[5][2]], [13, 11]);
}

#[test]
fn a_dot_product_chooses_its_halves() {
    let before = Registers::default()
        .with(0, |_| 3 << 16 | 2)
        .with(1, |_| 100 << 16 | 10);
    let body = "v_dot2_u32_u16 v2, v0, v1, 1 op_sel:[1,0,0] op_sel_hi:[0,1,1]; v_dot2_u32_u16 v3, v0, 7, 0 op_sel_hi:[1,0,1]";
    let after = execute(body, &before);
    assert_eq!([after.v[2][0], after.v[3][0]], [231, 35]);
}
