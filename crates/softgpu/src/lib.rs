//! A software GPU beneath the unmodified HSA runtime.
