//! The job API, with jobs as local processes.

mod clients;
mod exposure;
mod labels;
mod operator;
mod project;
mod queue;
mod runners;
mod upgrade;
