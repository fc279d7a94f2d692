//! The Kubernetes version that a run targets, such as `1.34`.
//!
//! It decides which API versions, fields and rules validation accepts. Only the minor version is
//! kept, and the major version must be 1.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// A version of Kubernetes, such as `1.34`. Default: the newest that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct KubeVersion {
    minor: u16,
}

impl KubeVersion {
    /// The newest version in the generated tables.
    pub const NEWEST: Self = Self::v1(37);

    pub const fn v1(minor: u16) -> Self {
        Self { minor }
    }

    /// The version this many releases earlier.
    pub fn minus(self, releases: u16) -> Self {
        Self::v1(self.minor.saturating_sub(releases))
    }
}

impl Default for KubeVersion {
    fn default() -> Self {
        Self::NEWEST
    }
}

/// Also accepts what `kubectl version` prints, such as `v1.34.3-eks-5`.
impl FromStr for KubeVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.strip_prefix('v').unwrap_or(text).split('.');
        match (parts.next(), parts.next().map(str::parse)) {
            (Some("1"), Some(Ok(minor))) => Ok(Self { minor }),
            _ => Err(format!(
                "`{text}` is not a Kubernetes version; write it like {}",
                Self::NEWEST
            )),
        }
    }
}

impl TryFrom<String> for KubeVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::KubeVersion;

    #[test]
    fn the_newest_version_matches_the_tables() {
        let header = include_str!("tables/generated-types.txt")
            .lines()
            .next()
            .unwrap();
        assert!(header.contains(&format!("up to {}.", KubeVersion::NEWEST)));
    }

    #[test]
    fn a_version_with_a_vendor_suffix_is_parsed() {
        assert_eq!("v1.30.2-gke.1".parse(), Ok(KubeVersion::v1(30)));
        for wrong in ["", "1", "2.1", "1.x", "latest"] {
            assert!(wrong.parse::<KubeVersion>().is_err(), "{wrong}");
        }
    }
}
