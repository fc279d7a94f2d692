//! Checks a string in a custom resource against the `format` in its CRD's schema, such as
//! `format: ipv4` or `format: date-time`. CEL's `format` library uses the same checks.
//!
//! The checks follow the API server's, quirks included. Those named `could_be_...` are looser, so
//! that they never refuse what the API server accepts.

use std::net::Ipv6Addr;

use crate::regex::GoRegex;
use crate::url::Url;
use crate::{KubeVersion, addresses, base64, names, time};

/// Kubernetes 1.34 added `k8s-short-name` and `k8s-long-name`, but an API server enforces only the
/// formats of the version before its own. We have not tested a later server, so from 1.35 on these
/// formats only cause a warning.
pub const LAST_VERSION_WITHOUT_NAME_FORMATS: KubeVersion = KubeVersion::v1(34);

/// Whether `text` is valid in `format`. An unknown format accepts anything, as on the API server.
pub fn has_format(text: &str, format: &str, version: KubeVersion) -> bool {
    let has_name_formats = version > LAST_VERSION_WITHOUT_NAME_FORMATS;
    // The API server ignores dashes in a format's name: `date-time` and `datetime` are the same.
    match format.replace('-', "").as_str() {
        "" => true,
        "ipv4" => text.contains('.') && addresses::ip(text).is_some(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => addresses::cidr(text).is_some(),
        "mac" => is_mac_address(text),
        "uri" => Url::is_request_uri(text),
        "hostname" => is_hostname(text),
        "email" => could_be_email(text),
        "uuid" => uuid_digits(text).is_some(),
        "uuid3" => uuid_digits(text).is_some_and(|digits| digits[12] == b'3'),
        "uuid4" => is_uuid_of_version(text, b'4'),
        "uuid5" => is_uuid_of_version(text, b'5'),
        "bsonobjectid" => is_hex(text, &[24]),
        "hexcolor" => is_hex(text.strip_prefix('#').unwrap_or(text), &[3, 6]),
        "rgbcolor" => is_rgb_color(text),
        "isbn" => is_isbn_10(text) || is_isbn_13(text),
        "isbn10" => is_isbn_10(text),
        "isbn13" => is_isbn_13(text),
        "creditcard" => could_be_card_number(text),
        "ssn" => matches(r"^\d{3}[ -]\d\d[ -]\d{4}$", text),
        "byte" => {
            !text.is_empty() && !text.contains(['\r', '\n']) && base64::server_bytes(text).is_some()
        }
        "date" => time::date(text).is_some(),
        "datetime" => is_date_time(text),
        "duration" => time::open_api_duration(text).is_some(),
        "k8sshortname" if has_name_formats => names::is_dns_label(text),
        "k8slongname" if has_name_formats => names::is_dns_subdomain(text),
        _ => true,
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let regex = GoRegex::cached(pattern).ok();
    regex.is_some_and(|regex| regex.for_text(text).is_some_and(|it| it.is_match(text)))
}

/// Whether `text` is all hexadecimal digits, and has one of the given lengths.
fn is_hex(text: &str, lengths: &[usize]) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Accepts an address of 6, 8 or 20 bytes, written like `00:00:5e:00:53:01`, `00-00-5e-00-53-01` or
/// `0000.5e00.5301`.
fn is_mac_address(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)]
        .into_iter()
        .any(|(separator, width)| {
            text.split(separator).all(|group| is_hex(group, &[width]))
                && [12, 16, 40].contains(&(text.split(separator).count() * width))
        })
}

/// The API server's rule has two quirks: a name with no dot may have a `-` only as its second
/// character, and the last of several labels may contain only letters.
fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        label.len() <= 63
            && matches(r"^[\d\pL\pS-]+$", label)
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    match text.rsplit_once('.') {
        None => text.len() <= 63 && matches(r"^[\d\pL\pS]-?[\d\pL\pS]*$", text),
        Some((labels, last)) => {
            text.len() <= 255
                && labels.split('.').all(is_label)
                && is_label(last)
                && matches(r"^\pL{2,}$", last)
        }
    }
}

/// A bare address is checked in full. One with a display name, quotes, comments or brackets needs
/// only an `@`.
fn could_be_email(text: &str) -> bool {
    let is_dotted_words = |part: &str| {
        part.split('.')
            .all(|word| !word.is_empty() && !word.contains([' ', '@', ',', ';', '>', '\\']))
    };
    let Some((user, domain)) = text.trim().split_once('@') else {
        return false;
    };
    text.contains(['<', '"', '(', '[', ':'])
        || (is_dotted_words(user) && is_dotted_words(domain.trim_start()))
}

/// The 32 digits of a UUID, in lower case. Each of its dashes may be left out.
fn uuid_digits(text: &str) -> Option<Vec<u8>> {
    let pattern = r"^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$";
    matches(pattern, text).then(|| text.replace('-', "").to_ascii_lowercase().into_bytes())
}

/// Checks the version digit, and that the variant digit is 8, 9, a or b.
fn is_uuid_of_version(text: &str, version: u8) -> bool {
    uuid_digits(text).is_some_and(|digits| digits[12] == version && b"89ab".contains(&digits[16]))
}

/// Accepts a colour such as `rgb(255, 128, 0)`.
fn is_rgb_color(text: &str) -> bool {
    let is_byte = |part: &str| {
        let digits = part.trim_ascii();
        digits.parse().is_ok_and(|n: u8| n.to_string() == digits)
    };
    let inside = text.strip_prefix("rgb(");
    inside
        .and_then(|inside| inside.strip_suffix(')'))
        .is_some_and(|inside| inside.split(',').count() == 3 && inside.split(',').all(is_byte))
}

/// The digits of an ISBN, if it has exactly `count` of them. The last digit of an ISBN-10 may be
/// `X`, which stands for 10.
fn isbn_digits(text: &str, count: usize) -> Option<Vec<u32>> {
    let characters = text
        .chars()
        .filter(|character| *character != '-' && !character.is_ascii_whitespace());
    let digits = characters
        .enumerate()
        .map(|(index, character)| match character {
            'X' if (index, count) == (9, 10) => Some(10),
            _ => character.to_digit(10),
        });
    let digits: Vec<_> = digits.collect::<Option<_>>()?;
    (digits.len() == count).then_some(digits)
}

fn weighted_sum(digits: &[u32], weights: impl Iterator<Item = u32>) -> u32 {
    let products = digits.iter().zip(weights);
    products.map(|(digit, weight)| digit * weight).sum()
}

fn is_isbn_10(text: &str) -> bool {
    isbn_digits(text, 10).is_some_and(|digits| weighted_sum(&digits, 1..).is_multiple_of(11))
}

fn is_isbn_13(text: &str) -> bool {
    let weights = [1, 3].into_iter().cycle();
    isbn_digits(text, 13).is_some_and(|digits| weighted_sum(&digits, weights).is_multiple_of(10))
}

/// Checks the length and the Luhn checksum. The API server also checks a list of issuers.
fn could_be_card_number(text: &str) -> bool {
    let digits: Vec<_> = text
        .chars()
        .filter_map(|character| character.to_digit(10))
        .collect();
    let from_last = digits.iter().rev().zip([1, 2].into_iter().cycle());
    let products = from_last.map(|(digit, weight)| digit * weight);
    let digit_sums = products.map(|product| product / 10 + product % 10);
    (13..=16).contains(&digits.len()) && digit_sums.sum::<u32>().is_multiple_of(10)
}

/// This is looser than RFC 3339: letters may have either case, and the offset's range is not
/// checked.
fn is_date_time(text: &str) -> bool {
    let clock = r"(?i)^([01]\d|2[0-3])(:[0-5]\d){2}(.\d+)?(z|[+-]\d\d:\d\d)$";
    let mut parts = text.split(['t', 'T']);
    parts.next().and_then(time::date).is_some()
        && parts.next().is_some_and(|part| matches(clock, part))
}

#[cfg(test)]
mod tests {
    use super::{KubeVersion, has_format};

    #[test]
    fn formats_accept_what_the_api_server_accepts() {
        // The values of a row are separated by `|`.
        for (format, valid, invalid) in [
            (
                "mac",
                "00:00:5e:00:53:01|0000.5e00.5301",
                "00:00:5e:00:53|x",
            ),
            (
                "hostname",
                "a|a-b|a-1.b.com|bücher.de",
                "-a|*.a.com|ab-c|a.b|a.c0m|a.com.",
            ),
            ("email", "a@b|A B <a@b.c>", "a|a@|a b@c|a@b@c"),
            ("uri", "/a|urn:a", "a|https://a b"),
            (
                "uuid",
                "0123456789abcdef0123456789ABCDEF",
                "0-123456789abcdef0123456789abcdef",
            ),
            (
                "uuid4",
                "01234567-89ab-4def-8123-456789abcdef",
                "01234567-89ab-4def-0123-456789abcdef",
            ),
            ("hexcolor", "#fff|A0B1C2", "#ffff|red"),
            (
                "rgbcolor",
                "rgb(0, 10,255)",
                "rgb(0,0,256)|rgb(0,0,01)|rgb(0,0)",
            ),
            (
                "isbn",
                "0-306-40615-2|978-0-306-40615-7",
                "0-306-40615-3|978-0-306-40615-8",
            ),
            ("creditcard", "4111 1111 1111 1111", "4111 1111 1111 1112"),
            ("ssn", "000-00-0000", "000000000"),
            ("byte", "YQ==", "|YQ|YQ==\n"),
            ("duration", "1h5m|3d|2 weeks", "5|1 month|1y"),
            (
                "date-time",
                "2026-01-02t03:04:05.1234567891z|9999-12-31T23:59:59Z",
                "2026-01-02T03:04:60Z|2026-01-02T03:04:05+0100|2026-02-30T00:00:00Z",
            ),
            ("k8s-short-name", "a-b", "a.b"),
        ] {
            for (values, expected) in [(valid, true), (invalid, false)] {
                for value in values.split('|') {
                    let is_valid = has_format(value, format, KubeVersion::NEWEST);
                    assert_eq!(is_valid, expected, "{format}: {value}");
                }
            }
        }
    }

    #[test]
    fn the_name_formats_apply_from_1_35() {
        assert!(has_format("A", "k8s-short-name", KubeVersion::v1(34)));
        assert!(!has_format("A", "k8s-long-name", KubeVersion::v1(35)));
    }
}
