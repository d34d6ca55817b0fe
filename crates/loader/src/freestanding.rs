//! What libc and `std` would provide, for the shared object that has neither.

use core::arch::{asm, global_asm};
use core::ffi::{c_char, c_int};

/// glibc passes each constructor `argc`, `argv` and the environment.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char) =
    crate::audit::start;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    crate::file::write_to_stderr(b"rosehip: internal error in the loader shim\n");
    // SAFETY: the instruction only raises SIGILL.
    unsafe { asm!("ud2", options(noreturn)) }
}

// The compiler emits calls to these. Written in Rust, they would compile to calls to themselves.
global_asm!(
    ".globl memcpy, memset, memcmp, bcmp, strlen",
    ".hidden memcpy, memset, memcmp, bcmp, strlen",
    "memcpy:",
    "    mov rax, rdi",
    "    mov rcx, rdx",
    "    rep movsb",
    "    ret",
    "memset:",
    "    mov r8, rdi",
    "    mov eax, esi",
    "    mov rcx, rdx",
    "    rep stosb",
    "    mov rax, r8",
    "    ret",
    "memcmp:",
    "bcmp:",
    "    xor eax, eax",
    "    mov rcx, rdx",
    "    repe cmpsb",
    "    setne al",
    "    sbb edx, edx",
    "    or eax, edx",
    "    ret",
    "strlen:",
    "    mov rax, -1",
    "2:  inc rax",
    "    cmp byte ptr [rdi + rax], 0",
    "    jne 2b",
    "    ret",
);
