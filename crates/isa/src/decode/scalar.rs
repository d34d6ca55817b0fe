//! The scalar encodings.

use super::operands::LITERAL;
use super::{Reader, Table};
use crate::Arch;
use crate::instruction::{
    Condition, Control, Field, HardwareRegister, Operand, Operation, ScalarInstruction,
    ScalarTarget, State, register,
};
use crate::ops::scalar::ScalarOp;
use crate::ops::vector::Format;

/// The trap that does nothing unless a debugger is attached.
const DEBUG_TRAP: u8 = 3;
/// The hardware register that says which die (XCC) a wave runs on. There is only one.
const CHIPLET_ID: u32 = 20;
const MESSAGE_INTERRUPT: u32 = 1;
/// Gives the vector registers back, just before the end.
const MESSAGE_DEALLOCATE: u32 = 3;
const MESSAGE_GET_REALTIME: u32 = 131;

fn compute(op: ScalarOp, destination: u8, sources: [Operand; 2]) -> Operation {
    Operation::Scalar(ScalarInstruction {
        function: op.function,
        sources,
        destination,
        target: op.target,
        compares: op.is_comparison.then_some(op.sources[0]),
    })
}

fn destination(r: &mut Reader, words: u8) -> u8 {
    let first = r.bits(16, 7);
    r.scalar_register(first, words)
}

/// Lists the sources of an instruction that is not executed.
fn unsupported(r: &mut Reader, sources: &[Format]) -> Option<Operation> {
    for (low, &format) in (0..).step_by(8).zip(sources) {
        r.source_field(low, 8, format)?;
    }
    Some(Operation::Unsupported)
}

/// Where the immediate leads, which counts words from the next instruction.
fn branch_target(r: &mut Reader) -> u64 {
    let words = r.signed_bits(0, 16);
    r.pc.wrapping_add_signed(4 + 4 * i64::from(words))
}

fn binary(r: &mut Reader, name: &str) -> Option<Operation> {
    let op = ScalarOp::find(name)?;
    let destination = destination(r, op.result.words());
    let sources = [
        r.source_field(0, 8, op.sources[0])?,
        r.source_field(8, 8, op.sources[1])?,
    ];
    Some(compute(op, destination, sources))
}

pub fn sop2(r: &mut Reader, table: &Table) -> Option<Operation> {
    match r.mnemonic(table, 23, 7)? {
        "s_cbranch_g_fork" => unsupported(r, &[Format::B64, Format::B64]),
        "s_rfe_restore_b64" => unsupported(r, &[Format::B64, Format::B32]),
        name => binary(r, name),
    }
}

pub fn sopc(r: &mut Reader, table: &Table) -> Option<Operation> {
    match r.mnemonic(table, 16, 7)? {
        "s_setvskip" => unsupported(r, &[Format::B32, Format::B32]),
        "s_set_gpr_idx_on" => {
            let (index, operands) = (r.source_field(0, 8, Format::B32)?, r.bits(8, 8));
            r.listing.number(operands);
            Some(Operation::State(State::Indexing {
                index: Some(index),
                operands: Some(operands as u8),
                enable: Some(true),
            }))
        }
        name => binary(r, name),
    }
}

pub fn sop1(r: &mut Reader, table: &Table) -> Option<Operation> {
    let name = r.mnemonic(table, 8, 8)?;
    Some(match name {
        "s_rfe_b64" => unsupported(r, &[Format::B64])?,
        "s_cbranch_join" => unsupported(r, &[Format::B32])?,
        "s_movrelsd_2_b32" => {
            destination(r, 1);
            unsupported(r, &[Format::B32])?
        }
        "s_sendmsg_rtn_b32" | "s_sendmsg_rtn_b64" => {
            let words = if name.ends_with("64") { 2 } else { 1 };
            let (destination, message) = (destination(r, words), r.bits(0, 8));
            r.listing.number(message);
            match message {
                MESSAGE_GET_REALTIME => Operation::State(State::ReadClock {
                    destination,
                    words,
                    realtime: true,
                }),
                _ => Operation::Unsupported,
            }
        }
        "s_getpc_b64" => compute(
            ScalarOp::find("s_mov_b64")?,
            destination(r, 2),
            [Operand::Constant(r.pc.wrapping_add(4)); 2],
        ),
        "s_setpc_b64" | "s_swappc_b64" => {
            let link = (name == "s_swappc_b64").then(|| destination(r, 2));
            Operation::Control(Control::Call {
                target: r.source_field(0, 8, Format::B64)?,
                link,
            })
        }
        "s_set_gpr_idx_idx" => Operation::State(State::Indexing {
            index: Some(r.source_field(0, 8, Format::B32)?),
            operands: None,
            enable: None,
        }),
        "s_movrels_b32" | "s_movrels_b64" | "s_movreld_b32" | "s_movreld_b64" => {
            let format = if name.ends_with("64") {
                Format::B64
            } else {
                Format::B32
            };
            let (destination, source) = (
                destination(r, format.words()),
                r.source_field(0, 8, format)?,
            );
            let index_source = name.starts_with("s_movrels");
            Operation::State(State::MoveRelative {
                destination,
                source,
                words: format.words(),
                index_source,
            })
        }
        _ => {
            let op = ScalarOp::find(name)?;
            let destination = destination(r, op.result.words());
            let second = if op.target == ScalarTarget::Destination {
                destination
            } else {
                register::EXEC
            };
            let sources = [
                r.source_field(0, 8, op.sources[0])?,
                Operand::Scalar(second),
            ];
            compute(op, destination, sources)
        }
    })
}

pub fn sopk(r: &mut Reader, table: &Table) -> Option<Operation> {
    let name = r.mnemonic(table, 23, 5)?;
    let immediate = r.bits(0, 16);
    let offset = r.bits(6, 5) as u8;
    let field = Field::new(offset, (r.bits(11, 5) as u8 + 1).min(32 - offset));
    let hardware_register = match (r.bits(0, 6), r.arch) {
        (1, _) => Some(HardwareRegister::Mode),
        (4, Arch::Gfx90a | Arch::Gfx942) | (23, Arch::Gfx1100) => Some(HardwareRegister::Placement),
        (15, _) => Some(HardwareRegister::MemoryBases),
        (29, Arch::Gfx1100) => Some(HardwareRegister::Cycles),
        _ => None,
    };
    Some(match name {
        "s_call_b64" | "s_cbranch_i_fork" => {
            let (link, target) = (Some(destination(r, 2)), Operand::Constant(branch_target(r)));
            r.listing.number(immediate);
            if name == "s_call_b64" {
                Operation::Control(Control::Call { target, link })
            } else {
                Operation::Unsupported
            }
        }
        "s_version" => {
            r.listing.number(immediate);
            Operation::Nothing
        }
        "s_subvector_loop_begin" | "s_subvector_loop_end" => Operation::Unsupported,
        _ if name.starts_with("s_waitcnt") => {
            destination(r, 1);
            r.listing.number(immediate);
            Operation::State(State::Wait)
        }
        "s_getreg_b32" => {
            let destination = destination(r, 1);
            r.listing.number(immediate);
            if (r.bits(0, 6), r.arch) == (CHIPLET_ID, Arch::Gfx942) {
                let first = [Operand::Constant(0); 2];
                return Some(compute(ScalarOp::find("s_mov_b32")?, destination, first));
            }
            hardware_register.map_or(Operation::Unsupported, |register| {
                Operation::State(State::GetRegister {
                    destination,
                    register,
                    field,
                })
            })
        }
        "s_setreg_b32" | "s_setreg_imm32_b32" => {
            r.listing.number(immediate);
            let value = if name == "s_setreg_b32" {
                Operand::Scalar(destination(r, 1))
            } else {
                r.source(LITERAL, Format::B32)?
            };
            match hardware_register {
                Some(HardwareRegister::Mode) => Operation::State(State::SetMode { value, field }),
                _ => Operation::Unsupported,
            }
        }
        _ => {
            // The rest are the operations without the `k`, on the register and the immediate.
            let op = ScalarOp::find(&name.replace("movk_i", "mov_b").replace("k_", "_"))?;
            let value = if name.ends_with("u32") {
                immediate
            } else {
                r.signed_bits(0, 16) as u32
            };
            let destination = destination(r, 1);
            r.listing.number(immediate);
            let (register, value) = (
                Operand::Scalar(destination),
                Operand::Constant(value.into()),
            );
            compute(
                op,
                destination,
                if name.contains("movk") {
                    [value, register]
                } else {
                    [register, value]
                },
            )
        }
    })
}

pub fn sopp(r: &mut Reader, table: &Table) -> Option<Operation> {
    let name = r.mnemonic(table, 16, 7)?;
    let immediate = r.bits(0, 16);
    let target = branch_target(r);
    let branch = |condition| Operation::Control(Control::Branch { condition, target });
    let indexing = |operands, enable| {
        Operation::State(State::Indexing {
            index: None,
            operands,
            enable,
        })
    };
    let set_mode = |offset| {
        Operation::State(State::SetMode {
            value: Operand::Constant(immediate.into()),
            field: Field::new(offset, 4),
        })
    };
    let without_immediate = match name {
        "s_endpgm" if immediate == 0 => Some(Operation::Control(Control::End)),
        "s_barrier" => Some(Operation::Control(Control::Barrier)),
        "s_wakeup" | "s_ttracedata" | "s_icache_inv" => Some(Operation::Nothing),
        "s_set_gpr_idx_off" => Some(indexing(None, Some(false))),
        "s_wait_idle" => Some(Operation::State(State::Wait)),
        "s_code_end" | "s_endpgm_saved" | "s_endpgm_ordered_ps_done" => {
            Some(Operation::Unsupported)
        }
        _ => None,
    };
    if without_immediate.is_some() {
        return without_immediate;
    }
    r.listing.number(immediate);
    Some(match name {
        "s_endpgm" => Operation::Control(Control::End),
        "s_branch" => branch(Condition::Always),
        "s_cbranch_scc0" => branch(Condition::SccClear),
        "s_cbranch_scc1" => branch(Condition::SccSet),
        "s_cbranch_vccz" => branch(Condition::VccZero),
        "s_cbranch_vccnz" => branch(Condition::VccNonZero),
        "s_cbranch_execz" => branch(Condition::ExecZero),
        "s_cbranch_execnz" => branch(Condition::ExecNonZero),
        "s_waitcnt" => Operation::State(State::Wait),
        "s_sleep" => Operation::Control(Control::Sleep),
        "s_trap" if immediate as u8 != DEBUG_TRAP => {
            Operation::Control(Control::Trap(immediate as u8))
        }
        "s_sendmsg" if immediate == MESSAGE_INTERRUPT => Operation::State(State::Interrupt),
        "s_sendmsg" if immediate == MESSAGE_DEALLOCATE && r.arch == Arch::Gfx1100 => {
            Operation::Nothing
        }
        "s_round_mode" => set_mode(0),
        "s_denorm_mode" => set_mode(4),
        "s_clause"
        | "s_delay_alu"
        | "s_waitcnt_depctr"
        | "s_set_inst_prefetch_distance"
        | "s_ttracedata_imm" => Operation::Nothing,
        "s_set_gpr_idx_mode" => indexing(Some(immediate as u8), None),
        "s_nop" | "s_trap" | "s_setprio" | "s_incperflevel" | "s_decperflevel" => {
            Operation::Nothing
        }
        // These branch only under a debugger.
        _ if name.starts_with("s_cbranch_cdbg") => Operation::Nothing,
        _ => Operation::Unsupported,
    })
}
