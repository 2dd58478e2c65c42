//! Failures that a later job need not meet.

use rackwright_ansible::modules::Failure;
use rackwright_core::value::map;

pub fn not_yet(message: String) -> Failure {
    Failure::with(message, map! { "retryable" => true })
}
