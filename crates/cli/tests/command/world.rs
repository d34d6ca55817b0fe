//! A folder with a rosehip installation, AMD's libraries and programs, all but the command and the
//! shim being mocks.
//!
//! | path | what |
//! |---|---|
//! | `ours/{bin,lib}` | the installation; its unnumbered name is ABI 7 |
//! | `amd/lib` | AMD's ABIs 4 to 7 and a ROCr; its unnumbered name is ABI 5 |
//! | `wheel` | AMD's ABI 6, as regular files under the names that Python wheels use, and a ROCr |
//! | `client-*` | programs; see `mocks/client.c` |
//! | `plugins` | `libouter.so`, which needs `libinner.so`, which needs ABI 7 |
//! | `lib{future,stub,damaged}.so` | libraries with imports that we lack, and with damaged code |

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

const BUILD: &str = r#"
mocks=$CRATE/tests/command/mocks
compile() { "${CC:-cc}" -Wall -Wextra -Werror -pthread -Wl,--no-as-needed "$@"; }
library() {
    file=$1 soname=$2 name=$3
    compile -shared -fPIC "$mocks/hip.c" -o "$file" -DNAME="\"$name\"" \
        -Wl,-soname,"$soname" -Wl,--version-script="$mocks/hip.map"
}
announcer() { compile -shared -fPIC "$mocks/announce.c" -o "$1" -DNAME="\"$2\""; }
client() { name=$1; shift; compile "$mocks/client.c" -o "client-$name" "$@" -ldl; }

mkdir -p ours/bin ours/lib amd/lib wheel link-only
cp "$ROSEHIP" ours/bin
"$CRATE/../loader/build-shim" ours/lib/librosehip-loader.so
announcer ours/lib/librosehip-softgpu.so softgpu
announcer libpreloaded.so preloaded
announcer libauditor.so auditor

for abi in 4 5 6 7; do
    library amd/lib/libamdhip64.so.$abi.1.2 libamdhip64.so.$abi "amd $abi"
    ln -s libamdhip64.so.$abi.1.2 amd/lib/libamdhip64.so.$abi
done
for abi in 5 6 7; do
    library ours/lib/libamdhip64.so.$abi libamdhip64.so.$abi "ours $abi"
    client rpath-$abi -DLINKED amd/lib/libamdhip64.so.$abi -Wl,--disable-new-dtags,-rpath,"$PWD/amd/lib"
done
ln -s libamdhip64.so.7 ours/lib/libamdhip64.so
ln -s libamdhip64.so.5 amd/lib/libamdhip64.so
cp amd/lib/libamdhip64.so.6 wheel/libamdhip64.so
library wheel/libamdhip64-1a2b3c4d.so.6.1.2 libamdhip64-1a2b3c4d.so.6.1.2 "amd 6"
library link-only/libamdhip64.so libamdhip64.so unused
library amd/lib/libhsa-runtime64.so.1 libhsa-runtime64.so.1 "rocr of amd"
library wheel/libhsa-runtime64.so libhsa-runtime64.so.1 "rocr of wheel"

client plain -DLINKED amd/lib/libamdhip64.so.6
client runpath -DLINKED amd/lib/libamdhip64.so.6 -Wl,--enable-new-dtags,-rpath,'$ORIGIN/amd/lib'
client wheel -DLINKED link-only/libamdhip64.so -Wl,--disable-new-dtags,-rpath,'$ORIGIN/wheel'
client hashed -DLINKED wheel/libamdhip64-*.so.* -Wl,--disable-new-dtags,-rpath,'$ORIGIN/wheel'
client ours -DLINKED ours/lib/libamdhip64.so.6 -Wl,--disable-new-dtags,-rpath,"$PWD/ours/lib:$PWD/amd/lib"
client dlopen -Wl,--disable-new-dtags,-rpath,'$ORIGIN/amd/lib'

client ancient -DLINKED amd/lib/libamdhip64.so.4
mkdir plugins
compile -shared -xc /dev/null -xnone -o plugins/libinner.so amd/lib/libamdhip64.so.7
compile -shared -xc /dev/null -xnone -o plugins/libouter.so -Lplugins -linner
# The linker warns of the two runtimes too.
plugged() { client "$1" -DLINKED amd/lib/libamdhip64.so.6 -Lplugins -louter -Wl,-rpath-link,plugins:amd/lib,"$2",-rpath,'$ORIGIN/plugins' 2>/dev/null; }
plugged mixed --disable-new-dtags
plugged lost --enable-new-dtags

importer() {
    compile -shared -fPIC "$mocks/importer.c" -DNAME="$2" -DDEFINE -o link-only/definer.so \
        -Wl,-soname,libamdhip64.so.7,--default-symver
    compile -shared -fPIC "$mocks/importer.c" -DNAME="$2" -o "$1" link-only/definer.so
}
importer libfuture.so hipFromTheFuture
importer libstub.so "$UNSUPPORTED"
printf __CLANG_OFFLOAD_BUNDLE__x >damaged.bundle
: >empty
printf '.section .hip_fatbin,"a"\n.incbin "damaged.bundle"\n' |
    compile -shared -Wa,--noexecstack -xassembler - -o libdamaged.so
"#;

/// A function of ABI 7 that rosehip does not implement.
pub fn unsupported() -> String {
    let mut rows = include_str!("../../../../exports.txt").lines();
    let row = rows.find(|row| row.ends_with("7 = unsupported")).unwrap();
    row.split(' ').next().unwrap().to_owned()
}

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("command");
    if root.exists() {
        fs::remove_dir_all(&root).unwrap();
    }
    fs::create_dir_all(&root).unwrap();
    let root = root.canonicalize().unwrap();
    let mut build = Command::new("sh");
    build.args(["-euc", BUILD]).current_dir(&root);
    build
        .env("CRATE", env!("CARGO_MANIFEST_DIR"))
        .env("UNSUPPORTED", unsupported())
        .env("ROSEHIP", env!("CARGO_BIN_EXE_rosehip"));
    assert!(build.status().unwrap().success(), "the mocks did not build");
    root
});

/// How a script ended. The world's path is left out of its output.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a shell script in the world, with `rosehip` on its path. It asks for the software GPU, so
/// that it does the same on a machine with a real one.
pub fn sh(script: &str) -> Outcome {
    let mut command = Command::new("timeout");
    command
        .args(["60", "sh", "-euc", script])
        .current_dir(&*ROOT)
        .env_clear();
    command.env(
        "PATH",
        format!("{}/ours/bin:{}", ROOT.display(), env::var("PATH").unwrap()),
    );
    let Output {
        status,
        stdout,
        stderr,
    } = command.env("ROSEHIP_GPU", "gfx90a").output().unwrap();
    let text =
        |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(&format!("{}/", ROOT.display()), "");
    Outcome {
        status: status.code(),
        stdout: text(&stdout),
        stderr: text(&stderr),
    }
}

/// Asserts that the clients in `script` got these libraries, and that no HIP library of the other
/// side was mapped, and that the loader had nothing to say.
#[track_caller]
pub fn assert_gets(script: &str, expected: &[&str]) {
    let outcome = sh(script);
    let (mapped, names): (Vec<_>, Vec<_>) = outcome
        .stdout
        .lines()
        .partition(|line| line.starts_with("mapped "));
    assert_eq!(
        (outcome.status, &names[..]),
        (Some(0), expected),
        "{script}: {outcome:#?}"
    );
    assert!(
        outcome.stderr.lines().all(|line| line == "softgpu"),
        "{script}: {outcome:#?}"
    );
    for line in mapped {
        let owner = if line.contains("ours/lib/") {
            "ours"
        } else {
            "amd"
        };
        assert!(
            expected.iter().any(|name| name.starts_with(owner)),
            "{script}: {line}"
        );
    }
}

/// Asserts that `script` ends with this status, and with one line that has `message` in it.
#[track_caller]
pub fn assert_fails(script: &str, status: i32, message: &str) {
    let outcome = sh(script);
    assert_eq!(outcome.status, Some(status), "{script}: {outcome:#?}");
    assert!(outcome.stderr.contains(message), "{script}: {outcome:#?}");
    assert_eq!(outcome.stderr.lines().count(), 1, "{script}: {outcome:#?}");
}
