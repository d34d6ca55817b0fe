//! rosehip: AMD's HIP runtime interface, over HSA queues.
//!
//! Calls go down only: [`api`] takes C arguments, [`runtime`] owns HIP's objects, [`queue`] writes
//! packets, and `hsa-rs` talks to ROCr. [`abi`] holds what differs between the three libraries.

#[macro_use]
extern crate rosehip_traced;

mod abi;
mod api;
/// cbindgen:ignore
mod brief_lock;
/// cbindgen:ignore
mod environment;
/// cbindgen:ignore
mod foreign;
#[cfg(test)]
mod generated;
/// cbindgen:ignore
mod kernels;
#[cfg(test)]
mod layers;
/// cbindgen:ignore
mod lifecycle;
/// cbindgen:ignore
mod linkage;
/// cbindgen:ignore
mod lock;
/// cbindgen:ignore
mod log;
/// cbindgen:ignore
mod nap;
/// cbindgen:ignore
mod prefetch;
/// cbindgen:ignore
mod queue;
/// cbindgen:ignore
mod runtime;
/// cbindgen:ignore
mod seldom;
/// cbindgen:ignore
mod stderr;
/// cbindgen:ignore
mod trace;

/// Runs when the library is loaded. In a process that merely has it preloaded, it only takes the
/// unnumbered name, looks at what the others were linked against, and whether it is being traced.
///
/// cbindgen:ignore
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        let _ = std::panic::catch_unwind(|| {
            // AMD's libhiprtc opens this name, which would give it AMD's runtime beside ours. Our
            // run path has a link of that name to this library, and the loader remembers the match.
            drop(hsa_rs::Library::already_loaded("libamdhip64.so".as_ref()));
            runtime::wrong_abi::foresee();
            trace::recorder::start_if_asked();
            if linkage::any_object_needs(b"libamdhip64.so") {
                hsa_rs::Runtime::load_early();
            }
        });
    }
    on_load
};

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
