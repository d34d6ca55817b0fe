//! A machine for tests, with helpers that play the runtime's part.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use rosehip_softgpu_settings::{Architecture, Settings};

use crate::machine::Machine;
use crate::memory::{Flags, Probes, Request, View};
use crate::os::PAGE;

pub const READ_WRITE: Flags = Flags::VRAM.union(Flags::WRITABLE);

pub fn settings(gpus: usize) -> Settings {
    Settings {
        gpus: vec![Architecture::DEFAULT; gpus],
        no_exec: false,
        small_bar: false,
        apu: false,
        no_atomics: false,
        vram: 1 << 30,
        threads: None,
        strict: false,
        seed: 0,
        injection: None,
    }
}

/// A machine, and a supply of GPU addresses.
pub struct Bench {
    pub machine: &'static Machine,
    next_address: AtomicU64,
}

impl Bench {
    pub fn new(settings: &Settings) -> Self {
        let machine = Box::leak(Box::new(Machine::new(settings).unwrap()));
        Self {
            machine,
            next_address: AtomicU64::new(1 << 32),
        }
    }

    /// Fresh addresses, with an unused page after them.
    pub fn reserve(&self, size: u64) -> u64 {
        self.next_address
            .fetch_add(size.next_multiple_of(PAGE) + PAGE, Ordering::Relaxed)
    }

    /// Allocates a buffer and maps it to the first GPU. Returns its handle.
    pub fn allocate_at(&self, address: u64, size: u64, flags: Flags, host_address: u64) -> u64 {
        let request = Request {
            gpu: 0,
            address,
            size,
            flags,
            host_address,
        };
        let (handle, _) = self.machine.memory.allocate(&request).unwrap();
        self.machine.memory.map(handle, 0).unwrap();
        handle
    }

    /// The address of a new buffer that the first GPU may use in any way.
    pub fn buffer(&self, size: u64) -> u64 {
        let address = self.reserve(size);
        self.allocate_at(address, size, READ_WRITE | Flags::EXECUTABLE, 0);
        address
    }

    /// The address of a new buffer that holds `words`.
    pub fn buffer_of(&self, words: &[u32]) -> u64 {
        let address = self.buffer(size_of_val(words) as u64);
        self.write(address, words);
        address
    }

    /// Undoes [`Self::allocate_at`].
    pub fn free(&self, handle: u64) {
        self.machine.memory.unmap(handle, 0).unwrap();
        self.machine.memory.free(handle).unwrap();
    }

    pub fn with_view<T>(&self, gpu: usize, body: impl FnOnce(&View<'_>) -> T) -> T {
        body(&self.machine.memory.view(gpu, &Probes::default()))
    }

    pub fn write(&self, address: u64, words: &[u32]) {
        let places = (address..).step_by(4);
        self.with_view(0, |view| {
            places
                .zip(words)
                .for_each(|(at, &word)| view.store32(at, word).unwrap())
        });
    }

    pub fn read(&self, address: u64, words: usize) -> Vec<u32> {
        let places = (address..).step_by(4).take(words);
        self.with_view(0, |view| {
            places.map(|at| view.load32(at).unwrap()).collect()
        })
    }

    /// `address` and `length` are multiples of 4.
    pub fn read_bytes(&self, address: u64, length: usize) -> Vec<u8> {
        self.read(address, length / 4)
            .into_iter()
            .flat_map(u32::to_le_bytes)
            .collect()
    }

    pub fn load(&self, address: u64) -> u64 {
        self.with_view(0, |view| view.load64(address).unwrap())
    }

    pub fn store(&self, address: u64, value: u64) {
        self.with_view(0, |view| view.store64(address, value).unwrap());
    }
}

/// What we hold true of Linux's KFD headers, for the C compiler to check. `CPATH` chooses others
/// than the machine's.
#[derive(Default)]
pub struct Facts(String);

impl Facts {
    /// The C `expression` is `value`, unless the headers are too old to have the macro `since`.
    pub fn equal(&mut self, since: &str, expression: &str, value: u64) {
        self.0 += &format!(
            "#ifdef {since}\n_Static_assert(({expression}) == {value}u, \"we have {value}\");\n#endif\n"
        );
    }

    pub fn check(&self) {
        let source = format!(
            "#include <stddef.h>\n#include <stdint.h>\n#include <sys/ioctl.h>\n#include <linux/kfd_ioctl.h>\n\
             #if __has_include(<linux/kfd_sysfs.h>)\n#include <linux/kfd_sysfs.h>\n#endif\n{}",
            self.0
        );
        let mut compiler = Command::new("cc")
            .args(["-fsyntax-only", "-xc", "-", "-idirafter"])
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/test-include"))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let input = compiler.stdin.take();
        input.unwrap().write_all(source.as_bytes()).unwrap();
        assert!(compiler.wait().unwrap().success());
    }
}

/// The words of 64-bit values, low half first.
pub fn words(values: &[u64]) -> Vec<u32> {
    values
        .iter()
        .flat_map(|&value| [value as u32, (value >> 32) as u32])
        .collect()
}

/// Words that all differ.
pub fn pattern(count: u32) -> Vec<u32> {
    (1..=count)
        .map(|index| index.wrapping_mul(0x9e37_79b9))
        .collect()
}
