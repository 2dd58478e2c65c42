//! Whatever happens to a job at any write, running it again converges, and a removal leaves nothing.

mod agentless;
mod guest_ingress;
mod harness;
mod host_attachment;
mod roles;
mod writes;
