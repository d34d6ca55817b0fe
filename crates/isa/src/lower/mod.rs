//! Turns instructions into [`Step`]s, deciding all that does not depend on the values in registers.

mod cross_lane;
mod landmark;
mod vector;

use crate::Simd;
use crate::exec::{DirectAccess, End, Error, Executor, INDEX, INDEXED_OPERANDS, Product};
use crate::instruction::{
    Instruction, MemoryInstruction, Operand, Operation, ScalarInstruction, ScalarMemory, State,
    register,
};
use crate::ops::scalar::ScalarPlaces;
use crate::step::{Step, for_each_wave};
use crate::wave::{Uniform, Wave, mode};
pub use landmark::{Landmark, LandmarkKind};

/// Keeps blocks short enough that a wave's turn ends on time.
const BLOCK_INSTRUCTIONS: u32 = 256;

/// What steps depend on, besides the code. A wave in another setting needs other steps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Setting {
    mode: u32,
    /// The low bits of M0 while they index the vector registers, or else 0.
    indexing: u16,
    /// The registers that a lane mask takes.
    mask_words: u8,
    simd: Simd,
}

impl Setting {
    #[inline(always)]
    pub fn of(wave: &Wave, simd: Simd) -> Self {
        let indexing = match wave.mode & mode::INDEXING {
            0 => 0,
            _ => wave.word(register::M0) & (INDEX.mask() | INDEXED_OPERANDS.mask()),
        };
        Self {
            mode: wave.mode,
            indexing: indexing as u16,
            mask_words: (wave.size() / 32) as u8,
            simd,
        }
    }
}

/// Straight-line code, for one setting.
#[derive(Default)]
pub struct Block {
    pub steps: Vec<Step>,
    /// For each step, the bytes from the block's start to its instruction.
    pub origins: Vec<u16>,
    pub landmarks: Vec<Landmark>,
    /// The last instruction, unless the next block just follows.
    pub end: Option<End>,
    /// The bytes before `end`, and those of all instructions.
    pub body_bytes: u16,
    pub bytes: u16,
    pub instructions: u32,
    /// One more than the highest vector register that the block names.
    pub vector_registers: u16,
}

impl Block {
    /// The address of the instruction of step number `position`, if the block is at `start`.
    #[inline]
    pub fn address_of(&self, start: u64, position: usize) -> u64 {
        start.wrapping_add(self.origins[position].into())
    }
}

/// A block that is being made.
pub struct Lowering {
    setting: Setting,
    block: Block,
    splats: vector::Splats,
}

impl Lowering {
    pub fn new(setting: Setting) -> Self {
        Self {
            setting,
            block: Block::default(),
            splats: vector::Splats::default(),
        }
    }

    /// Adds an instruction, and tells whether another may follow.
    pub fn add(&mut self, instruction: Instruction, vector_registers: u16) -> bool {
        use State::{Indexing, SetMode};
        let changes_setting = self.setting.mode & mode::INDEXING != 0
            || matches!(
                instruction.operation,
                Operation::State(SetMode { .. } | Indexing { .. })
            );
        self.need_registers(vector_registers);
        let (first, landmark) = (
            self.block.steps.len(),
            LandmarkKind::of(&instruction.operation),
        );
        let end = self.lower(instruction.operation).err();
        let block = &mut self.block;
        let steps = first..block.steps.len();
        block
            .landmarks
            .extend(landmark.map(|kind| Landmark { steps, kind }));
        block.instructions += 1;
        block.bytes += u16::from(instruction.len);
        block.end = end;
        if block.end.is_none() {
            block.body_bytes = block.bytes;
        }
        block.end.is_none() && !changes_setting && block.instructions < BLOCK_INSTRUCTIONS
    }

    pub fn finish(self) -> Block {
        self.block
    }

    fn lower(&mut self, operation: Operation) -> Result<(), End> {
        match operation {
            Operation::Control(op) => return Err(End::Control(op)),
            Operation::Gws(op) => return Err(End::Gws(op)),
            Operation::Unsupported => return Err(End::Unsupported),
            Operation::Nothing => {}
            // Steps are opaque to the compiler, and this host keeps accesses in order.
            Operation::State(State::Wait) if cfg!(target_arch = "x86_64") => {}
            Operation::Vector(op) => self.vector(op),
            Operation::VectorPair(ops) => self.vector_pair(*ops),
            Operation::Memory(op) => self.memory(vec![op]),
            Operation::MemoryPair(ops) => self.memory(ops.to_vec()),
            Operation::Matrix(op) => {
                let lanes = 32 * usize::from(self.setting.mask_words);
                self.push(Product::new(*op, lanes).step(self.setting.simd));
            }
            Operation::LoadToLds(op, offset) => {
                self.general(move |executor, wave| executor.load_to_lds(wave, &op, offset));
            }
            Operation::ScalarUpdate(op) => {
                self.general(move |executor, wave| executor.scalar_update(wave, &op))
            }
            Operation::Counter(op) => self.general(move |executor, wave| executor.count(wave, &op)),
            Operation::Image(op) => self.general(move |executor, wave| executor.image(wave, &op)),
            Operation::FormattedBuffer(op) => {
                self.general(move |executor, wave| executor.formatted_buffer(wave, &op));
            }
            Operation::Gather(op) => self.gather(op),
            Operation::CrossLane(op) => self.general(move |executor, wave| {
                executor.cross_lane(wave, &op);
                Ok(())
            }),
            Operation::Scalar(op) => self.scalar(op),
            Operation::State(op) => self.general(move |executor, wave| executor.state(wave, &op)),
            Operation::ScalarMemory(op) => match op.words {
                1 => self.scalar_load::<1>(op),
                2 => self.scalar_load::<2>(op),
                4 => self.scalar_load::<4>(op),
                8 => self.scalar_load::<8>(op),
                _ => self.general(move |executor, wave| executor.scalar_load(wave, &op)),
            },
        }
        Ok(())
    }

    fn need_registers(&mut self, count: u16) {
        self.block.vector_registers = self.block.vector_registers.max(count);
    }

    fn push(&mut self, step: Step) {
        self.block.steps.push(step);
        self.block.origins.push(self.block.bytes);
    }

    /// Adds a step that leaves the work to the executor, and may write any register.
    fn general(
        &mut self,
        body: impl Fn(&mut Executor, &mut Wave) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.splats.forget_registers();
        self.push(Box::new(for_each_wave(move |wave, executor| {
            body(executor, wave).map_err(|error| executor.fail(error))
        })));
    }

    fn exec(&self) -> Uniform {
        Uniform::registers(register::EXEC, self.setting.mask_words)
    }

    /// The value of source number `position`, which is not a vector register.
    fn uniform(&mut self, operand: Operand, position: usize) -> Uniform {
        match operand {
            Operand::Scalar(first) => Uniform::registers(first, 2),
            Operand::Constant(value) => Uniform::constant(value),
            _ => {
                let staged = register::STAGED_SOURCES + 2 * position as u8;
                self.general(move |_, wave| {
                    wave.set_double(staged, wave.uniform(operand));
                    Ok(())
                });
                Uniform::registers(staged, 2)
            }
        }
    }

    fn memory(&mut self, ops: Vec<MemoryInstruction>) {
        let Setting {
            simd, mask_words, ..
        } = self.setting;
        match DirectAccess::new(&ops, self.exec(), 32 * u32::from(mask_words)) {
            Some(access) => self.push(access.step(simd, ops)),
            None => self.general(move |executor, wave| executor.memory(wave, &ops)),
        }
    }

    /// Tries a load of known size, before the general way.
    fn scalar_load<const WORDS: usize>(&mut self, op: ScalarMemory) {
        let (base, offset) = (
            Uniform::registers(op.base, 2),
            self.uniform(op.register_offset, 0).word(0),
        );
        self.general(move |executor, wave| {
            let address = base.read(wave).wrapping_add(offset.read(wave));
            if !op.buffer
                && let Some(words) = executor
                    .space
                    .read::<WORDS>(address.wrapping_add_signed(op.offset.into()) & !3)
            {
                wave.scalar[op.destination.into()..][..WORDS].copy_from_slice(&words);
                return Ok(());
            }
            executor.scalar_load(wave, &op)
        });
    }

    fn scalar(&mut self, op: ScalarInstruction) {
        let places = ScalarPlaces {
            sources: [0, 1].map(|position| self.uniform(op.sources[position], position)),
            destination: op.destination,
            target: op.target,
        };
        self.splats.forget_registers();
        self.push((op.function)(places));
    }
}
