//! Parses container image references: `[registry/]path[:tag][@digest]`.
//!
//! The `images` step uses this to match and rewrite images such as `ghcr.io/shop/web:1.2`. The
//! module also recognises the names of fields, flags and variables that usually hold an image.

use std::fmt;

use super::mentions::{ends_with_any_case, is_digits};

pub const DOCKER_HUB: &str = "docker.io";

/// An image reference, split into slices of the original text.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    /// The registry and path as the user wrote them. See [`full_name`] for the canonical form.
    pub name: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

/// The two parts of an image's name.
struct ImageName<'a> {
    registry: Option<&'a str>,
    path: &'a str,
}

impl<'a> ImageName<'a> {
    /// The part before the first `/` is a registry only if it looks like a host name: `ghcr.io/web`
    /// has a registry, and `shop/web` has none.
    fn split(name: &'a str) -> Self {
        let is_registry = |first: &str| {
            first.contains(['.', ':']) || first == "localhost" || first.contains(char::is_uppercase)
        };
        match name.split_once('/') {
            Some((first, path)) if is_registry(first) => Self {
                registry: Some(first),
                path,
            },
            _ => Self {
                registry: None,
                path: name,
            },
        }
    }
}

/// Whether `text` is a valid registry: a host name or `[IPv6]` address, with an optional port.
fn is_host(text: &str) -> bool {
    let host = match text.rsplit_once(':') {
        Some((host, port)) if is_digits(port) => host,
        _ => text,
    };
    match host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'))
    {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => host.split('.').all(is_host_label),
    }
}

fn is_host_label(label: &str) -> bool {
    !label.is_empty()
        && label.trim_matches('-') == label
        && label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn is_path_component(text: &str) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    let is_separator =
        |run: &[u8]| matches!(run, b"." | b"_" | b"__") || run.iter().all(|&byte| byte == b'-');
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_plain)
        && bytes.last().is_some_and(is_plain)
        && bytes.split(is_plain).all(is_separator)
}

/// Whether `text` is a valid image name, without a tag or digest.
pub fn is_name(text: &str) -> bool {
    let ImageName { registry, path } = ImageName::split(text);
    text.len() <= 255 && registry.is_none_or(is_host) && path.split('/').all(is_path_component)
}

pub fn is_tag(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// Whether `text` is a valid `ALGORITHM:HEX` digest.
pub fn is_digest(text: &str) -> bool {
    text.split_once(':').is_some_and(|(algorithm, hex)| {
        let has_right_length = match algorithm {
            "sha256" => hex.len() == 64,
            "sha512" => hex.len() == 128,
            _ => hex.len() >= 32,
        };
        has_right_length
            && algorithm.starts_with(|character: char| character.is_ascii_alphabetic())
            && algorithm
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+._-".contains(&byte))
            && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// The canonical form of an image name: `nginx` becomes `docker.io/library/nginx`.
pub fn full_name(name: &str) -> String {
    let ImageName { registry, path } = ImageName::split(name);
    let registry = registry
        .filter(|registry| *registry != "index.docker.io")
        .unwrap_or(DOCKER_HUB)
        .to_lowercase();
    let library = if registry == DOCKER_HUB && !path.contains('/') {
        "library/"
    } else {
        ""
    };
    [&registry, "/", library, path].concat()
}

/// Whether a field, flag or variable with this name holds an image, as `--sidecar-image` and
/// `RELATED_IMAGE_DB` do.
pub fn is_image_key(key: &str) -> bool {
    let start = key.trim_start_matches('-').get(.."related_image_".len());
    ends_with_any_case(key, "image")
        || ends_with_any_case(key, "imageName")
        || start.is_some_and(|start| start == "RELATED_IMAGE_" || start == "related-image-")
}

/// Whether a field, flag or variable with this name holds an image name without a tag.
pub fn is_repository_key(key: &str) -> bool {
    ["image-repository", "image_repository", "imageRepository"]
        .iter()
        .any(|ending| ends_with_any_case(key, ending))
}

impl<'a> Image<'a> {
    /// Splits a reference into its parts without validating them, since a tag may be a placeholder
    /// such as `${TAG}`.
    pub fn split(text: &'a str) -> Self {
        let (rest, digest) = text
            .split_once('@')
            .map_or((text, None), |(rest, digest)| (rest, Some(digest)));
        let last_part = rest.rfind('/').map_or(0, |slash| slash + 1);
        let colon = rest[last_part..].find(':').map(|colon| last_part + colon);
        Self {
            name: &rest[..colon.unwrap_or(rest.len())],
            tag: colon.map(|colon| &rest[colon + 1..]),
            digest,
        }
    }

    /// Splits and validates a reference. `None` if any part is invalid.
    pub fn parse(text: &'a str) -> Option<Self> {
        Some(Self::split(text)).filter(|image| {
            is_name(image.name)
                && image.tag.is_none_or(is_tag)
                && image.digest.is_none_or(is_digest)
        })
    }

    /// The registry host, if the name includes one.
    pub fn registry(&self) -> Option<&'a str> {
        ImageName::split(self.name).registry
    }

    pub fn has_version(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }

    /// Whether the reference has both a dotted registry host and a tag or digest, so that the text
    /// can hardly be anything but an image.
    pub fn is_unmistakable(&self) -> bool {
        self.has_version()
            && self
                .registry()
                .is_some_and(|registry| registry.contains('.'))
    }
}

impl fmt::Display for Image<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        if let Some(tag) = self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = self.digest {
            write!(f, "@{digest}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Image, full_name};

    #[test]
    fn references_follow_the_distribution_grammar() {
        for good in [
            "a",
            "a__b/c--d.e:V1_",
            "localhost:5000/a",
            "[::1]:5000/a:1",
            "Host/a",
            "x.io/a/b/c",
        ] {
            assert_eq!(
                Image::parse(good).map(|image| image.to_string()).as_deref(),
                Some(good)
            );
        }
        for bad in [
            "",
            "A",
            "a/B",
            "a..b",
            "a___b",
            "a:",
            "a:-1",
            "a@sha256:12",
            "http://x.io/a",
            "/a",
            "a/",
            "-x.io/a",
        ] {
            assert!(Image::parse(bad).is_none(), "{bad}");
        }
    }

    #[test]
    fn docker_hub_names_have_one_canonical_form() {
        for name in [
            "nginx",
            "library/nginx",
            "docker.io/nginx",
            "index.docker.io/library/nginx",
        ] {
            assert_eq!(full_name(name), "docker.io/library/nginx");
        }
        assert_eq!(full_name("localhost/nginx"), "localhost/nginx");
    }
}
