//! Which HIP library a process gets.

use crate::world::{assert_gets, sh};

#[test]
fn without_the_command_the_mocks_get_amds() {
    assert_gets(
        "./client-rpath-5; ./client-runpath; ./client-wheel; ./client-hashed",
        &["amd 5", "amd 6", "amd 6", "amd 6"],
    );
    assert_gets("./client-ours", &["ours 6"]);
}

#[test]
fn a_linked_program_gets_ours_however_it_finds_amds() {
    for client in ["plain", "rpath-6", "runpath", "wheel", "hashed", "ours"] {
        assert_gets(&format!("rosehip run -- ./client-{client}"), &["ours 6"]);
    }
    for setting in [
        "LD_LIBRARY_PATH=amd/lib",
        "LD_PRELOAD=amd/lib/libamdhip64.so.6",
    ] {
        assert_gets(
            &format!("{setting} rosehip run -- ./client-plain"),
            &["ours 6"],
        );
    }
}

#[test]
fn each_child_gets_the_soname_that_it_asks_for() {
    assert_gets(
        r#"rosehip run --abi 6 -- sh -c './client-rpath-5; (cd /; "$OLDPWD/client-rpath-7"); echo | xargs ./client-rpath-6'"#,
        &["ours 5", "ours 7", "ours 6"],
    );
}

#[test]
fn dlopen_gets_the_abi_of_the_name_or_else_of_the_file() {
    for (name, expected) in [
        ("libamdhip64.so.6", "ours 6"),
        ("libamdhip64.so.6.1.2", "ours 6"),
        ("libamdhip64.so", "ours 5"),
        ("$PWD/amd/lib/libamdhip64.so.6", "ours 6"),
        ("amd/lib/libamdhip64.so.5.1.2", "ours 5"),
        ("amd/lib/libamdhip64.so", "ours 5"),
        ("wheel/libamdhip64.so", "ours 6"),
        ("'$ORIGIN/wheel/libamdhip64.so'", "ours 6"),
        ("'${ORIGIN}/amd/lib/libamdhip64.so'", "ours 5"),
        ("wheel/libamdhip64-1a2b3c4d.so.6.1.2", "ours 6"),
        ("absent/libamdhip64.so.5", "ours 5"),
    ] {
        assert_gets(
            &format!("rosehip run --abi 7 -- ./client-dlopen {name}"),
            &[expected],
        );
    }
}

#[test]
fn where_no_file_decides_the_flag_does_then_the_process_then_the_link() {
    for name in [
        "absent/libamdhip64.so",
        "libamdhip64-abcdef.so",
        "link-only/libamdhip64.so",
    ] {
        assert_gets(
            &format!("rosehip run --abi 5 -- ./client-dlopen {name}"),
            &["ours 5"],
        );
        assert_gets(
            &format!("ROSEHIP_ABI=6 rosehip run -- ./client-dlopen {name}"),
            &["ours 6"],
        );
        assert_gets(
            &format!("rosehip run -- ./client-plain {name}"),
            &["ours 6"; 2],
        );
        assert_gets(
            &format!("rosehip run -- ./client-dlopen {name}"),
            &["ours 7"],
        );
    }
}

#[test]
fn a_damaged_file_decides_nothing() {
    let script = "for len in 0 3 40 100 300 700; do
        mkdir cut-$len; head -c $len wheel/libamdhip64.so > cut-$len/libamdhip64.so
        rosehip run --abi 5 -- ./client-dlopen cut-$len/libamdhip64.so
    done";
    assert_gets(script, &["ours 5"; 6]);
}

#[test]
fn all_names_of_one_abi_give_one_copy() {
    let outcome = sh(
        "rosehip run -- ./client-hashed libamdhip64.so.6 libamdhip64.so amd/lib/libamdhip64.so.6",
    );
    assert_eq!(
        outcome.stdout,
        "ours 6\n".repeat(4) + "mapped ours/lib/libamdhip64.so.6\n"
    );
    // The soname is loaded first here, and the versioned import then names another file.
    assert_gets(
        "rosehip run -- env LD_PRELOAD=libamdhip64.so.6 ./client-hashed",
        &["ours 6"],
    );
}

#[test]
fn an_abi_that_we_lack_is_refused_aloud() {
    let outcome = sh(
        "rosehip run -- ./client-dlopen libamdhip64.so.4 amd/lib/libamdhip64.so.4 libamdhip64.so.99",
    );
    assert_eq!(outcome.stdout, "not loaded\n".repeat(3));
    assert!(
        outcome
            .stderr
            .contains("amd/lib/libamdhip64.so.4 is not loaded"),
        "{outcome:#?}"
    );
    assert!(!outcome.stderr.contains("99"), "{outcome:#?}");
}

#[test]
fn a_refused_path_is_shown_as_text() {
    let outcome = sh(r#"odd=$(printf 'é\033[2J\n\302\233'); ln -s amd/lib "$odd"
        rosehip run -- ./client-dlopen "$odd/libamdhip64.so.4""#);
    let message = "rosehip: é?[2J?\u{fffd}?/libamdhip64.so.4 is not loaded";
    assert!(outcome.stderr.contains(message), "{outcome:#?}");
}

#[test]
fn the_displaced_librarys_folder_can_be_reached() {
    let rocr = "/dev/null/displaced/libhsa-runtime64.so";
    assert_gets(
        &format!("rosehip run -- ./client-dlopen {rocr} wheel/libamdhip64.so {rocr}"),
        &["not loaded", "ours 6", "rocr of wheel"],
    );
}

#[test]
fn stock_is_amds_even_for_a_program_linked_against_ours() {
    for command in [
        "./client-rpath-6",
        "./client-wheel",
        "./client-ours",
        "./client-dlopen ours/lib/libamdhip64.so.6",
        "env LD_PRELOAD=ours/lib/libamdhip64.so.6 ./client-rpath-6",
        "env LD_LIBRARY_PATH=ours/lib:amd/lib ./client-plain",
        "sh -c 'mkdir links; ln -s ../ours/lib/libamdhip64.so.6 links; LD_LIBRARY_PATH=links:amd/lib ./client-plain'",
        "sh -c 'cp -a ours/lib copy; LD_LIBRARY_PATH=copy:amd/lib ./client-plain'",
    ] {
        assert_gets(
            &format!("ROCM_PATH=amd rosehip run --runtime stock -- {command}"),
            &["amd 6"],
        );
    }
    assert_gets(
        "ROSEHIP_RUNTIME=stock rosehip run --abi 7 -- ./client-dlopen libamdhip64.so",
        &["amd 7"],
    );
}

#[test]
fn stock_is_found_under_rocm_path() {
    assert_gets(
        "ROCM_PATH=amd rosehip run --runtime stock -- ./client-plain",
        &["amd 6"],
    );
}

#[test]
fn the_inner_of_nested_runs_decides() {
    for (outer, inner, expected) in [
        ("", "", "ours 6"),
        ("", "--runtime stock", "amd 6"),
        ("--runtime stock", "--runtime rosehip", "ours 6"),
        ("--runtime stock", "", "amd 6"),
    ] {
        assert_gets(
            &format!("rosehip run {outer} -- rosehip run {inner} -- ./client-rpath-6"),
            &[expected],
        );
    }
}
