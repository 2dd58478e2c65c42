//! `ansible-playbook`'s exit codes.

pub const OK: u8 = 0;
pub const ERROR: u8 = 1;
pub const HOST_FAILED: u8 = 2;
pub const UNREACHABLE: u8 = 4;
pub const CANNOT_RUN: u8 = 4;
pub const INTERRUPTED: u8 = 99;
pub const BUG: u8 = 250;

// With `--detailed-exitcode`.
pub const HAS_CHANGES: u8 = 2;
pub const IS_INCOMPLETE: u8 = 3;
