//! String helpers for finding a namespace, a resource name or an image inside free text.
//!
//! A [`Mention`] is one occurrence of a name, with the text around it: `shop` in `--namespace=shop`
//! or in `db.shop.svc`. Its methods inspect that text, for example to find the flag to which the
//! name is assigned. [`crate::forms`] builds on them to decide what a mention refers to, for the
//! `namespace` and `rename` steps.

/// Whether a character can be part of a word. Here `my-db_1` is one word, and a dot ends a word.
pub fn is_word_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}

/// Whether a character can be part of the name of a resource, flag or variable.
pub fn is_name_char(character: char) -> bool {
    is_word_char(character) || character == '.'
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits at the start of a text, and the rest.
pub fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// One occurrence of a name in a string. `before`, `word` and `after` are adjacent slices.
#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub before: &'a str,
    /// The name itself.
    pub word: &'a str,
    pub after: &'a str,
}

/// Each occurrence of `word` in `text` that is not part of a longer word.
pub fn whole_words<'a>(text: &'a str, word: &str) -> impl Iterator<Item = Mention<'a>> {
    text.match_indices(word)
        .map(|(_, found)| Mention::of_part(text, found))
        .filter(|mention| mention.starts_word() && !mention.after.starts_with(is_word_char))
}

/// Splits `text` into the longest runs of characters that `is_part` accepts.
pub fn runs(text: &str, is_part: impl Fn(char) -> bool) -> impl Iterator<Item = Mention<'_>> {
    text.split(move |character| !is_part(character))
        .filter(|word| !word.is_empty())
        .map(|word| Mention::of_part(text, word))
}

/// How many bytes `tail` and `head` look at. The limit keeps the time linear for a long line with
/// many mentions.
const MAX_CONTEXT_BYTES: usize = 400;

/// The longest suffix of `text` whose characters `is_part` accepts, up to about 400 bytes.
pub fn tail(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    let near = &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_CONTEXT_BYTES))..];
    &near[near.trim_end_matches(is_part).len()..]
}

/// The longest prefix of `text` whose characters `is_part` accepts, up to about 400 bytes.
pub fn head(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    let near = &text[..text.floor_char_boundary(MAX_CONTEXT_BYTES)];
    &near[..near.len() - near.trim_start_matches(is_part).len()]
}

/// Like `str::ends_with`, but ignores ASCII case.
pub fn ends_with_any_case(text: &str, suffix: &str) -> bool {
    text.len() >= suffix.len()
        && text.as_bytes()[text.len() - suffix.len()..].eq_ignore_ascii_case(suffix.as_bytes())
}

/// Whether the text after a name ends the value: it is empty, or starts with white space, a quote
/// or a delimiter.
pub fn ends_value(after: &str) -> bool {
    after
        .chars()
        .next()
        .is_none_or(|next| next.is_whitespace() || "\"'\\,;)]}&|".contains(next))
}

/// The placeholder that a text starts with: `$(A)`, `${A}`, `$A`, `{{ a }}`, `{a}` or `%s`.
pub fn variable_at_start(text: &str) -> Option<&str> {
    const BRACKETS: [[&str; 2]; 4] = [["$(", ")"], ["${", "}"], ["{{", "}}"], ["{", "}"]];
    let line = head(text, |character| character != '\n');
    if let Some([_, close]) = BRACKETS.iter().find(|[open, _]| line.starts_with(open)) {
        return Some(&line[..line.find(close)? + close.len()]);
    }
    let name = head(line.strip_prefix(['$', '%'])?, |character| {
        character.is_ascii_alphanumeric() || character == '_'
    });
    (!name.is_empty()).then(|| &line[..=name.len()])
}

/// Whether `text` starts with a placeholder for a namespace, such as `$(POD_NAMESPACE)` or `$NS`.
pub fn is_namespace_variable(text: &str) -> bool {
    let Some(variable) = variable_at_start(text) else {
        return false;
    };
    let name = variable.trim_end_matches([')', '}', ' ']);
    ends_with_any_case(name, "namespace") || tail(name, char::is_alphabetic) == "NS"
}

/// Whether a character can be part of a token: a whole address, URL, path or image reference.
fn is_token_char(character: char) -> bool {
    is_word_char(character) || matches!(character, '.' | '/' | ':' | '*' | '@')
}

impl<'a> Mention<'a> {
    /// A mention that covers all of `text`.
    pub fn whole(text: &'a str) -> Self {
        Self::of_part(text, text)
    }

    /// The mention of `part`, which must be a slice of `text` and not merely an equal string.
    pub fn of_part(text: &'a str, part: &'a str) -> Self {
        let at = part.as_ptr().addr() - text.as_ptr().addr();
        Self {
            before: &text[..at],
            word: part,
            after: &text[at + part.len()..],
        }
    }

    /// The byte offset of the name in the string.
    pub fn start(&self) -> usize {
        self.before.len()
    }

    pub fn end(&self) -> usize {
        self.before.len() + self.word.len()
    }

    /// Whether the name starts at a word boundary. The `-` in the shell's `${NAME:-word}` is an
    /// operator, so it counts as a boundary.
    pub fn starts_word(&self) -> bool {
        !self.before.ends_with(is_word_char) || self.before.ends_with(":-")
    }

    /// Whether the name is the entire string.
    pub fn is_whole_value(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// The text between the start of the line and the name.
    pub fn line_before(&self) -> &'a str {
        tail(self.before, |character| character != '\n')
    }

    /// The same mention, with `before` and `after` cut down to the address or path around the name.
    pub fn in_token(&self) -> Self {
        Self {
            before: tail(self.before, is_token_char),
            word: self.word,
            after: head(self.after, is_token_char),
        }
    }

    /// The flag, variable or key in the same string whose value starts with this mention. It
    /// recognises `--name=`, `--name `, `NAME="` and `name: [` before the mention.
    pub fn assigned_to(&self) -> Option<&'a str> {
        const OPERATORS: [&str; 6] = ["=~", "!~", "==", "!=", "=", ":"];
        let unquoted = self.line_before().trim_end_matches(['"', '\'', '\\']);
        let before_space = unquoted.trim_end_matches([' ', '\t', '[']);
        let before_operator = OPERATORS
            .iter()
            .find_map(|operator| before_space.strip_suffix(operator));
        let up_to_name = before_operator
            .unwrap_or(before_space)
            .trim_end_matches([' ', '"', '\'', '\\']);
        let name = tail(up_to_name, is_name_char);
        let is_spaced_flag = name.starts_with('-') && before_space.len() < unquoted.len();
        (!name.is_empty() && (before_operator.is_some() || is_spaced_flag)).then_some(name)
    }

    /// Whether the name is part of a file path or of a domain outside the cluster, where it
    /// probably matches a resource's name only by coincidence.
    pub fn is_in_path_or_domain(&self) -> bool {
        let token = self.in_token();
        token.is_in_file_path() || token.is_in_domain()
    }

    /// True for `shop` in `/etc/shop/conf` and `shop/main.js`, but not in a URL or in
    /// `namespaces/shop/pods`. Call it on the result of `in_token`.
    fn is_in_file_path(&self) -> bool {
        let Self { before, after, .. } = self;
        let has_slash = before.contains('/') || after.starts_with('/');
        let has_extension = after
            .rsplit_once('.')
            .is_some_and(|(_, extension)| (1..=5).contains(&extension.len()));
        let is_rooted = before.starts_with(['/', '.'])
            || before
                .split_once('/')
                .is_some_and(|(first, _)| first.contains('.'));
        has_slash
            && (is_rooted || has_extension)
            && !before.contains("//")
            && !before.ends_with("namespaces/")
    }

    /// True for `shop` in `shop.example.com`, but not in `db.shop.svc` or under `cluster.local`.
    fn is_in_domain(&self) -> bool {
        !matches!(self.next_label(), "" | "svc") && !self.after.contains(".cluster.local")
    }

    /// The DNS label after the name: `svc` for `shop` in `db.shop.svc`. Empty if no dot follows.
    pub fn next_label(&self) -> &'a str {
        self.after
            .strip_prefix('.')
            .map_or("", |rest| head(rest, is_word_char))
    }
}
