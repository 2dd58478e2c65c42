//! The NICo client and modules, against the simulator.

mod half_made;
mod modules;
mod openapi;
mod roles;
mod simulator;
mod site;
