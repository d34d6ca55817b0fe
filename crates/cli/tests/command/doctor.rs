//! The causes that `rosehip doctor` reads from files. Those that need a working ROCr are tested in
//! `abi-tests/loading/doctor.sh`.

use serde_json::Value;

use crate::world::{assert_fails, sh};

/// Makes `$root` a machine with one usable GPU. `doctor` looks at it with no more right to its
/// files than their modes give, even for root.
const MACHINE: &str = r#"
root=$(mktemp -d); trap 'rm -rf "$root"' EXIT
pci=$root/sys/bus/pci/devices/0000:03:00.0 node=$root/sys/devices/virtual/kfd/kfd/topology/nodes/1
mkdir -p "$pci" "$node" "$root/sys/module/amdgpu" "$root/dev/dri" "$root/etc"
echo 0x1002 >"$pci/vendor"; echo 0x030000 >"$pci/class"
printf 'simd_count 192\ndrm_render_minor 128\ngfx_target_version 110000\n' >"$node/properties"
touch "$root/dev/kfd" "$root/dev/dri/renderD128"
echo "gpu-users:x:$(stat -c %g "$root/dev/kfd"):" >"$root/etc/group"
plainly=
[ "$(id -u)" != 0 ] || plainly='setpriv --bounding-set=-dac_override,-dac_read_search --inh-caps=-all'
doctor() { $plainly rosehip doctor --gpu real --root "$root" "$@"; }
export ROSEHIP_ROCR_DIR=ours
"#;

/// The findings of `doctor` on `program` after `setup`, each as one line.
fn findings(setup: &str, program: &str) -> Vec<String> {
    let outcome = sh(&format!("{MACHINE}{setup}\ndoctor --json {program}"));
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    // No world here has a ROCr that works.
    assert_eq!((outcome.status, &report["ok"]), (Some(1), &false.into()));
    assert!(!outcome.stdout.contains("mapped "), "the program was run");
    let line = |finding: &Value| {
        let parts = ["level", "cause", "message", "fix"].map(|key| finding[key].as_str());
        parts.map(Option::unwrap_or_default).join(" ")
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[track_caller]
fn assert_finds(setup: &str, program: &str, start: &str, part: &str) {
    let findings = findings(setup, program);
    let fits = |line: &String| line.starts_with(start) && line.contains(part);
    assert!(
        findings.iter().any(fits),
        "{setup} {program}: {findings:#?}"
    );
}

#[test]
fn each_fault_of_the_driver_has_its_fix() {
    let container = "touch $root/.dockerenv;";
    for (place, setup, start, fix) in [
        ("", "", "ok driver", ""),
        ("", "rm -r $pci $node", "fault no-gpu", "--gpu gfx90a"),
        (
            "",
            "rm -r $node $root/sys/module",
            "fault driver-not-loaded",
            "modprobe amdgpu",
        ),
        ("", "rm -r $node", "fault driver-offers-no-gpu", "dmesg"),
        (
            "",
            "chmod 0 $node/properties",
            "fault gpu-withheld",
            "--device",
        ),
        ("", "rm $root/dev/kfd", "fault kfd-missing", "udevadm"),
        (
            container,
            "rm $root/dev/kfd",
            "fault kfd-missing",
            ") start the container with --device /dev/kfd",
        ),
        (
            container,
            "rm $root/dev/dri/*",
            "fault render-node-missing",
            "--device /dev/dri",
        ),
        (
            "",
            "chmod 060 $root/dev/kfd",
            "fault kfd-not-permitted",
            "usermod -aG gpu-users",
        ),
        (
            "",
            "chmod 0 $root/dev/kfd",
            "fault kfd-not-permitted",
            "udev rule",
        ),
        (
            "",
            "chmod 060 $root/dev/dri/*",
            "fault render-node-not-permitted",
            "usermod -aG gpu-users",
        ),
        (
            container,
            "chmod 060 $root/dev/dri/*",
            "fault render-node-not-permitted",
            "--group-add",
        ),
        (
            "",
            "rm $root/dev/kfd; mkdir $root/dev/kfd",
            "fault driver-fails",
            "dmesg",
        ),
    ] {
        assert_finds(&format!("{place}{setup}"), "", start, fix);
    }
}

#[test]
fn rocr_is_missing_or_too_old() {
    assert_finds("", "", "fault rocr-missing", "install ROCr");
    assert_finds(
        "ROSEHIP_ROCR_DIR=amd/lib",
        "",
        "fault rocr-too-old",
        "5.2 or later",
    );
}

#[test]
fn a_program_is_judged_with_the_rocr_that_it_brings() {
    let rocr = "wheel/libhsa-runtime64.so";
    assert_finds(
        "unset ROSEHIP_ROCR_DIR",
        "./client-wheel",
        "fault rocr-too-old",
        rocr,
    );
}

#[test]
fn a_library_of_ours_is_missing() {
    let setup = "cp -a ours $root; rm $root/ours/lib/*.so.6; PATH=$root/ours/bin:$PATH";
    assert_finds(
        setup,
        "./client-plain",
        "fault installation",
        "libamdhip64.so.6",
    );
}

#[test]
fn the_abi_comes_from_the_name_or_else_the_file() {
    for (program, start, part) in [
        ("./client-rpath-5", "ok abi", "HIP 5"),
        ("./client-hashed", "ok abi", "HIP 6"),
        ("./client-wheel", "ok abi", "HIP 6"),
        ("./client-ancient", "fault unsupported-abi", "HIP 4"),
        ("./client-dlopen", "warning no-hip", ""),
        ("sh", "warning no-hip", ""),
    ] {
        assert_finds("", program, start, part);
    }
}

#[test]
fn two_runtimes_are_found_through_libraries_and_preloads() {
    let both = "client-mixed needs libamdhip64.so.6, plugins/libinner.so needs libamdhip64.so.7";
    assert_finds("", "./client-mixed", "fault two-runtimes", both);
    let preload = |library| format!("export LD_PRELOAD=$PWD/{library}");
    let other_abi = preload("amd/lib/libamdhip64.so.5");
    assert_finds(
        &other_abi,
        "./client-rpath-6",
        "fault two-runtimes",
        "LD_PRELOAD",
    );
    let other_copy = preload("amd/lib/libamdhip64.so.6");
    assert_finds(
        &other_copy,
        "./client-hashed",
        "warning two-runtimes",
        "rosehip run",
    );
    for setup in [String::new(), preload("ours/lib/libamdhip64.so.6")] {
        let findings = findings(&setup, "./client-rpath-6").concat();
        assert!(!findings.contains("two-runtimes"), "{findings}");
    }
}

#[test]
fn libraries_are_looked_for_as_the_loader_does() {
    // A DT_RUNPATH, unlike a DT_RPATH, does not serve the libraries' own needs.
    let missing = "libouter.so needs libinner.so";
    assert_finds("", "./client-lost", "fault library-missing", missing);
    assert!(
        sh("LD_LIBRARY_PATH=amd/lib ./client-lost")
            .stderr
            .contains("libinner.so")
    );
    assert_finds(
        "export LD_LIBRARY_PATH=plugins",
        "./client-lost",
        "fault two-runtimes",
        "",
    );
}

#[test]
fn imports_that_we_lack_are_named() {
    assert_finds(
        "",
        "libfuture.so",
        "fault import-absent",
        "hipFromTheFuture",
    );
    assert_finds(
        "",
        "libstub.so",
        "warning import-unsupported",
        &crate::world::unsupported(),
    );
}

#[test]
fn damaged_code_is_a_fault() {
    assert_finds("", "libdamaged.so", "fault code-damaged", "cut short");
}

#[test]
fn what_is_no_program_is_an_error() {
    assert_fails("rosehip doctor ./absent", 125, "No such file");
    assert_fails("rosehip doctor ours", 125, "not a regular file");
    assert_fails("rosehip doctor ./damaged.bundle", 125, "not an ELF program");
}

#[test]
fn the_text_gives_each_fault_with_its_fix() {
    let outcome = sh(&format!("{MACHINE}rm -r $node $root/sys/module; doctor"));
    let lines: Vec<_> = outcome.stdout.lines().collect();
    assert_eq!(outcome.status, Some(1));
    assert!(lines[0].starts_with("FAULT    the amdgpu driver is not loaded"));
    assert!(lines[1].starts_with("         fix: run `sudo modprobe amdgpu`"));
}
