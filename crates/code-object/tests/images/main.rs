//! Reads images that the tests build from the formats' descriptions.

mod build;
mod containers;
mod damage;
mod metadata;
mod targets;
