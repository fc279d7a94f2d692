//! Hides the passwords and tokens in URLs, such as `https://robot:hunter2@example.com/repo.git`.
//!
//! Every message goes through this, because git, curl and helm repeat a URL when they fail.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::secrets::MASK;

/// Returns `text` with the credentials of each URL in it masked.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    // In each alternative, the group is what stays. Over HTTP, a token may stand as the user's name.
    static CREDENTIALS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let user_over_http = r"(https?://)[^/\s]+@";
        // A password may hold a `/`, but digits before one are a port.
        let password = r"(://[^/\s:@]*:)(?:[^/\s]*|[0-9]*[^0-9/\s?][^\s?]*)@";
        let parameter = r#"([?&][\w.-]*(?:token|key|secret|pass|password|auth|jwt|sig|signature|credential)=)[^&\s`'"]+"#;
        Regex::new(&format!("(?i){user_over_http}|{password}|{parameter}")).ok()
    });
    let Some(credentials) = text.contains("://").then(|| CREDENTIALS.as_ref()).flatten() else {
        return text.into();
    };
    credentials.replace_all(text, |found: &Captures<'_>| match found.get(3) {
        Some(name) => format!("{}{MASK}", name.as_str()),
        None => {
            let start = found.get(1).or(found.get(2));
            format!("{}{MASK}@", start.map_or("", |start| start.as_str()))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn passwords_and_tokens_are_masked_and_the_rest_stays() {
        for (text, wanted) in [
            ("at https://a:p@ss@host/x@y", "at https://(masked)@host/x@y"),
            ("HTTP://token@host", "HTTP://(masked)@host"),
            ("ssh://git:pass@host/x", "ssh://git:(masked)@host/x"),
            ("http://a:b/c@host/x", "http://a:(masked)@host/x"),
            ("https://host:8443/a@b", "https://host:8443/a@b"),
            ("ssh://git@host:22/x", "ssh://git@host:22/x"),
            (
                "`https://h/a?ref=v1&private_token=abc`",
                "`https://h/a?ref=v1&private_token=(masked)`",
            ),
            ("git@host:org/repo", "git@host:org/repo"),
        ] {
            assert_eq!(without_credentials(text), wanted);
        }
    }
}
