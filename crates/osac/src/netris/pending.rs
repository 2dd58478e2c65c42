//! Failures that a later job need not meet.

use rackwright_ansible::modules::Failure;

pub fn not_yet(message: String) -> Failure {
    Failure::for_now(message)
}
