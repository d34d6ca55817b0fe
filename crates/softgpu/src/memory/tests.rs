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

    assert_eq!(memory.unmap(handle, 0), Err(Errno::INVALID));
    assert_eq!(memory.free(handle), Err(Errno::BUSY));
    memory.unmap(handle, 1).unwrap();
    memory.free(handle).unwrap();
    assert!(!allows(&bench, 1, address, Access::Read));
    assert_eq!(memory.free(handle), Err(Errno::INVALID));
    assert_eq!(memory.map(handle, 0), Err(Errno::NO_MEMORY));
}

#[test]
fn gpus_that_are_no_peers_share_only_host_memory() {
    let bench = Bench::new(&Settings {
        small_bar: true,
        ..settings(2)
    });
    for (flags, result) in [(Flags::VRAM, Err(Errno::INVALID)), (Flags::GTT, Ok(()))] {
        let handle = bench.allocate_at(bench.reserve(PAGE), PAGE, flags, 0);
        assert_eq!(bench.machine.memory.map(handle, 1), result);
    }
}

#[test]
fn a_mapping_of_the_cpu_keeps_its_buffer() {
    let settings = settings(1);
    let bench = Bench::new(&settings);
    let (memory, size) = (&bench.machine.memory, 2 * PAGE);
    let (handle, offset) = memory.allocate(&request(0, size, READ_WRITE)).unwrap();
    let (import, _) = memory.import(0, &memory.export(handle).unwrap()).unwrap();
    let address = bench.reserve(size);
    memory.note_fixed_mmap(address, size, memory.import_at(offset.unwrap()));
    memory.free_import(import).unwrap();
    memory.free(handle).unwrap();
    memory.note_munmap(address, PAGE);
    assert_eq!(memory.available_vram(0), settings.vram - size);
    memory.note_fixed_mmap(address + PAGE, PAGE, None);
    assert_eq!(memory.available_vram(0), settings.vram);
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
    bench.free(handle);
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
fn addresses_with_a_buffer_take_no_attributes() {
    let bench = Bench::new(&settings(2));
    let memory = &bench.machine.memory;
    three_host_pages(|host| {
        let handle = bench.allocate_at(host + PAGE, PAGE, READ_WRITE, 0);
        let try_both = |size| {
            let mut access = [Attribute::access(1)];
            let set = memory.set_shared(host, size, &access);
            [set, memory.get_shared(host, size, &mut access)]
        };
        assert_eq!(try_both(3 * PAGE), [Err(Errno::ADDRESS_IN_USE); 2]);
        assert!(!allows(&bench, 1, host, Access::Read));
        assert_eq!(try_both(PAGE), [Ok(()); 2]);
        bench.free(handle);
        assert_eq!(try_both(3 * PAGE), [Ok(()); 2]);
    });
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
        memory.map_import(import, 0, size, whole, ALL),
        Err(Errno::INVALID)
    );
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
        bench.free(handle);
        assert_eq!(
            bench.with_view(0, |view| view.take_code_unmapped()),
            executed
        );
    }
}

/// A page of the first device that holds 42, its handle, and a device as another process has it.
fn exporter_and_importer() -> (Bench, u64, Bench) {
    let exporter = Bench::new(&settings(1));
    let address = exporter.reserve(PAGE);
    let handle = exporter.allocate_at(address, PAGE, READ_WRITE, 0);
    exporter.store(address, 42);
    (exporter, handle, Bench::new(&settings(1)))
}

/// Maps an exported buffer, and returns its handle and address.
fn attach(bench: &Bench, buffer: Arc<Buffer>) -> (u64, u64) {
    let (memory, address) = (&bench.machine.memory, bench.reserve(buffer.size));
    let handle = memory.attach(0, address, buffer).unwrap();
    memory.map(handle, 0).unwrap();
    (handle, address)
}

fn takes_memory(memory: &Memory) -> bool {
    memory
        .file
        .duplicate()
        .unwrap()
        .metadata()
        .unwrap()
        .blocks()
        > 0
}

#[test]
fn shared_pages_are_freed_by_their_last_user() {
    let (exporter, handle, importer) = exporter_and_importer();
    let (theirs, ours) = (&exporter.machine.memory, &importer.machine.memory);
    let dmabuf = theirs.export(handle).unwrap();
    exporter.free(handle);
    assert_eq!(dmabuf_size(&dmabuf), Ok(PAGE));
    let [first, second] = [(); 2].map(|()| attach(&importer, ours.open_dmabuf(&dmabuf).unwrap()));
    drop(dmabuf);
    assert_eq!(importer.load(first.1), 42);
    importer.free(first.0);
    assert_eq!(importer.load(second.1), 42);
    importer.free(second.0);
    assert!(!takes_memory(theirs));
}

#[test]
fn pages_that_only_a_closed_dmabuf_kept_are_freed_later() {
    let (exporter, handle, _) = exporter_and_importer();
    let memory = &exporter.machine.memory;
    let dmabuf = memory.export(handle).unwrap();
    exporter.free(handle);
    memory.allocate(&request(0, PAGE, READ_WRITE)).unwrap();
    assert!(takes_memory(memory));
    drop(dmabuf);
    memory.allocate(&request(0, PAGE, READ_WRITE)).unwrap();
    assert!(!takes_memory(memory));
}

#[test]
fn an_ipc_handle_is_good_while_the_memory_is_used() {
    let (exporter, handle, importer) = exporter_and_importer();
    let (theirs, ours) = (&exporter.machine.memory, &importer.machine.memory);
    let shared = theirs.export_ipc(handle, 7).unwrap();
    let buffer = ours.open_ipc(shared).unwrap();
    assert_eq!(buffer.runtime_flags(), Ok(7));
    let alias = buffer.file_offset().unwrap();
    assert!(ours.behind_alias(alias, PAGE).is_some());
    assert!(ours.behind_alias(alias, PAGE + 1).is_none());
    let (imported, address) = attach(&importer, buffer);
    exporter.free(handle);
    assert_eq!(importer.load(address), 42);
    importer.free(imported);
    assert_eq!(ours.open_ipc(shared).err(), Some(Errno::INVALID));
}

#[test]
fn other_files_and_changed_handles_lead_to_no_buffer() {
    let (exporter, handle, importer) = exporter_and_importer();
    let (theirs, ours) = (&exporter.machine.memory, &importer.machine.memory);
    let shared = u128::from_le_bytes(theirs.export_ipc(handle, 0).unwrap());
    // The bits after the process and descriptor, which might name another good one.
    for bit in 47..128 {
        assert!(ours.open_ipc((shared ^ 1 << bit).to_le_bytes()).is_err());
    }
    assert!(ours.open_ipc([0; 16]).is_err());
    for file in [
        os::memory_file(c"other").unwrap(),
        theirs.file.duplicate().unwrap(),
    ] {
        assert_eq!(ours.open_dmabuf(&file).err(), Some(Errno::INVALID));
    }
}
