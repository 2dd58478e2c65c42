//! Whether a module makes its changes or predicts them.

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Apply,
    /// Ansible's `--check`: each task predicts for itself.
    Check,
    /// The dry run: later tasks see what earlier ones would have done.
    Plan,
}
