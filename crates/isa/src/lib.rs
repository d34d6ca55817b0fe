//! Decodes and executes AMD GPU machine code.
