//! Where `rosehip trace` writes, and how it ends. `abi-tests/trace` looks at what it writes.

use crate::world::{assert_fails, sh};

const EMPTY: &str = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n]}\n";

#[test]
fn the_program_keeps_its_output_and_its_status() {
    let outcome =
        sh("rosehip trace -o status.json sh -c 'echo -o; exit 42' || echo $?; cat status.json");
    assert_eq!(outcome.stdout, format!("-o\n42\n{EMPTY}"));
    assert!(outcome.stderr.contains("made no HIP call"), "{outcome:#?}");
}

#[test]
fn the_program_gets_the_signals_as_it_would_without() {
    let show = "grep '^Sig[BI]' /proc/self/status";
    let traced = sh(&format!("rosehip trace -o /dev/null {show}"));
    assert_eq!(traced.stdout, sh(show).stdout);
}

#[test]
fn a_bad_place_is_refused_before_the_program_runs() {
    for (start, message) in [
        ("rosehip trace -o missing/t.json", "No such file"),
        ("rosehip trace -o missing/", "No such file"),
        ("rosehip trace -o amd", "Is a directory"),
        ("rosehip trace -o /proc/t.json", "cannot write the trace"),
        ("TMPDIR=missing rosehip trace -o t.json", "TMPDIR chooses"),
        ("rosehip trace -o t.json --runtime stock", "own runtime"),
    ] {
        assert_fails(&format!("{start} -- sh -c 'echo ran >&2'"), 125, message);
    }
}

#[test]
fn an_old_trace_stays_unless_the_new_one_is_whole() {
    let outcome = sh("mkdir kept; cd kept; echo old >t.json
        rosehip trace -o t.json -- no-such-program || echo $?
        rosehip trace -o t.json -- sh -c 'prlimit --pid $PPID --fsize=8' || echo $?
        ls -A; cat t.json");
    assert_eq!(outcome.stdout, "127\n125\nt.json\nold\n", "{outcome:#?}");
    let message = "cannot write the trace to \"t.json\": File too large";
    assert!(outcome.stderr.contains(message), "{outcome:#?}");
}

#[test]
fn links_modes_pipes_and_devices_stay_what_they_are() {
    let outcome = sh(
        "echo old >private.json; chmod 600 private.json; ln -s private.json linked.json
        rosehip trace -o linked.json true; stat -c %a private.json; cat private.json
        rosehip trace -o /dev/stdout true | cat
        rosehip trace -o /dev/full true || echo $?",
    );
    assert_eq!(outcome.stdout, format!("600\n{EMPTY}{EMPTY}125\n"));
    assert!(outcome.stderr.contains("No space left"), "{outcome:#?}");
}

#[test]
fn a_link_to_a_file_that_is_not_there_yet_stays_a_link() {
    let outcome = sh("mkdir -p ahead/away; ln -s away/t.json ahead/link.json
        rosehip trace -o ahead/link.json true; readlink ahead/link.json; cat ahead/away/t.json");
    assert_eq!(outcome.stdout, format!("away/t.json\n{EMPTY}"));
}

#[test]
fn a_log_that_stdout_or_stderr_leads_to_keeps_what_it_has() {
    let outcome = sh("echo old >out.log
        rosehip trace -o /dev/stdout echo program >>out.log; cat out.log
        { echo before >&2; rosehip check -o /dev/stderr true; echo after >&2; } 2>err.log
        grep -vx softgpu err.log | cut -d, -f1 | uniq");
    let report = "before\nrosehip: nothing was checked\nafter\n";
    assert_eq!(outcome.stdout, format!("old\nprogram\n{EMPTY}{report}"));
}

#[test]
fn a_file_is_added_to_if_any_inherited_descriptor_writes_to_it() {
    let outcome = sh("echo old >third.log
        rosehip trace -o /dev/fd/3 sh -c 'echo program >&3' 3>>third.log
        rosehip trace -o third.log true 7<>third.log; cat third.log
        { rosehip check -o /dev/fd/4 true; echo after >&4; } 4>fourth.log
        cut -d, -f1 fourth.log; rosehip trace -o third.log true <third.log; cat third.log");
    let report = "rosehip: nothing was checked\nafter\n";
    let expected = format!("old\nprogram\n{EMPTY}{EMPTY}{report}{EMPTY}");
    assert_eq!(outcome.stdout, expected, "{outcome:#?}");
}
