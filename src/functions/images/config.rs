//! One rule of the `images` step as the user writes it, such as `{name: nginx, newTag: "1.27"}`.
//!
//! Each string is checked for its format while the config is read. `rules.rs` then checks that the
//! keys form a valid combination.

use krm_kube::image::{self, Image};
use krm_kube::names::StringFormat;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Glob;
use crate::config::names::checked_string;

checked_string!(
    /// An image as it appears in the resources: a name or a placeholder, with an optional tag.
    WantedImage,
    StringFormat {
        is_valid: |text| !Image::split(text).name.is_empty(),
        noun: "image",
        advice: "write its name as the resources do",
    }
);
checked_string!(
    /// An image's name, without a tag or digest.
    ImageName,
    StringFormat {
        is_valid: image::is_name,
        noun: "image name",
        advice: "write it in lower case, and give a tag or digest as `newTag` or `digest`",
    }
);
checked_string!(
    /// An image's tag, or a placeholder for one.
    Tag,
    StringFormat {
        is_valid: |text| image::is_tag(text) || is_placeholder(text),
        noun: "tag",
        advice: "use at most 128 letters, digits, `_`, `.` and `-`",
    }
);
checked_string!(
    /// An image's digest.
    Digest,
    StringFormat {
        is_valid: image::is_digest,
        noun: "digest",
        advice: "write `sha256:` and 64 hexadecimal digits",
    }
);
checked_string!(
    /// A registry's host, with an optional path.
    Registry,
    StringFormat {
        is_valid: |text| image::is_name(&format!("{}/image", text.trim_end_matches('/'))),
        noun: "registry",
        advice: "write a host and an optional path, such as mirror.example.com/cache",
    }
);

/// Whether a tag is a placeholder for a later tool to fill in, such as `$(TAG)`, `v{{ version }}`
/// or `<TAG>`.
fn is_placeholder(tag: &str) -> bool {
    tag.contains(['$', '{', '<', '%']) && !tag.contains(['/', '@', '\n'])
}

/// Either `name` with `newName`, `newTag` or `digest`; or `registry` with `newRegistry`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "ImageRule")]
pub struct RuleConfig {
    /// The image to change, such as `nginx`. With a tag, it matches only that tag.
    pub name: Option<WantedImage>,
    /// The image's new name.
    pub new_name: Option<ImageName>,
    /// The image's new tag. Its old digest is dropped.
    pub new_tag: Option<Tag>,
    /// The image's new digest. Its tag stays.
    pub digest: Option<Digest>,
    /// A glob for the registry to move images out of. It may go on into the path, as in
    /// `ghcr.io/shop`.
    pub registry: Option<Glob>,
    /// The registry to move them to, with an optional path.
    pub new_registry: Option<Registry>,
    /// Whether the old registry becomes the first part of the new path.
    pub keep_host: Option<bool>,
}
