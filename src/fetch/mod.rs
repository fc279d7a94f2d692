//! Gets files that are not in the work tree, such as those of an earlier commit for `diff --rev`.
//!
//! `git` runs the git program. This layer deals only in files, and knows nothing of resources.

pub mod git;
