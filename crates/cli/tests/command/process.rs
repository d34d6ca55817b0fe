//! What becomes of the program's arguments, environment and exit status.

use crate::world::{assert_fails, assert_gets, sh};

#[test]
fn the_command_becomes_the_program() {
    assert_eq!(sh("rosehip run -- sh -c 'exit 42'").status, Some(42));
    let outcome = sh("echo $$; exec rosehip run -- sh -c 'echo $$'");
    let ids: Vec<_> = outcome.stdout.lines().collect();
    assert_eq!(ids[0], ids[1]);
    assert_eq!(
        sh("rosehip run -- sh -c 'kill -TERM $$' || echo $?").stdout,
        "143\n"
    );
}

#[test]
fn arguments_and_input_pass_untouched() {
    let outcome = sh(
        r#"rosehip run printf '[%s]' '' 'a b' --gpu -- '$x' "$(printf '\377')" | rosehip run -- tr '\377' X"#,
    );
    assert_eq!(outcome.stdout, "[][a b][--gpu][--][$x][X]");
}

#[test]
fn a_program_that_cannot_run_gives_the_shells_status() {
    assert_fails("rosehip run -- no-such-program", 127, "\"no-such-program\"");
    assert_fails("rosehip run -- ./amd", 126, "Permission denied");
}

#[test]
fn flags_override_variables_and_reach_the_device() {
    let outcome = sh(
        "ROSEHIP_VRAM=junk ROSEHIP_THREADS=3 ROSEHIP_ABI= ROSEHIP_RUNTIME= \
        rosehip run --gpu gfx90a,gfx1100 --no-exec --small-bar --vram 1G -- \
        printenv ROSEHIP_GPU ROSEHIP_NO_EXEC ROSEHIP_SMALL_BAR ROSEHIP_VRAM ROSEHIP_THREADS",
    );
    assert_eq!(outcome.stdout, "gfx90a,gfx1100\n1\n1\n1G\n3\n");
    assert_eq!(outcome.stderr, "");
}

#[test]
fn bad_settings_stop_the_program_from_starting() {
    for (script, message) in [
        (
            "ROSEHIP_RUNTIME=amd rosehip run",
            "ROSEHIP_RUNTIME: \"amd\"",
        ),
        ("ROSEHIP_ABI=4 rosehip run", "ROSEHIP_ABI: \"4\""),
        ("ROSEHIP_VRAM=lots rosehip run", "ROSEHIP_VRAM: \"lots\""),
        ("ROSEHIP_SEED=any rosehip run", "ROSEHIP_SEED: \"any\""),
    ] {
        assert_fails(&format!("{script} -- true"), 125, message);
    }
    for flags in [
        "--gpu gfx1",
        "--gpu ''",
        "--abi 8",
        "--threads 0",
        "--runtime amd",
        "--gpus",
    ] {
        let outcome = sh(&format!("rosehip run {flags} -- true"));
        assert_eq!(outcome.status, Some(2), "{flags}: {outcome:#?}");
    }
}

/// The unit tests cover each kind of machine; this one checks the wiring on the machine at hand.
#[test]
fn the_software_gpu_stands_in_exactly_where_there_is_no_real_one() {
    let real = sh("rosehip run -- rosehip run --gpu real -- ./client-plain");
    let unasked = sh("unset ROSEHIP_GPU; rosehip run -- rosehip run -- ./client-plain");
    if real.stderr.contains("has no AMD GPU") {
        assert_eq!((real.status, unasked.status), (Some(125), Some(0)));
        let notice = "rosehip: no AMD GPU on this machine; using the software GPU (gfx90a)";
        assert_eq!(unasked.stderr, format!("{notice}\nsoftgpu\n"));
    } else {
        assert_eq!(
            (unasked.status, &unasked.stderr),
            (real.status, &real.stderr)
        );
        assert!(!real.stderr.contains("softgpu"), "{real:#?}");
    }
}

#[test]
fn the_users_own_preloads_and_auditors_stay() {
    let run = r#"LD_PRELOAD="./libpreloaded.so libm.so.6" LD_AUDIT=./libauditor.so rosehip run -- rosehip run --"#;
    let outcome = sh(&format!("{run} printenv LD_PRELOAD LD_AUDIT"));
    assert_eq!(
        outcome.stdout,
        "./libpreloaded.so:libm.so.6:ours/lib/librosehip-softgpu.so\n./libauditor.so:ours/lib/librosehip-loader.so\n"
    );

    let outcome = sh(&format!("{run} ./client-rpath-5"));
    let mut loaded: Vec<_> = outcome.stderr.lines().collect();
    loaded.sort_unstable();
    assert_eq!(loaded, ["auditor", "preloaded", "softgpu"]);
    assert!(outcome.stdout.starts_with("ours 5\n"), "{outcome:#?}");
}

#[test]
fn address_sanitizer_is_told_to_accept_the_preload() {
    let outcome =
        sh("ASAN_OPTIONS=detect_leaks=0 rosehip run -- rosehip run -- printenv ASAN_OPTIONS");
    assert_eq!(outcome.stdout, "verify_asan_link_order=0:detect_leaks=0\n");
}

/// A script that copies the installation into `folder` and runs a client with the copy.
fn run_from(folder: &str) -> String {
    format!(
        "mkdir -p '{folder}'; cp -a ours '{folder}'; rosehip run -- './{folder}/ours/bin/rosehip' run -- ./client-rpath-6"
    )
}

#[test]
fn an_installation_may_have_spaces_in_its_path_or_be_linked_to() {
    let outcome = sh(&run_from("my files; $5"));
    assert_eq!(
        outcome.stdout,
        "ours 6\nmapped my files; $5/ours/lib/libamdhip64.so.6\n"
    );
    assert_eq!(outcome.stderr, "softgpu\n");
    assert_gets(
        "ln -s ours/bin/rosehip link; ./link run -- ./client-rpath-6",
        &["ours 6"],
    );
}

#[test]
fn a_path_that_the_loader_would_misread_is_refused() {
    assert_fails(&run_from("a:b"), 125, "because of the \":\"");
    assert_fails(&run_from("a/$LIB"), 125, "because of the \"$LIB\"");
    assert_fails(&run_from(&"a".repeat(230)), 125, "shorter path");
}

#[test]
fn a_missing_library_is_named() {
    for name in [
        "librosehip-loader.so",
        "librosehip-softgpu.so",
        "libamdhip64.so.5",
    ] {
        let script = format!(
            "cp -a ours no-{name}; rm no-{name}/lib/{name}; no-{name}/bin/rosehip run --abi 5 -- true"
        );
        assert_fails(&script, 125, &format!("/lib/{name}\" is missing"));
    }
}
