//! Gets files from outside the work tree by running git. It knows files, not resources.

pub mod git;
