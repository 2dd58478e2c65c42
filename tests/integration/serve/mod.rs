//! The job API, with jobs as local processes.

mod clients;
mod config_as_code;
mod exposure;
mod labels;
mod operator;
mod project;
mod queue;
mod runners;
mod schedules;
mod selection;
mod upgrade;
mod workflows;
