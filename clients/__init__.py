"""Runs other projects' own tests on AMD's HIP library and on rosehip. See docs/clients.md."""
