//! The mnemonics of gfx90a, by encoding and opcode.

use crate::decode::Table;

pub const SOP2: Table = Table(&[
    (0, "s_add_u32 s_sub_u32 s_add_i32 s_sub_i32 s_addc_u32 s_subb_u32 s_min_i32 s_min_u32"),
    (8, "s_max_i32 s_max_u32 s_cselect_b32 s_cselect_b64 s_and_b32 s_and_b64 s_or_b32 s_or_b64"),
    (16, "s_xor_b32 s_xor_b64 s_andn2_b32 s_andn2_b64 s_orn2_b32 s_orn2_b64 s_nand_b32"),
    (23, "s_nand_b64 s_nor_b32 s_nor_b64 s_xnor_b32 s_xnor_b64 s_lshl_b32 s_lshl_b64 s_lshr_b32"),
    (31, "s_lshr_b64 s_ashr_i32 s_ashr_i64 s_bfm_b32 s_bfm_b64 s_mul_i32 s_bfe_u32 s_bfe_i32"),
    (39, "s_bfe_u64 s_bfe_i64 s_cbranch_g_fork s_absdiff_i32 s_rfe_restore_b64 s_mul_hi_u32"),
    (45, "s_mul_hi_i32 s_lshl1_add_u32 s_lshl2_add_u32 s_lshl3_add_u32 s_lshl4_add_u32"),
    (50, "s_pack_ll_b32_b16 s_pack_lh_b32_b16 s_pack_hh_b32_b16"),
]);

pub const SOPK: Table = Table(&[
    (0, "s_movk_i32 s_cmovk_i32 s_cmpk_eq_i32 s_cmpk_lg_i32 s_cmpk_gt_i32 s_cmpk_ge_i32"),
    (6, "s_cmpk_lt_i32 s_cmpk_le_i32 s_cmpk_eq_u32 s_cmpk_lg_u32 s_cmpk_gt_u32 s_cmpk_ge_u32"),
    (12, "s_cmpk_lt_u32 s_cmpk_le_u32 s_addk_i32 s_mulk_i32 s_cbranch_i_fork s_getreg_b32"),
    (18, "s_setreg_b32"),
    (20, "s_setreg_imm32_b32 s_call_b64"),
]);

pub const SOP1: Table = Table(&[
    (0, "s_mov_b32 s_mov_b64 s_cmov_b32 s_cmov_b64 s_not_b32 s_not_b64 s_wqm_b32 s_wqm_b64"),
    (8, "s_brev_b32 s_brev_b64 s_bcnt0_i32_b32 s_bcnt0_i32_b64 s_bcnt1_i32_b32 s_bcnt1_i32_b64"),
    (14, "s_ff0_i32_b32 s_ff0_i32_b64 s_ff1_i32_b32 s_ff1_i32_b64 s_flbit_i32_b32"),
    (19, "s_flbit_i32_b64 s_flbit_i32 s_flbit_i32_i64 s_sext_i32_i8 s_sext_i32_i16 s_bitset0_b32"),
    (25, "s_bitset0_b64 s_bitset1_b32 s_bitset1_b64 s_getpc_b64 s_setpc_b64 s_swappc_b64"),
    (31, "s_rfe_b64 s_and_saveexec_b64 s_or_saveexec_b64 s_xor_saveexec_b64 s_andn2_saveexec_b64"),
    (36, "s_orn2_saveexec_b64 s_nand_saveexec_b64 s_nor_saveexec_b64 s_xnor_saveexec_b64"),
    (40, "s_quadmask_b32 s_quadmask_b64 s_movrels_b32 s_movrels_b64 s_movreld_b32 s_movreld_b64"),
    (46, "s_cbranch_join"),
    (48, "s_abs_i32"),
    (50, "s_set_gpr_idx_idx s_andn1_saveexec_b64 s_orn1_saveexec_b64 s_andn1_wrexec_b64"),
    (54, "s_andn2_wrexec_b64 s_bitreplicate_b64_b32"),
]);

pub const SOPC: Table = Table(&[
    (0, "s_cmp_eq_i32 s_cmp_lg_i32 s_cmp_gt_i32 s_cmp_ge_i32 s_cmp_lt_i32 s_cmp_le_i32"),
    (6, "s_cmp_eq_u32 s_cmp_lg_u32 s_cmp_gt_u32 s_cmp_ge_u32 s_cmp_lt_u32 s_cmp_le_u32"),
    (12, "s_bitcmp0_b32 s_bitcmp1_b32 s_bitcmp0_b64 s_bitcmp1_b64 s_setvskip s_set_gpr_idx_on"),
    (18, "s_cmp_eq_u64 s_cmp_lg_u64"),
]);

pub const SOPP: Table = Table(&[
    (0, "s_nop s_endpgm s_branch s_wakeup s_cbranch_scc0 s_cbranch_scc1 s_cbranch_vccz"),
    (7, "s_cbranch_vccnz s_cbranch_execz s_cbranch_execnz s_barrier s_setkill s_waitcnt"),
    (13, "s_sethalt s_sleep s_setprio s_sendmsg s_sendmsghalt s_trap s_icache_inv s_incperflevel"),
    (21, "s_decperflevel s_ttracedata s_cbranch_cdbgsys s_cbranch_cdbguser"),
    (25, "s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user s_endpgm_saved s_set_gpr_idx_off"),
    (29, "s_set_gpr_idx_mode s_endpgm_ordered_ps_done"),
]);

pub const SMEM: Table = Table(&[
    (0, "s_load_dword s_load_dwordx2 s_load_dwordx4 s_load_dwordx8 s_load_dwordx16"),
    (5, "s_scratch_load_dword s_scratch_load_dwordx2 s_scratch_load_dwordx4 s_buffer_load_dword"),
    (9, "s_buffer_load_dwordx2 s_buffer_load_dwordx4 s_buffer_load_dwordx8"),
    (12, "s_buffer_load_dwordx16"),
    (16, "s_store_dword s_store_dwordx2 s_store_dwordx4"),
    (21, "s_scratch_store_dword s_scratch_store_dwordx2 s_scratch_store_dwordx4"),
    (24, "s_buffer_store_dword s_buffer_store_dwordx2 s_buffer_store_dwordx4"),
    (32, "s_dcache_inv s_dcache_wb s_dcache_inv_vol s_dcache_wb_vol s_memtime s_memrealtime"),
    (38, "s_atc_probe s_atc_probe_buffer s_dcache_discard s_dcache_discard_x2"),
    (64, "s_buffer_atomic_swap s_buffer_atomic_cmpswap s_buffer_atomic_add s_buffer_atomic_sub"),
    (68, "s_buffer_atomic_smin s_buffer_atomic_umin s_buffer_atomic_smax s_buffer_atomic_umax"),
    (72, "s_buffer_atomic_and s_buffer_atomic_or s_buffer_atomic_xor s_buffer_atomic_inc"),
    (76, "s_buffer_atomic_dec"),
    (96, "s_buffer_atomic_swap_x2 s_buffer_atomic_cmpswap_x2 s_buffer_atomic_add_x2"),
    (99, "s_buffer_atomic_sub_x2 s_buffer_atomic_smin_x2 s_buffer_atomic_umin_x2"),
    (102, "s_buffer_atomic_smax_x2 s_buffer_atomic_umax_x2 s_buffer_atomic_and_x2"),
    (105, "s_buffer_atomic_or_x2 s_buffer_atomic_xor_x2 s_buffer_atomic_inc_x2"),
    (108, "s_buffer_atomic_dec_x2"),
    (128, "s_atomic_swap s_atomic_cmpswap s_atomic_add s_atomic_sub s_atomic_smin s_atomic_umin"),
    (134, "s_atomic_smax s_atomic_umax s_atomic_and s_atomic_or s_atomic_xor s_atomic_inc"),
    (140, "s_atomic_dec"),
    (160, "s_atomic_swap_x2 s_atomic_cmpswap_x2 s_atomic_add_x2 s_atomic_sub_x2 s_atomic_smin_x2"),
    (165, "s_atomic_umin_x2 s_atomic_smax_x2 s_atomic_umax_x2 s_atomic_and_x2 s_atomic_or_x2"),
    (170, "s_atomic_xor_x2 s_atomic_inc_x2 s_atomic_dec_x2"),
]);

pub const VOP2: Table = Table(&[
    (0, "v_cndmask_b32 v_add_f32 v_sub_f32 v_subrev_f32 v_fmac_f64 v_mul_f32 v_mul_i32_i24"),
    (7, "v_mul_hi_i32_i24 v_mul_u32_u24 v_mul_hi_u32_u24 v_min_f32 v_max_f32 v_min_i32"),
    (13, "v_max_i32 v_min_u32 v_max_u32 v_lshrrev_b32 v_ashrrev_i32 v_lshlrev_b32 v_and_b32"),
    (20, "v_or_b32 v_xor_b32 v_mac_f32 v_madmk_f32 v_madak_f32 v_add_co_u32 v_sub_co_u32"),
    (27, "v_subrev_co_u32 v_addc_co_u32 v_subb_co_u32 v_subbrev_co_u32 v_add_f16 v_sub_f16"),
    (33, "v_subrev_f16 v_mul_f16 v_mac_f16 v_madmk_f16 v_madak_f16 v_add_u16 v_sub_u16"),
    (40, "v_subrev_u16 v_mul_lo_u16 v_lshlrev_b16 v_lshrrev_b16 v_ashrrev_i16 v_max_f16"),
    (46, "v_min_f16 v_max_u16 v_max_i16 v_min_u16 v_min_i16 v_ldexp_f16 v_add_u32 v_sub_u32"),
    (54, "v_subrev_u32 v_dot2c_f32_f16 v_dot2c_i32_i16 v_dot4c_i32_i8 v_dot8c_i32_i4 v_fmac_f32"),
    (60, "v_pk_fmac_f16 v_xnor_b32"),
]);

pub const VOP1: Table = Table(&[
    (0, "v_nop v_mov_b32 v_readfirstlane_b32 v_cvt_i32_f64 v_cvt_f64_i32 v_cvt_f32_i32"),
    (6, "v_cvt_f32_u32 v_cvt_u32_f32 v_cvt_i32_f32"),
    (10, "v_cvt_f16_f32 v_cvt_f32_f16 v_cvt_rpi_i32_f32 v_cvt_flr_i32_f32 v_cvt_off_f32_i4"),
    (15, "v_cvt_f32_f64 v_cvt_f64_f32 v_cvt_f32_ubyte0 v_cvt_f32_ubyte1 v_cvt_f32_ubyte2"),
    (20, "v_cvt_f32_ubyte3 v_cvt_u32_f64 v_cvt_f64_u32 v_trunc_f64 v_ceil_f64 v_rndne_f64"),
    (26, "v_floor_f64 v_fract_f32 v_trunc_f32 v_ceil_f32 v_rndne_f32 v_floor_f32 v_exp_f32"),
    (33, "v_log_f32 v_rcp_f32 v_rcp_iflag_f32 v_rsq_f32 v_rcp_f64 v_rsq_f64 v_sqrt_f32"),
    (40, "v_sqrt_f64 v_sin_f32 v_cos_f32 v_not_b32 v_bfrev_b32 v_ffbh_u32 v_ffbl_b32 v_ffbh_i32"),
    (48, "v_frexp_exp_i32_f64 v_frexp_mant_f64 v_fract_f64 v_frexp_exp_i32_f32 v_frexp_mant_f32"),
    (53, "v_clrexcp"),
    (55, "v_screen_partition_4se_b32"),
    (57, "v_cvt_f16_u16 v_cvt_f16_i16 v_cvt_u16_f16 v_cvt_i16_f16 v_rcp_f16 v_sqrt_f16 v_rsq_f16"),
    (64, "v_log_f16 v_exp_f16 v_frexp_mant_f16 v_frexp_exp_i16_f16 v_floor_f16 v_ceil_f16"),
    (70, "v_trunc_f16 v_rndne_f16 v_fract_f16 v_sin_f16 v_cos_f16 v_exp_legacy_f32"),
    (76, "v_log_legacy_f32 v_cvt_norm_i16_f16 v_cvt_norm_u16_f16 v_sat_pk_u8_i16"),
    (81, "v_swap_b32 v_accvgpr_mov_b32"),
]);

/// The operations that have no 32-bit encoding.
pub const VOP3: Table = Table(&[
    (448, "v_mad_legacy_f32 v_mad_f32 v_mad_i32_i24 v_mad_u32_u24 v_cubeid_f32 v_cubesc_f32"),
    (454, "v_cubetc_f32 v_cubema_f32 v_bfe_u32 v_bfe_i32 v_bfi_b32 v_fma_f32 v_fma_f64 v_lerp_u8"),
    (462, "v_alignbit_b32 v_alignbyte_b32 v_min3_f32 v_min3_i32 v_min3_u32 v_max3_f32 v_max3_i32"),
    (469, "v_max3_u32 v_med3_f32 v_med3_i32 v_med3_u32 v_sad_u8 v_sad_hi_u8 v_sad_u16 v_sad_u32"),
    (477, "v_cvt_pk_u8_f32 v_div_fixup_f32 v_div_fixup_f64 v_div_scale_f32 v_div_scale_f64"),
    (482, "v_div_fmas_f32 v_div_fmas_f64 v_msad_u8 v_qsad_pk_u16_u8 v_mqsad_pk_u16_u8"),
    (487, "v_mqsad_u32_u8 v_mad_u64_u32 v_mad_i64_i32 v_mad_legacy_f16 v_mad_legacy_u16"),
    (492, "v_mad_legacy_i16 v_perm_b32 v_fma_legacy_f16 v_div_fixup_legacy_f16"),
    (496, "v_cvt_pkaccum_u8_f32 v_mad_u32_u16 v_mad_i32_i16 v_xad_u32 v_min3_f16 v_min3_i16"),
    (502, "v_min3_u16 v_max3_f16 v_max3_i16 v_max3_u16 v_med3_f16 v_med3_i16 v_med3_u16"),
    (509, "v_lshl_add_u32 v_add_lshl_u32 v_add3_u32 v_lshl_or_b32 v_and_or_b32 v_or3_b32"),
    (515, "v_mad_f16 v_mad_u16 v_mad_i16 v_fma_f16 v_div_fixup_f16"),
    (640, "v_add_f64 v_mul_f64 v_min_f64 v_max_f64 v_ldexp_f64 v_mul_lo_u32 v_mul_hi_u32"),
    (647, "v_mul_hi_i32 v_ldexp_f32 v_readlane_b32 v_writelane_b32 v_bcnt_u32_b32"),
    (652, "v_mbcnt_lo_u32_b32 v_mbcnt_hi_u32_b32"),
    (655, "v_lshlrev_b64 v_lshrrev_b64 v_ashrrev_i64 v_trig_preop_f64 v_bfm_b32"),
    (660, "v_cvt_pknorm_i16_f32 v_cvt_pknorm_u16_f32 v_cvt_pkrtz_f16_f32 v_cvt_pk_u16_u32"),
    (664, "v_cvt_pk_i16_i32 v_cvt_pknorm_i16_f16 v_cvt_pknorm_u16_f16"),
    (668, "v_add_i32 v_sub_i32 v_add_i16 v_sub_i16 v_pack_b32_f16 v_mul_legacy_f32"),
]);

pub const VOP3P: Table = Table(&[
    (0, "v_pk_mad_i16 v_pk_mul_lo_u16 v_pk_add_i16 v_pk_sub_i16 v_pk_lshlrev_b16"),
    (5, "v_pk_lshrrev_b16 v_pk_ashrrev_i16 v_pk_max_i16 v_pk_min_i16 v_pk_mad_u16 v_pk_add_u16"),
    (11, "v_pk_sub_u16 v_pk_max_u16 v_pk_min_u16 v_pk_fma_f16 v_pk_add_f16 v_pk_mul_f16"),
    (17, "v_pk_min_f16 v_pk_max_f16"),
    (32, "v_fma_mix_f32 v_fma_mixlo_f16 v_fma_mixhi_f16 v_dot2_f32_f16"),
    (38, "v_dot2_i32_i16 v_dot2_u32_u16 v_dot4_i32_i8 v_dot4_u32_u8 v_dot8_i32_i4 v_dot8_u32_u4"),
    (48, "v_pk_fma_f32 v_pk_mul_f32 v_pk_add_f32 v_pk_mov_b32"),
    (64, "v_mfma_f32_32x32x1f32=v_mfma_f32_32x32x1_2b_f32"),
    (65, "v_mfma_f32_16x16x1f32=v_mfma_f32_16x16x1_4b_f32"),
    (66, "v_mfma_f32_4x4x1f32=v_mfma_f32_4x4x1_16b_f32"),
    (68, "v_mfma_f32_32x32x2f32=v_mfma_f32_32x32x2_f32"),
    (69, "v_mfma_f32_16x16x4f32=v_mfma_f32_16x16x4_f32"),
    (72, "v_mfma_f32_32x32x4f16=v_mfma_f32_32x32x4_2b_f16"),
    (73, "v_mfma_f32_16x16x4f16=v_mfma_f32_16x16x4_4b_f16"),
    (74, "v_mfma_f32_4x4x4f16=v_mfma_f32_4x4x4_16b_f16"),
    (76, "v_mfma_f32_32x32x8f16=v_mfma_f32_32x32x8_f16"),
    (77, "v_mfma_f32_16x16x16f16=v_mfma_f32_16x16x16_f16"),
    (80, "v_mfma_i32_32x32x4i8=v_mfma_i32_32x32x4_2b_i8"),
    (81, "v_mfma_i32_16x16x4i8=v_mfma_i32_16x16x4_4b_i8"),
    (82, "v_mfma_i32_4x4x4i8=v_mfma_i32_4x4x4_16b_i8"),
    (84, "v_mfma_i32_32x32x8i8=v_mfma_i32_32x32x8_i8"),
    (85, "v_mfma_i32_16x16x16i8=v_mfma_i32_16x16x16_i8"),
    (88, "v_accvgpr_read_b32 v_accvgpr_write_b32"),
    (99, "v_mfma_f32_32x32x4bf16_1k=v_mfma_f32_32x32x4_2b_bf16"),
    (100, "v_mfma_f32_16x16x4bf16_1k=v_mfma_f32_16x16x4_4b_bf16"),
    (101, "v_mfma_f32_4x4x4bf16_1k=v_mfma_f32_4x4x4_16b_bf16"),
    (102, "v_mfma_f32_32x32x8bf16_1k=v_mfma_f32_32x32x8_bf16"),
    (103, "v_mfma_f32_16x16x16bf16_1k=v_mfma_f32_16x16x16_bf16"),
    (104, "v_mfma_f32_32x32x2bf16=v_mfma_f32_32x32x2_2b_bf16"),
    (105, "v_mfma_f32_16x16x2bf16=v_mfma_f32_16x16x2_4b_bf16"),
    (107, "v_mfma_f32_4x4x2bf16=v_mfma_f32_4x4x2_16b_bf16"),
    (108, "v_mfma_f32_32x32x4bf16=v_mfma_f32_32x32x4_bf16"),
    (109, "v_mfma_f32_16x16x8bf16=v_mfma_f32_16x16x8_bf16"),
    (110, "v_mfma_f64_16x16x4f64=v_mfma_f64_16x16x4_f64"),
    (111, "v_mfma_f64_4x4x4f64=v_mfma_f64_4x4x4_4b_f64"),
]);

pub const DS: Table = Table(&[
    (0, "ds_add_u32 ds_sub_u32 ds_rsub_u32 ds_inc_u32 ds_dec_u32 ds_min_i32 ds_max_i32"),
    (7, "ds_min_u32 ds_max_u32 ds_and_b32 ds_or_b32 ds_xor_b32 ds_mskor_b32 ds_write_b32"),
    (14, "ds_write2_b32 ds_write2st64_b32 ds_cmpst_b32 ds_cmpst_f32 ds_min_f32 ds_max_f32 ds_nop"),
    (21, "ds_add_f32"),
    (29, "ds_write_addtid_b32 ds_write_b8 ds_write_b16 ds_add_rtn_u32 ds_sub_rtn_u32"),
    (34, "ds_rsub_rtn_u32 ds_inc_rtn_u32 ds_dec_rtn_u32 ds_min_rtn_i32 ds_max_rtn_i32"),
    (39, "ds_min_rtn_u32 ds_max_rtn_u32 ds_and_rtn_b32 ds_or_rtn_b32 ds_xor_rtn_b32"),
    (44, "ds_mskor_rtn_b32 ds_wrxchg_rtn_b32 ds_wrxchg2_rtn_b32 ds_wrxchg2st64_rtn_b32"),
    (48, "ds_cmpst_rtn_b32 ds_cmpst_rtn_f32 ds_min_rtn_f32 ds_max_rtn_f32 ds_wrap_rtn_b32"),
    (53, "ds_add_rtn_f32 ds_read_b32 ds_read2_b32 ds_read2st64_b32 ds_read_i8 ds_read_u8"),
    (59, "ds_read_i16 ds_read_u16 ds_swizzle_b32 ds_permute_b32 ds_bpermute_b32 ds_add_u64"),
    (65, "ds_sub_u64 ds_rsub_u64 ds_inc_u64 ds_dec_u64 ds_min_i64 ds_max_i64 ds_min_u64"),
    (72, "ds_max_u64 ds_and_b64 ds_or_b64 ds_xor_b64 ds_mskor_b64 ds_write_b64 ds_write2_b64"),
    (79, "ds_write2st64_b64 ds_cmpst_b64 ds_cmpst_f64 ds_min_f64 ds_max_f64 ds_write_b8_d16_hi"),
    (85, "ds_write_b16_d16_hi ds_read_u8_d16 ds_read_u8_d16_hi ds_read_i8_d16 ds_read_i8_d16_hi"),
    (90, "ds_read_u16_d16 ds_read_u16_d16_hi ds_add_f64"),
    (96, "ds_add_rtn_u64 ds_sub_rtn_u64 ds_rsub_rtn_u64 ds_inc_rtn_u64 ds_dec_rtn_u64"),
    (101, "ds_min_rtn_i64 ds_max_rtn_i64 ds_min_rtn_u64 ds_max_rtn_u64 ds_and_rtn_b64"),
    (106, "ds_or_rtn_b64 ds_xor_rtn_b64 ds_mskor_rtn_b64 ds_wrxchg_rtn_b64 ds_wrxchg2_rtn_b64"),
    (111, "ds_wrxchg2st64_rtn_b64 ds_cmpst_rtn_b64 ds_cmpst_rtn_f64 ds_min_rtn_f64 ds_max_rtn_f64"),
    (118, "ds_read_b64 ds_read2_b64 ds_read2st64_b64"),
    (124, "ds_add_rtn_f64"),
    (126, "ds_condxchg32_rtn_b64"),
    (152, "ds_gws_sema_release_all ds_gws_init ds_gws_sema_v ds_gws_sema_br ds_gws_sema_p"),
    (157, "ds_gws_barrier"),
    (182, "ds_read_addtid_b32"),
    (189, "ds_consume ds_append"),
    (222, "ds_write_b96 ds_write_b128"),
    (254, "ds_read_b96 ds_read_b128"),
]);

/// What follows `flat_`, `global_`, `scratch_` and `buffer_`.
pub const MEMORY: Table = Table(&[
    (16, "load_ubyte load_sbyte load_ushort load_sshort load_dword load_dwordx2 load_dwordx3"),
    (23, "load_dwordx4 store_byte store_byte_d16_hi store_short store_short_d16_hi store_dword"),
    (29, "store_dwordx2 store_dwordx3 store_dwordx4 load_ubyte_d16 load_ubyte_d16_hi"),
    (34, "load_sbyte_d16 load_sbyte_d16_hi load_short_d16 load_short_d16_hi"),
    (64, "atomic_swap atomic_cmpswap atomic_add atomic_sub atomic_smin atomic_umin atomic_smax"),
    (71, "atomic_umax atomic_and atomic_or atomic_xor atomic_inc atomic_dec"),
    (77, "atomic_add_f32=atomic_flushing_add_f32"),
    (78, "atomic_pk_add_f16 atomic_add_f64 atomic_min_f64 atomic_max_f64"),
    (96, "atomic_swap_x2 atomic_cmpswap_x2 atomic_add_x2 atomic_sub_x2 atomic_smin_x2"),
    (101, "atomic_umin_x2 atomic_smax_x2 atomic_umax_x2 atomic_and_x2 atomic_or_x2 atomic_xor_x2"),
    (107, "atomic_inc_x2 atomic_dec_x2"),
]);

/// What else follows `buffer_`. The first 16 also follow `tbuffer_`.
pub const BUFFER: Table = Table(&[
    (0, "load_format_x load_format_xy load_format_xyz load_format_xyzw store_format_x"),
    (5, "store_format_xy store_format_xyz store_format_xyzw load_format_d16_x"),
    (9, "load_format_d16_xy load_format_d16_xyz load_format_d16_xyzw store_format_d16_x"),
    (13, "store_format_d16_xy store_format_d16_xyz store_format_d16_xyzw"),
    (38, "load_format_d16_hi_x store_format_d16_hi_x wbl2 invl2"),
    (61, "store_lds_dword wbinvl1 wbinvl1_vol"),
    // LLVM 15 also reads this opcode so, and LLVM 22 does not.
    (113, "wbinvl1"),
]);

/// What follows `image_`.
pub const MIMG: Table = Table(&[
    (0, "load load_mip load_pck load_pck_sgn load_mip_pck load_mip_pck_sgn"),
    (8, "store store_mip store_pck store_mip_pck"),
    (14, "get_resinfo"),
    (16, "atomic_swap atomic_cmpswap atomic_add atomic_sub atomic_smin atomic_umin atomic_smax"),
    (23, "atomic_umax atomic_and atomic_or atomic_xor atomic_inc atomic_dec"),
    (32, "sample"),
]);
