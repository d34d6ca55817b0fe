//! Where the mnemonics of gfx942 differ from gfx90a's. A `-` takes an opcode away.

use crate::decode::Table;

pub const VOP2: Table = Table(&[
    (22, "- v_fmamk_f32 v_fmaak_f32"),
]);

pub const VOP1: Table = Table(&[
    (56, "v_mov_b64"),
    (84, "v_cvt_f32_fp8 v_cvt_f32_bf8 v_cvt_pk_f32_fp8 v_cvt_pk_f32_bf8"),
]);

pub const VOP3: Table = Table(&[
    (448, "- -"),
    (520, "v_lshl_add_u64"),
    (674, "v_cvt_pk_fp8_f32 v_cvt_pk_bf8_f32 v_cvt_sr_fp8_f32 v_cvt_sr_bf8_f32"),
]);

pub const VOP3P: Table = Table(&[
    (62, "v_mfma_f32_16x16x8_xf32 v_mfma_f32_32x32x4_xf32 v_mfma_f32_32x32x1_2b_f32"),
    (65, "v_mfma_f32_16x16x1_4b_f32 v_mfma_f32_4x4x1_16b_f32"),
    (68, "v_mfma_f32_32x32x2_f32 v_mfma_f32_16x16x4_f32"),
    (72, "v_mfma_f32_32x32x4_2b_f16 v_mfma_f32_16x16x4_4b_f16 v_mfma_f32_4x4x4_16b_f16"),
    (76, "v_mfma_f32_32x32x8_f16 v_mfma_f32_16x16x16_f16"),
    (80, "v_mfma_i32_32x32x4_2b_i8 v_mfma_i32_16x16x4_4b_i8 v_mfma_i32_4x4x4_16b_i8"),
    (84, "- - v_mfma_i32_32x32x16_i8 v_mfma_i32_16x16x32_i8"),
    (93, "v_mfma_f32_32x32x4_2b_bf16 v_mfma_f32_16x16x4_4b_bf16 v_mfma_f32_4x4x4_16b_bf16"),
    (96, "v_mfma_f32_32x32x8_bf16 v_mfma_f32_16x16x16_bf16 v_smfmac_f32_16x16x32_f16 -"),
    (100, "v_smfmac_f32_32x32x16_f16 - v_smfmac_f32_16x16x32_bf16 - v_smfmac_f32_32x32x16_bf16 -"),
    (106, "v_smfmac_i32_16x16x64_i8 - v_smfmac_i32_32x32x32_i8 - v_mfma_f64_16x16x4_f64"),
    (111, "v_mfma_f64_4x4x4_4b_f64 v_mfma_f32_16x16x32_bf8_bf8 v_mfma_f32_16x16x32_bf8_fp8"),
    (114, "v_mfma_f32_16x16x32_fp8_bf8 v_mfma_f32_16x16x32_fp8_fp8 v_mfma_f32_32x32x16_bf8_bf8"),
    (117, "v_mfma_f32_32x32x16_bf8_fp8 v_mfma_f32_32x32x16_fp8_bf8 v_mfma_f32_32x32x16_fp8_fp8"),
    (120, "v_smfmac_f32_16x16x64_bf8_bf8 v_smfmac_f32_16x16x64_bf8_fp8"),
    (122, "v_smfmac_f32_16x16x64_fp8_bf8 v_smfmac_f32_16x16x64_fp8_fp8"),
    (124, "v_smfmac_f32_32x32x32_bf8_bf8 v_smfmac_f32_32x32x32_bf8_fp8"),
    (126, "v_smfmac_f32_32x32x32_fp8_bf8 v_smfmac_f32_32x32x32_fp8_fp8"),
]);

pub const DS: Table = Table(&[
    (23, "ds_pk_add_f16=ds_pkadd_f16 ds_pk_add_bf16=ds_pkadd_bf16"),
    (183, "ds_pk_add_rtn_f16=ds_pkadd_rtn_f16 ds_pk_add_rtn_bf16=ds_pkadd_rtn_bf16"),
]);

/// What else follows `flat_`, `global_` and `scratch_`, but not `buffer_`.
pub const FLAT: Table = Table(&[
    (38, "load_lds_ubyte load_lds_sbyte load_lds_ushort load_lds_sshort load_lds_dword"),
    (82, "atomic_pk_add_bf16"),
]);

pub const BUFFER: Table = Table(&[
    (41, "inv"),
    (61, "- - -"),
    (113, "-"),
]);
