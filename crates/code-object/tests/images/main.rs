//! Reads images that the tests build from the formats' descriptions.

mod build;
mod containers;
mod damage;
mod exercise;
mod linked;
mod loadable;
mod metadata;
mod samples;
mod targets;
mod unpacking;
