//! Compares our text for an instruction with LLVM's: mnemonic, length, operands and offsets.

use half::{bf16, f16};
use rosehip_isa::disassemble;

use crate::llvm::{self, Line, Target};

/// Mnemonics of gfx1100 that some releases of LLVM lack, or spell differently.
const BY_RELEASE: &str = "v_illegal v_mov_b16 v_swap_b16 v_cvt_pk_norm_i16_f32 v_cvt_pk_norm_u16_f32 v_cvt_pknorm_ \
    v_dual_dot2acc_f32_bf16 buffer_load_lds_ buffer_wbinvl1 buffer_atomic_csub ds_bvh_stack s_endpgm_ordered_ps_done \
    image_gather4h";

/// What early releases show for gfx942 as they would for gfx90a.
const BEFORE_GFX942: &str = "v_mfma_ buffer_wbinvl1 buffer_invl2 buffer_store_lds";

pub fn depends_on_release(target: Target, mnemonic: &str) -> bool {
    let starts = match target {
        Target::Gfx942 if !llvm::knows_gfx942() => BEFORE_GFX942,
        Target::Gfx90a | Target::Gfx942 => return false,
        Target::Wave32 | Target::Wave64 => BY_RELEASE,
    };
    starts.split(' ').any(|start| mnemonic.starts_with(start))
}

/// An instruction's text, without what the two notations spell differently.
pub struct Parsed {
    pub mnemonic: String,
    operands: Vec<String>,
    offsets: Vec<String>,
}

pub fn parse(text: &str) -> Parsed {
    let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
    let mnemonic = ["_dpp", "_sdwa", "_e32", "_e64"]
        .iter()
        .fold(mnemonic, |name, suffix| name.trim_end_matches(suffix));
    let mut depth = 0;
    let words = rest.split(|c| {
        depth += i32::from(c == '(' || c == '[') - i32::from(c == ')' || c == ']');
        depth == 0 && (c == ' ' || c == ',')
    });
    let is_flag = |word: &str| {
        [
            "glc",
            "slc",
            "dlc",
            "scc",
            "sc0",
            "sc1",
            "nt",
            "nv",
            "clamp",
            "offen",
            "idxen",
            "gds",
            "lds",
            "tfe",
            "unorm",
            "da",
            "a16",
            "d16",
            "high",
            "row_mirror",
            "row_half_mirror",
        ]
        .contains(&word)
    };
    let is_modifier = |word: &&str| {
        is_flag(word)
            || word
                .split_once(':')
                .is_some_and(|(key, _)| !key.is_empty() && !key.contains('['))
    };
    let (modifiers, operands): (Vec<_>, Vec<_>) =
        words.filter(|word| !word.is_empty()).partition(is_modifier);
    let offset = |modifier: &str| {
        let (name, value) = modifier
            .split_once(':')
            .filter(|(name, _)| name.starts_with("offset"))?;
        integer(value)
            .filter(|&value| value != 0)
            .map(|value| format!("{name}:{value}"))
    };
    Parsed {
        mnemonic: mnemonic.to_owned(),
        operands: operands.into_iter().map(without_input_modifiers).collect(),
        offsets: modifiers
            .into_iter()
            .filter_map(offset)
            .filter(|_| mnemonic != "ds_swizzle_b32")
            .collect(),
    }
}

fn without_input_modifiers(operand: &str) -> String {
    let negated = operand.starts_with('-') && !operand.as_bytes()[1].is_ascii_digit();
    let inner = operand[negated.into()..]
        .trim_start_matches("neg(")
        .trim_start_matches("sext(");
    let inner = inner.trim_matches(['|', ')']);
    inner
        .trim_end_matches(".l")
        .trim_end_matches(".h")
        .to_owned()
}

fn integer(text: &str) -> Option<i128> {
    match text.split_once("0x") {
        Some((sign, digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
        None => text.parse().ok(),
    }
}

/// We print a constant's bits. LLVM prints its value, in a width that the text does not tell.
fn same_operand(ours: &str, theirs: &str) -> bool {
    let Some(bits) = integer(ours).map(|bits| bits as u64) else {
        return ours == theirs;
    };
    if let Some(value) = integer(theirs).map(|value| value as u64) {
        let widened = [value, value as u32 as u64, value as i32 as u64, value << 32];
        // Of a 16-bit operand LLVM shows the low half, and for a float constant the half's bits.
        let halves = [
            bits as u16,
            f16::from_f32(f32::from_bits(bits as u32)).to_bits(),
        ];
        return widened.contains(&bits)
            || (-16..=0xffff).contains(&(value as i64)) && halves.contains(&(value as u16));
    }
    match theirs.parse::<f64>() {
        Ok(value) => [
            f16::from_bits(bits as u16).into(),
            bf16::from_bits(bits as u16).into(),
            f32::from_bits(bits as u32).into(),
            f64::from_bits(bits),
        ]
        .iter()
        .any(|candidate: &f64| (candidate - value).abs() < 1e-3),
        // An immediate in symbolic form, such as `hwreg(HW_REG_MODE, 0, 1`.
        Err(_) => theirs.contains('('),
    }
}

/// Older releases of LLVM print the high half of a register as the register 128 further on.
fn is_high_half(ours: &str, theirs: &str) -> bool {
    let number = |register: &str| register.strip_prefix('v')?.parse::<u32>().ok();
    number(ours).is_some_and(|ours| number(theirs) == Some(ours + 128))
}

pub fn difference(target: Target, line: &Line) -> Option<String> {
    let Some(decoded) = disassemble(target.arch(), &line.bytes) else {
        return Some(format!("{}: truncated", line.text));
    };
    let (ours, theirs) = (parse(&decoded.text), parse(&line.text));
    if ours.mnemonic != theirs.mnemonic && depends_on_release(target, &theirs.mnemonic) {
        return None;
    }
    // Some immediates print as several counters, and what is only named has no operands.
    let has_counters =
        ["s_waitcnt", "s_waitcnt_depctr", "s_delay_alu", "s_version"].contains(&&*ours.mnemonic);
    let has_halves = !target.is_gfx9() && ours.mnemonic.contains("16");
    let only_named = has_counters || !decoded.executable && ours.operands.is_empty();
    let same_operands = ours.operands.len() == theirs.operands.len()
        && ours
            .operands
            .iter()
            .zip(&theirs.operands)
            .all(|(ours, theirs)| {
                same_operand(ours, theirs) || has_halves && is_high_half(ours, theirs)
            })
        && ours.offsets == theirs.offsets;
    let same = ours.mnemonic == theirs.mnemonic
        && decoded.len == line.bytes.len()
        && (only_named || same_operands);
    (!same).then(|| {
        format!(
            "{:02x?}: LLVM `{}`, ours `{}` of {} bytes",
            line.bytes, line.text, decoded.text, decoded.len
        )
    })
}
