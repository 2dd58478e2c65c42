//! Whatever happens to a job at any write, running it again converges, and a removal leaves nothing.

mod harness;
mod roles;
mod writes;
