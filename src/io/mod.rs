//! The outside world: inputs, output text, ResourceLists, folders and child processes.

pub mod changes;
pub mod diff;
pub mod folder;
pub mod input;
pub mod interrupt;
pub mod layout;
pub mod output;
pub mod process;
pub mod report;
pub mod resource_list;
pub mod stdout;
