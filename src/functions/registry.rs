//! The table of built-in steps: each config key, such as `set`, with the type that reads its body.
//!
//! The overlay's registry starts from [`BUILT_IN`], so a new step must be listed here.

use super::shared::function::Exec;
use super::step::StepType;
use super::{
    add, annotations, checksum, copy, delete, drop, images, labels, namespace, patch, preserve,
    rename, replace, set, slice, sort, validate,
};

/// The `validate` step. It has a name of its own because the overlay compiler also uses it
/// directly.
pub const VALIDATE: StepType = StepType::new::<validate::Validate>("validate");

pub const BUILT_IN: [StepType; 18] = [
    StepType::new::<namespace::Namespace>("namespace"),
    StepType::new::<patch::Patch>("patch"),
    StepType::new::<slice::Slice>("slice"),
    StepType::new::<labels::Labels>("labels"),
    StepType::new::<annotations::Annotations>("annotations"),
    StepType::new::<images::Images>("images"),
    StepType::new::<rename::Rename>("rename"),
    StepType::new::<set::Set>("set"),
    StepType::new::<delete::Delete>("delete"),
    StepType::new::<replace::Replace>("replace"),
    StepType::new::<copy::CopyValue>("copy"),
    StepType::new::<checksum::Checksum>("checksum"),
    StepType::new::<preserve::Preserve>("preserve"),
    StepType::new::<drop::DropResources>("drop"),
    StepType::new::<sort::Sort>("sort"),
    StepType::new::<add::Add>("add"),
    StepType::new::<Exec>("exec"),
    VALIDATE,
];
