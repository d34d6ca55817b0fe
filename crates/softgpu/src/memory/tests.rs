use std::os::unix::fs::{FileExt, MetadataExt};
use std::ptr;

use rosehip_isa::{Access, Fault};

use super::*;
use crate::testing::{Bench, READ_WRITE, pattern, settings};

const ALL: Rights = Rights {
    read: true,
    write: true,
    execute: true,
};

fn allows(bench: &Bench, gpu: usize, address: u64, access: Access) -> bool {
    bench.with_view(gpu, |view| view.allows(address, access))
}

fn request(address: u64, size: u64, flags: Flags) -> Request {
    Request {
        gpu: 0,
        address,
        size,
        flags,
        host_address: 0,
    }
}

/// Three pages of the program's own: writable, read-only, and taken away.
fn three_host_pages(register: impl FnOnce(u64)) {
    let (page, flags) = (PAGE as usize, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping, of which only this function changes the protection.
    unsafe {
        let start = libc::mmap(
            ptr::null_mut(),
            3 * page,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        );
        start.cast::<u32>().write(7);
        register(start.expose_provenance() as u64);
        libc::mprotect(start.add(page), page, libc::PROT_READ);
        libc::mprotect(start.add(2 * page), page, libc::PROT_NONE);
    }
}

#[test]
fn each_gpu_reaches_only_what_is_mapped_to_it() {
    let bench = Bench::new(&settings(2));
    let memory = &bench.machine.memory;
    let address = bench.reserve(2 * PAGE);
    let handle = bench.allocate_at(address, 2 * PAGE - 1, READ_WRITE, 0);
    for (offset, inside) in [(-1, false), (0, true), (8191, true), (8192, false)] {
        assert_eq!(
            allows(
                &bench,
                0,
                address.wrapping_add_signed(offset),
                Access::Write
            ),
            inside
        );
    }
    assert!(!allows(&bench, 0, address, Access::Execute));
    assert!(!allows(&bench, 1, address, Access::Read));

    bench.store(address, 42);
    memory.map(handle, 1).unwrap();
    memory.unmap(handle, 0).unwrap();
    assert!(!allows(&bench, 0, address, Access::Read));
    assert_eq!(bench.with_view(1, |view| view.load64(address)), Ok(42));

    memory.free(handle).unwrap();
    assert!(!allows(&bench, 1, address, Access::Read));
    assert_eq!(memory.free(handle), Err(Errno::INVALID));
    assert_eq!(memory.map(handle, 0), Err(Errno::INVALID));
}

#[test]
fn the_runtime_and_the_gpu_see_the_same_bytes_until_they_are_freed() {
    let bench = Bench::new(&settings(1));
    let memory = &bench.machine.memory;
    let address = bench.reserve(PAGE);
    let (handle, offset) = memory
        .allocate(&request(address, PAGE, READ_WRITE))
        .unwrap();
    memory.map(handle, 0).unwrap();
    let file = memory.file.duplicate().unwrap();
    file.write_all_at(b"rosehip!", offset.unwrap() + 8).unwrap();
    assert_eq!(bench.read_bytes(address + 8, 8), b"rosehip!");
    assert!(file.metadata().unwrap().blocks() > 0);
    memory.free(handle).unwrap();
    assert_eq!(file.metadata().unwrap().blocks(), 0);
}

#[test]
fn device_memory_runs_out_and_comes_back() {
    let settings = Settings {
        small_bar: true,
        ..settings(2)
    };
    let memory = &Bench::new(&settings).machine.memory;
    let allocate = |size, flags| memory.allocate(&request(0, size, flags));
    let (all, _) = allocate(settings.vram, Flags::VRAM).unwrap();
    assert_eq!(allocate(1, Flags::VRAM), Err(Errno::NO_MEMORY));
    assert_eq!(
        [0, 1].map(|gpu| memory.available_vram(gpu)),
        [0, settings.vram]
    );
    assert!(allocate(1, Flags::GTT).is_ok());
    memory.free(all).unwrap();
    assert_eq!(memory.available_vram(0), settings.vram);
    assert_eq!(
        allocate(1, Flags::VRAM | Flags::HOST_VISIBLE),
        Err(Errno::INVALID)
    );
    for size in [0, u64::MAX] {
        assert_eq!(allocate(size, Flags::VRAM), Err(Errno::INVALID));
    }
}

#[test]
fn addresses_in_use_cannot_be_mapped_again() {
    let bench = Bench::new(&settings(1));
    let memory = &bench.machine.memory;
    let address = bench.buffer_of(&pattern(2048));
    let (second, _) = memory
        .allocate(&request(address + PAGE, PAGE, READ_WRITE))
        .unwrap();
    assert_eq!(memory.map(second, 0), Err(Errno::INVALID));
    memory.free(second).unwrap();
    assert_eq!(bench.read(address, 2048), pattern(2048));
}

#[test]
fn memory_that_the_program_took_away_faults() {
    let bench = Bench::new(&settings(1));
    let (registered, mut shared) = (bench.reserve(3 * PAGE), 0);
    three_host_pages(|host| {
        bench.allocate_at(
            registered,
            3 * PAGE,
            Flags::USER_POINTER | Flags::WRITABLE,
            host,
        );
        assert!(!allows(&bench, 0, host, Access::Read));
        bench
            .machine
            .memory
            .set_shared(host, 3 * PAGE, &[Attribute::access(0)])
            .unwrap();
        shared = host;
    });
    for start in [registered, shared] {
        assert_eq!(bench.read(start, 1), [7]);
        let target = bench.buffer(3 * PAGE);
        let fault = |page, access| {
            Err(Fault {
                address: start + page * PAGE,
                access,
            })
        };
        bench.with_view(0, |view| {
            assert_eq!(view.copy(target, start, 3 * PAGE), fault(2, Access::Read));
            assert_eq!(view.fill(start + 4, 1, 2 * PAGE), fault(1, Access::Write));
        });
    }
    let unmapped = bench.machine.memory.set_shared(ADDRESSES.start, PAGE, &[]);
    assert_eq!(unmapped, Err(Errno::BAD_ADDRESS));
}

#[test]
fn an_import_maps_part_of_a_buffer_and_keeps_it_alive() {
    let settings = settings(1);
    let bench = Bench::new(&settings);
    let memory = &bench.machine.memory;
    let (handle, offset) = memory.allocate(&request(0, 2 * PAGE, READ_WRITE)).unwrap();
    let dmabuf = memory.export(handle).unwrap();
    let (import, size) = memory.import(0, &dmabuf).unwrap();
    assert_eq!(memory.import(0, &dmabuf), Ok((import, size)));
    assert_eq!(
        (size, memory.import_offset(import).ok()),
        (2 * PAGE, offset)
    );
    memory.free(handle).unwrap();

    let (whole, half) = (bench.reserve(size), bench.reserve(size));
    memory.map_import(import, 0, size, whole, ALL).unwrap();
    assert_eq!(
        memory.map_import(import, PAGE, size, half, ALL),
        Err(Errno::INVALID)
    );
    memory.map_import(import, PAGE, PAGE, half, ALL).unwrap();
    bench.store(whole + PAGE, 9);
    memory.unmap_import(import, size, whole).unwrap();
    assert!(!allows(&bench, 0, whole, Access::Read));

    memory.free_import(import).unwrap();
    assert_eq!(bench.load(half), 9);
    memory.free_import(import).unwrap();
    assert!(!allows(&bench, 0, half, Access::Read));
    assert_eq!(memory.available_vram(0), settings.vram);
    assert_eq!(memory.import(0, &dmabuf), Err(Errno::INVALID));
}

#[test]
fn only_unmapping_code_that_ran_drops_decoded_code() {
    let bench = Bench::new(&settings(1));
    for executed in [false, true] {
        let address = bench.reserve(PAGE);
        let handle = bench.allocate_at(address, PAGE, Flags::VRAM | Flags::EXECUTABLE, 0);
        assert!(allows(
            &bench,
            0,
            address,
            if executed {
                Access::Execute
            } else {
                Access::Read
            }
        ));
        bench.machine.memory.free(handle).unwrap();
        assert_eq!(
            bench.with_view(0, |view| view.take_code_unmapped()),
            executed
        );
    }
}
