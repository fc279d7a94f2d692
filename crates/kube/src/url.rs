//! Parses URLs as Go's `net/url` does, so that validation and CEL agree with the API server.
//!
//! Rust's URL crates disagree with Go on ordinary values: they add a `/` to `https://a`, or reject
//! `unix:///run/a.sock`.

use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

/// The punctuation that a host, a user name and a path may all contain unescaped.
const COMMON_PUNCTUATION: &[u8] = b"-._~!$&'()*+,;=:%";

/// The parts of a URL. A missing part is empty, apart from `user`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Url {
    /// The scheme, in lower case.
    pub scheme: String,
    /// The user name and password, before the `@`.
    pub user: Option<String>,
    /// The host and port, with percent escapes decoded.
    pub host: String,
    /// The text after the scheme in a URL without slashes, such as `mailto:a@example.com`.
    opaque: String,
    /// The path. Like `query` and `fragment`, it is not decoded.
    path: String,
    pub query: String,
    pub fragment: String,
}

/// Which of Go's two parsing functions to imitate.
#[derive(Clone, Copy, PartialEq)]
enum Parser {
    /// `ParseRequestURI`, for which `//a` is a path.
    RequestUri,
    /// `Parse`, for which `//a` is a host.
    Reference,
}

impl Url {
    /// Whether Go's `ParseRequestURI` accepts the text: an absolute URL or an absolute path.
    pub fn is_request_uri(text: &str) -> bool {
        Self::read(text, Parser::RequestUri).is_some()
    }

    /// Parses an absolute URL or an absolute path, with an optional `#fragment`.
    pub fn parse(text: &str) -> Option<Self> {
        let (before, fragment) = text.split_once('#').unwrap_or((text, ""));
        Some(Self {
            fragment: has_valid_escapes(fragment).then(|| fragment.to_owned())?,
            ..Self::read(before, Parser::Reference)?
        })
    }

    fn read(text: &str, parser: Parser) -> Option<Self> {
        if text.bytes().any(|byte| byte.is_ascii_control()) {
            return None;
        }
        let (scheme, rest) = text
            .split_once(':')
            .filter(|(scheme, _)| is_scheme(scheme))
            .unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self {
            scheme: scheme.to_ascii_lowercase(),
            query: query.to_owned(),
            ..Self::default()
        };
        if !path.starts_with('/') && text != "*" {
            url.opaque = path.to_owned();
            return (!scheme.is_empty()).then_some(url);
        }
        let may_have_host =
            !scheme.is_empty() || (parser == Parser::Reference && !path.starts_with("///"));
        if let Some(after) = path.strip_prefix("//").filter(|_| may_have_host) {
            let authority;
            (authority, path) = after.split_at(after.find('/').unwrap_or(after.len()));
            let (user, host) = match authority.rsplit_once('@') {
                Some((user, host)) => (Some(user), host),
                None => (None, authority),
            };
            if !user.is_none_or(is_user) || !is_host(host) {
                return None;
            }
            url.user = user.map(str::to_owned);
            url.host = percent_decode_str(host).decode_utf8_lossy().into_owned();
        }
        url.path = path.to_owned();
        has_valid_escapes(path).then_some(url)
    }

    /// The host without its port, and without the brackets of an IPv6 address.
    pub fn hostname(&self) -> &str {
        let (name, _) = split_port(&self.host);
        between_brackets(name).unwrap_or(name)
    }

    pub fn port(&self) -> &str {
        split_port(&self.host).1
    }

    /// The path as the user wrote it. If it contains a character that must be escaped, the whole
    /// path is decoded and encoded again.
    pub fn escaped_path(&self) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
            .remove(b'-')
            .remove(b'.')
            .remove(b'_')
            .remove(b'~')
            .remove(b'$')
            .remove(b'&')
            .remove(b'+')
            .remove(b',')
            .remove(b'/')
            .remove(b':')
            .remove(b';')
            .remove(b'=')
            .remove(b'@');
        if self
            .path
            .bytes()
            .all(|byte| is_allowed_unescaped(byte, b"/@[]"))
        {
            return self.path.clone();
        }
        let decoded: Vec<u8> = percent_decode_str(&self.path).collect();
        percent_encode(&decoded, ESCAPED).to_string()
    }

    /// The decoded keys and values of the query. Go drops a pair with a `;` or an invalid escape.
    pub fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        self.query
            .split('&')
            .filter(|pair| !pair.contains(';') && has_valid_escapes(pair))
            .flat_map(|pair| form_urlencoded::parse(pair.as_bytes()).into_owned())
    }
}

/// Whether a byte may appear unescaped in a part of a URL that also allows `extra_punctuation`.
fn is_allowed_unescaped(byte: u8, extra_punctuation: &[u8]) -> bool {
    byte.is_ascii_alphanumeric()
        || COMMON_PUNCTUATION.contains(&byte)
        || extra_punctuation.contains(&byte)
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

/// The byte that each `%` escape encodes, or `None` for a `%` without two hex digits after it.
fn escapes(text: &str) -> impl Iterator<Item = Option<u8>> {
    text.split('%')
        .skip(1)
        .map(|after| hex::decode(after.get(..2)?).ok()?.pop())
}

fn has_valid_escapes(text: &str) -> bool {
    escapes(text).all(|byte| byte.is_some())
}

fn is_user(text: &str) -> bool {
    text.bytes().all(|byte| is_allowed_unescaped(byte, b"@")) && has_valid_escapes(text)
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or((host, ""))
}

fn between_brackets(text: &str) -> Option<&str> {
    text.strip_prefix('[')?.strip_suffix(']')
}

fn is_host(host: &str) -> bool {
    let is_allowed = |byte: u8| !byte.is_ascii() || is_allowed_unescaped(byte, b"]<>\"");
    let (name, _) = split_port(host);
    if let Some(literal) = between_brackets(name) {
        let (address, zone) = literal.split_once("%25").unwrap_or((literal, "none"));
        return address.parse::<Ipv6Addr>().is_ok()
            && !zone.is_empty()
            && zone.bytes().all(is_allowed)
            && has_valid_escapes(zone);
    }
    let has_bad_port = name == host && host.contains(':');
    // In a host, only `%` itself and non-ASCII bytes may be escaped.
    let may_be_escaped = |byte: u8| !byte.is_ascii() || byte == b'%';
    !has_bad_port
        && name.bytes().all(is_allowed)
        && escapes(name).all(|byte| byte.is_some_and(may_be_escaped))
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn the_same_texts_are_urls_as_in_go() {
        let valid = "file:///a unix:///run/x.sock urn:a:b mailto:a@b https://bücher.example \
            https://a/<b> https://a: https://u:p@[fe80::1%25en0]:80 //a * localhost:80";
        for text in valid.split(' ') {
            assert!(Url::is_request_uri(text), "{text}");
        }
        let invalid = "|../a|a.com/b|://a|https://a b|https://a:x|https://a/%zz|https://a#b|\
            https://[1.2.3.4]|https://[::1|https://%41|https://a/\n|10.0.0.1:80";
        for text in invalid.split('|') {
            assert!(!Url::is_request_uri(text), "{text}");
        }
    }

    #[test]
    fn the_parts_are_those_of_go() {
        let url = Url::parse("HTTPS://u@[::1]:080/a b/(c)?k=1+2&x;y=3&z=%zz#top").unwrap();
        assert_eq!(url.scheme, "https");
        assert_eq!((url.hostname(), url.port()), ("::1", "080"));
        assert_eq!(url.escaped_path(), "/a%20b/%28c%29");
        let pairs: Vec<_> = url.query_pairs().collect();
        assert_eq!(pairs, [("k".to_owned(), "1 2".to_owned())]);
        assert_eq!(Url::parse("https://a").unwrap().escaped_path(), "");
        assert_eq!(Url::parse("/(a)%2f").unwrap().escaped_path(), "/(a)%2f");
    }
}
