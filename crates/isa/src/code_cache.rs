//! Code is decoded and lowered once, a block at a time, when a wave first reaches it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;

use crate::decode::{self, MAX_WORDS};
use crate::lower::{Block, Lowering, Setting};
use crate::memory::{Access, Fault, GpuMemory};
use crate::{Arch, Cause};

const PAGE_BYTES: u64 = 1024;

/// The blocks that start at one address: one for each setting in which a wave has come there.
struct Variants(OnceLock<Box<(Setting, Block, Variants)>>);

/// The blocks that start at each word of a page.
type Page = [Variants; PAGE_BYTES as usize / 4];

/// One GPU's decoded code, shared between threads.
pub struct CodeCache {
    arch: Arch,
    pages: RwLock<HashMap<u64, Arc<Page>>>,
    generation: AtomicU64,
}

/// A number that no cache has had before, since a workgroup may move between GPUs.
fn new_generation() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl CodeCache {
    pub fn new(arch: Arch) -> Self {
        Self {
            arch,
            pages: RwLock::default(),
            generation: new_generation().into(),
        }
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// Forgets all code, as an instruction cache invalidation does. Later slices decode afresh.
    pub fn invalidate(&self) {
        self.pages.write().clear();
        self.generation.store(new_generation(), Ordering::Release);
    }

    fn page(&self, number: u64) -> Arc<Page> {
        if let Some(page) = self.pages.read().get(&number) {
            return page.clone();
        }
        self.pages
            .write()
            .entry(number)
            .or_insert_with(|| Arc::new([const { Variants(OnceLock::new()) }; _]))
            .clone()
    }

    #[cold]
    fn decode_block(
        &self,
        memory: &dyn GpuMemory,
        mut pc: u64,
        setting: Setting,
    ) -> Result<Block, Fault> {
        let mut lowering = Lowering::new(setting);
        let mut decoded = self.decode(memory, pc)?.0;
        loop {
            pc = pc.wrapping_add(decoded.instruction.len.into());
            if !lowering.add(decoded.instruction, decoded.listing.vector_registers()) {
                break;
            }
            // A fault belongs to the wave that gets this far.
            let Ok((next, _)) = self.decode(memory, pc) else {
                break;
            };
            decoded = next;
        }
        Ok(lowering.finish())
    }

    fn decode(
        &self,
        memory: &dyn GpuMemory,
        pc: u64,
    ) -> Result<(decode::Decoded, [u32; MAX_WORDS]), Fault> {
        let mut words = [0; MAX_WORDS];
        let address = |word: usize| pc.wrapping_add(4 * word as u64);
        let fetched = (0..MAX_WORDS)
            .take_while(|&word| {
                let region = memory.region(address(word), Access::Execute);
                region.is_some_and(|region| {
                    region.read_words(address(word), &mut words[word..=word]) == 1
                })
            })
            .count();
        let decoded = decode::decode(self.arch, words, pc);
        if usize::from(decoded.instruction.len) > 4 * fetched {
            return Err(Fault {
                address: address(fetched),
                access: Access::Execute,
            });
        }
        Ok((decoded, words))
    }

    /// Names the instruction at `pc`, which could not be executed.
    pub(crate) fn unsupported(&self, memory: &dyn GpuMemory, pc: u64) -> Cause {
        self.decode(memory, pc)
            .map_or_else(Cause::Fault, |(decoded, words)| Cause::Instruction {
                text: decoded.listing.to_string(),
                bytes: words
                    .iter()
                    .flat_map(|word| word.to_le_bytes())
                    .take(decoded.instruction.len.into())
                    .collect(),
            })
    }
}

/// The pages that one workgroup has used, so that a branch or a new slice takes no lock.
#[derive(Default)]
pub(crate) struct RecentPages {
    generation: u64,
    pages: [Option<(u64, Arc<Page>)>; 32],
}

/// The code as one slice sees it.
pub(crate) struct CodeView<'a> {
    cache: &'a CodeCache,
    recent: &'a mut RecentPages,
}

impl<'a> CodeView<'a> {
    pub fn new(cache: &'a CodeCache, recent: &'a mut RecentPages) -> Self {
        // Pairs with the store in `invalidate`: after a new generation, no old page is found.
        let generation = cache.generation.load(Ordering::Acquire);
        if recent.generation != generation {
            *recent = RecentPages {
                generation,
                ..RecentPages::default()
            };
        }
        Self { cache, recent }
    }

    #[inline]
    pub fn block(
        &mut self,
        memory: &dyn GpuMemory,
        pc: u64,
        setting: Setting,
    ) -> Result<&Block, Fault> {
        let number = pc / PAGE_BYTES;
        let slot = &mut self.recent.pages[number as usize % 32];
        slot.take_if(|(held, _)| *held != number);
        let (_, page) = slot.get_or_insert_with(|| (number, self.cache.page(number)));
        let mut variants = &page[(pc % PAGE_BYTES / 4) as usize];
        loop {
            let (made_for, block, others) = &**match variants.0.get() {
                Some(variant) => variant,
                None => {
                    let block = self.cache.decode_block(memory, pc, setting)?;
                    let variant = (setting, block, Variants(OnceLock::new()));
                    variants.0.get_or_init(|| Box::new(variant))
                }
            };
            if *made_for == setting {
                return Ok(block);
            }
            variants = others;
        }
    }
}
