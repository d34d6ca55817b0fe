//! Fat binaries, offload bundles and AMD GPU code objects.
