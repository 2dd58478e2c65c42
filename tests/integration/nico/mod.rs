//! The NICo client and modules, against the simulator.

mod modules;
mod openapi;
mod roles;
mod simulator;
mod site;
