//! Compares values, sets of resources and files, for the `diff` command, `--diff`, `--explain` and
//! deriving an overlay.
//!
//! `compare` lists the fields in which two values differ, helped by `field`, `field_facts`,
//! `embedded` and `ignoring`. `report` compares two sets of resources (`sides`), after `pairing`
//! and `similarity` have matched old with new; `formats` and `lines` print the result. `unified`
//! prints line diffs of files. `secret_data` normalises Secrets, and `masking` and `masked_text`
//! hide their values. `revision_range`, `revision` and `work_tree` get sides from git for `--rev`.

mod compare;
mod embedded;
mod field;
mod field_facts;
mod formats;
mod ignoring;
mod lines;
mod masked_text;
mod masking;
mod pairing;
mod report;
mod revision;
mod revision_range;
mod secret_data;
mod sides;
mod similarity;
pub mod unified;
mod work_tree;

pub use compare::{Difference, Sameness, are_mostly_equal, differences, flag_of, name_of};
pub use embedded::open_document;
pub use field::{FieldPath, FieldPathPart};
pub use lines::line_diff;
pub use masking::masked_value;
pub use pairing::{pair, without_equal_copies};
pub use report::{ChangedFile, DiffReport, ReportOptions, Secrecy};
pub use revision::{Checkout, CheckoutScope};
pub use revision_range::RevisionRange;
pub use sides::{Sides, left_out_warning};
