//! Notes that a step attaches to a resource for later steps, such as "this field holds a copy of a
//! Secret's value".
//!
//! Marks are not written to the output. They travel with the resource, into and out of modules and
//! from one artifact of a plan to the next.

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
    /// This and the next two excuse some faults when a repository is validated. A `${…}` in the
    /// resource may be replaced on its way to the cluster.
    pub may_have_placeholders: bool,
    /// A controller may decrypt the resource, if SOPS has encrypted it.
    pub may_be_encrypted: bool,
    /// The resource is in the folder of a kustomization that does not list it, and may be a patch.
    pub may_be_patch: bool,
}

impl Marks {
    /// The marks of a resource that no step has marked.
    pub(super) const NONE: &Self = &Self {
        secret_copies: Vec::new(),
        pinned_by: None,
        checksum: ChecksumState::NotSelected,
        may_have_placeholders: false,
        may_be_encrypted: false,
        may_be_patch: false,
    };
}

/// What a `checksum` step has done to a workload. The checksum of a selected workload is computed
/// again after the last step.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ChecksumState {
    #[default]
    NotSelected,
    /// The workload was selected, but uses no ConfigMap or Secret so far.
    Selected,
    /// The workload has been given a checksum.
    Written,
}
