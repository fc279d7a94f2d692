//! What steps note about a resource for later steps. The marks travel with the resource, into and
//! out of modules and from one artifact of a plan to the next.

use krm_yaml::Path;

use crate::diagnostic::Frame;

#[derive(Clone, Default)]
pub struct Marks {
    /// The fields that a step has filled from a Secret. They stay masked however they are edited.
    pub secret_copies: Vec<Path>,
    /// The `preserve` step that has looked this resource up by name in the previous output. Later
    /// steps must not rename or move it, or the next run would not find it.
    pub pinned_by: Option<Frame>,
    pub checksum: ChecksumState,
}

impl Marks {
    pub(super) const NONE: &Self = &Self {
        secret_copies: Vec::new(),
        pinned_by: None,
        checksum: ChecksumState::NotSelected,
    };
}

/// What a `checksum` step has done to a workload, whose checksum is renewed after the last step.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ChecksumState {
    #[default]
    NotSelected,
    /// It was selected, but has used no ConfigMap or Secret so far.
    Selected,
    Written,
}
