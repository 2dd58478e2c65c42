//! Tenants' text, files as people save them, and input past a limit.

mod limits;
mod saved_files;
mod tenants_text;
