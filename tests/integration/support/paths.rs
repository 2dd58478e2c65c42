//! Where the binary and the project's files are.

use std::path::{Path, PathBuf};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rackwright");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
