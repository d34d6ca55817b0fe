//! Lets the device's threads start while a constructor waits for them, as scripts/link-runtime does
//! for the runtime's.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_thread_atexit_impl");
}
