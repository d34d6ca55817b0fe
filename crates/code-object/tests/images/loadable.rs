//! Tables that would lead ROCr's loader astray are refused.

use rosehip_code_object::check_loadable;

use crate::build::{Elf, Layout, fields};
use crate::linked::*;

#[test]
fn each_kind_of_damage_is_named() {
    let sound = loadable();
    assert_eq!(check_loadable(&sound), Ok(()));
    let header = |index: usize| sound.len() - (NOTES + 2 - index) * 64;
    let (kernel, variable) = (start_of(SYMBOLS) + 24, start_of(SYMBOLS) + 48);
    let relocation = start_of(RELOCATIONS);
    for (at, value, width, expected) in [
        (20, 2, 4, "ELF version"),
        (62, 99, 2, "table of names or symbols is missing"),
        (62, DATA, 2, "table of names or symbols is missing"),
        (64, 4, 4, "nothing to load"),
        (64 + 40, 1, 8, "larger in the file than in memory"),
        (64 + 40, 1 << 41, 8, "limit of 1 TiB"),
        (64 + 40, 1 << 32, 8, "more memory than its sections"),
        (header(SYMBOLS) + 4, 11, 4, "do not strip it"),
        (header(0) + 4, 1, 4, "does not start with an empty entry"),
        (header(DATA), 999, 4, "a name lies outside"),
        (header(DATA) + 4, 0, 4, "has no type"),
        (header(DATA) + 4, 8, 4, "not a whole kernel descriptor"),
        (header(DATA) + 32, 300, 8, "sections overlap"),
        (header(DATA) + 32, 3 << 30, 8, "the limit is 2 GiB"),
        (header(DATA) + 48, 3, 8, "alignment"),
        (header(SYMBOLS) + 8, 0x800, 8, "is compressed"),
        (header(SYMBOLS) + 32, 71, 8, "section size"),
        (header(SYMBOLS) + 40, 0, 4, "names or symbols is missing"),
        (header(NAMES) + 32, 7, 8, "a name lies outside"),
        (header(RELOCATIONS) + 40, NAMES, 4, "symbols is missing"),
        (header(RELOCATIONS) + 44, 99, 4, "section that is not there"),
        (header(NOTES) + 4, 1, 4, "no section of notes"),
        (kernel, 99, 4, "a name lies outside"),
        (kernel + 4, 0x1a, 1, "code object version 2"),
        (start_of(DATA) + 16, 1 << 20, 8, "puts its kernel outside"),
        (variable + 6, 0, 2, "\"v\" is not defined"),
        (variable + 6, 0xfff1, 2, "\"v\" is not defined"),
        (variable + 8, 0, 8, "outside its section"),
        (variable + 16, usize::MAX, 8, "outside its section"),
        (relocation, header(0) - 7, 8, "a relocation lies outside"),
        (relocation + 12, 3, 4, "relocation's symbol"),
        (start_of(NOTES), 1 << 31, 4, "a note lies outside"),
        (start_of(NOTES) + 4, 999, 4, "a note lies outside"),
    ] {
        let mut code = sound.clone();
        code.splice(at..at + width, fields(&[(value, width)]));
        let error = check_loadable(&code).expect_err(expected).to_string();
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn a_relative_relocation_needs_address_zero() {
    let mut code = loadable();
    code[start_of(RELOCATIONS) + 8] = 13;
    assert_eq!(check_loadable(&code), Ok(()));
    code[64 + 16] = 1;
    let error = check_loadable(&code).unwrap_err().to_string();
    assert!(error.contains("relative to address 0"), "{error}");
}

#[test]
fn notes_alone_cannot_be_loaded() {
    for layout in [Layout::TableLast, Layout::NoTable] {
        let code = Elf {
            layout,
            ..Elf::with_kernel("k")
        };
        assert!(check_loadable(&code.bytes()).is_err());
    }
}
