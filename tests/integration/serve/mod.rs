//! The job API, with jobs as local processes.

mod audit;
mod backup;
mod clients;
mod config_as_code;
mod exposure;
mod labels;
mod operator;
mod page;
mod project;
mod queue;
mod review;
mod rights;
mod runners;
mod schedules;
mod selection;
mod upgrade;
mod users;
mod workflows;
