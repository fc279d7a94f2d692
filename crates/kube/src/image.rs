//! Container image references: `[registry/]path[:tag][@digest]`.

use std::fmt;

use super::mentions::{ends_with_any_case, is_digits};

pub const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Copy)]
pub struct Image<'a> {
    /// The registry and path, as they were written.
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
    let is_plain = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_separator =
        |run: &str| matches!(run, "." | "_" | "__") || run.bytes().all(|byte| byte == b'-');
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.split(is_plain).all(is_separator)
}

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

/// The registry and path that a name stands for: `nginx` is `docker.io/library/nginx`.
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
    format!("{registry}/{library}{path}")
}

/// Whether a field, flag or variable of this name is for an image.
pub fn is_image_key(key: &str) -> bool {
    let start = key.trim_start_matches('-').get(.."related_image_".len());
    ends_with_any_case(key, "image")
        || ends_with_any_case(key, "imageName")
        || start.is_some_and(|start| start == "RELATED_IMAGE_" || start == "related-image-")
}

/// Whether it is for an image's name, without a tag.
pub fn is_repository_key(key: &str) -> bool {
    ["image-repository", "image_repository", "imageRepository"]
        .iter()
        .any(|ending| ends_with_any_case(key, ending))
}

impl<'a> Image<'a> {
    /// Cuts a reference into its parts without judging them, since a tag may be a placeholder such
    /// as `${TAG}`.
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

    pub fn parse(text: &'a str) -> Option<Self> {
        Some(Self::split(text)).filter(|image| {
            is_name(image.name)
                && image.tag.is_none_or(is_tag)
                && image.digest.is_none_or(is_digest)
        })
    }

    /// The host, if the name has one.
    pub fn registry(&self) -> Option<&'a str> {
        ImageName::split(self.name).registry
    }

    pub fn has_version(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }

    /// Whether it has a registry and a version, so that it can hardly be anything but an image.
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
    fn docker_hub_names_are_one() {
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
