//! What `rosehip check` accepts. `abi-tests/check` looks at what it finds.

use crate::world::{assert_fails, sh};

#[test]
fn flags_come_before_variables() {
    let outcome = sh("ROSEHIP_VRAM=junk rosehip check --vram 1G -- printenv ROSEHIP_VRAM");
    assert_eq!(outcome.stdout, "1G\n", "{outcome:#?}");
    let command = "rosehip check --gpu gfx1030 --no-exec -- true";
    assert_fails(command, 125, "kernels have to run");
}
