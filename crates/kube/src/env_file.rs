//! Reads the `KEY=VALUE` files (`envs`) from which ConfigMaps and Secrets are generated.
//!
//! The format has no multi-line values. When someone pastes one in anyway, such as a private key,
//! each further line is read as a key. Messages normally name keys, so this module marks those
//! lines to keep a secret value from being printed.

/// A line that is neither blank nor a comment. Only leading white space is removed; quotes and
/// other spaces are part of the key or value.
pub struct EnvLine<'a> {
    /// The byte offset of the line in the file.
    pub offset: usize,
    pub key: &'a str,
    /// `None` if the line has no `=`.
    pub value: Option<&'a str>,
    pub role: LineRole,
}

/// Whether a line is an ordinary variable, or seems to be part of a multi-line value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineRole {
    /// An ordinary `KEY=VALUE` line, whose key is safe to print.
    Variable,
    /// A variable whose value opens a quote or a PEM block that a later line closes, or ends with
    /// a backslash that joins it to the next line.
    StartOfLongValue,
    /// A further line of a multi-line value, or a line that looks like one. Its key may be secret.
    MayContinueValue,
}

/// The message for a line whose role is [`LineRole::StartOfLongValue`].
pub const LONG_VALUE_ADVICE: &str = "this value goes on over several lines, but an env file \
    takes each line for a key of its own; move the value to a file, and list that under `files`";

/// The message for a duplicate key in a generated ConfigMap or Secret. Pass `false` for
/// `may_show_key` if the key may be part of a secret value.
pub fn repeated_key(key: &str, may_show_key: bool) -> String {
    if may_show_key {
        format!("the key `{key}` is given twice")
    } else {
        "this line's key is given twice; if the line is part of a value, \
        move that value to a file, and list it under `files`"
            .to_owned()
    }
}

/// Splits an env file into keys and values, and works out the role of each line.
pub fn lines(text: &str) -> Vec<EnvLine<'_>> {
    let all_lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut lines = Vec::new();
    let mut never_closed = Vec::new();
    // The index of the first line after the most recent multi-line value.
    let mut end_of_value = 0;
    let mut next_offset = 0;
    for (index, whole_line) in all_lines.iter().enumerate() {
        let offset = next_offset;
        next_offset += whole_line.len();
        let line = content_of(whole_line);
        if is_blank_or_comment(line) {
            continue;
        }
        let (key, value) = key_and_value(line);
        let mut role = LineRole::Variable;
        if index < end_of_value || looks_like_part_of_value(key, value) {
            role = LineRole::MayContinueValue;
        }
        if index >= end_of_value
            && is_name(key)
            && let Some(value) = value
        {
            let later_lines = &all_lines[index + 1..];
            if let Some(count) = lines_until_closed(value, later_lines, &mut never_closed) {
                role = LineRole::StartOfLongValue;
                end_of_value = index + 1 + count;
            } else if let Some(count) = lines_joined_by_backslash(value, later_lines) {
                if !may_be_windows_folder(value, &later_lines[..count]) {
                    role = LineRole::StartOfLongValue;
                }
                end_of_value = index + 1 + count;
            }
        }
        lines.push(EnvLine {
            offset,
            key,
            value,
            role,
        });
    }
    lines
}

/// Whether a value looks like the first line of a longer one: it leaves a quote or a PEM block
/// open, or ends with a backslash.
pub fn is_unfinished(value: &str) -> bool {
    closers_of(value).next().is_some() || ends_with_escape(value)
}

/// A line without its line ending and leading white space.
fn content_of(whole_line: &str) -> &str {
    let line = whole_line.strip_suffix('\n').unwrap_or(whole_line);
    line.strip_suffix('\r').unwrap_or(line).trim_start()
}

fn is_blank_or_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with('#')
}

fn key_and_value(line: &str) -> (&str, Option<&str>) {
    match line.split_once('=') {
        Some((key, value)) => (key, Some(value)),
        None => (line, None),
    }
}

/// The quotes that shells and dotenv libraries use. Triple quotes are listed first, so that they
/// are matched before the single character that they start with.
const QUOTES: [&str; 6] = ["\"\"\"", "'''", "```", "\"", "'", "`"];
const PEM_END: &str = "-----END ";

/// The delimiter that ends a multi-line value.
#[derive(Clone, Copy, PartialEq)]
enum Closer {
    Quote(&'static str),
    EndOfPemBlock,
}

impl Closer {
    /// Whether `line` closes the value. A closing quote must be the last thing on its line, apart
    /// from a `#` comment or a `;`.
    fn is_in(self, line: &str) -> bool {
        let Self::Quote(quote) = self else {
            return line.starts_with(PEM_END);
        };
        let offsets = unescaped_offsets(line, quote);
        // `COLOR="#fff"` is a variable of its own. Its first quote opens a value, although it looks
        // like a closing quote followed by a comment.
        let is_quoted_variable =
            offsets.len() == 2 && line[..offsets[0]].strip_suffix('=').is_some_and(is_name);
        let ends_line = |offset: &usize| {
            let rest = line[offset + quote.len()..].trim_start();
            rest.is_empty() || rest.starts_with(['#', ';'])
        };
        // Skip every second quote, since it ends a pair inside the value, as in `"user": "web"`.
        !is_quoted_variable && offsets.iter().step_by(2).any(ends_line)
    }
}

/// The delimiters that the first line of a value leaves open: a quote, then a PEM block.
fn closers_of(value: &str) -> impl Iterator<Item = Closer> {
    let value = value.trim_start();
    let quote = QUOTES.into_iter().find(|quote| value.starts_with(quote));
    let content = &value[quote.map_or(0, str::len)..];
    let open_quote = quote.filter(|quote| {
        unescaped_offsets(content, quote).len().is_multiple_of(2)
            && !Closer::Quote(quote).is_in(content)
    });
    let is_open_pem = content.starts_with("-----BEGIN ") && !content.contains(PEM_END);
    let end_of_pem = is_open_pem.then_some(Closer::EndOfPemBlock);
    open_quote.map(Closer::Quote).into_iter().chain(end_of_pem)
}

/// The byte offsets at which `quote` occurs without a backslash before it. A shell has no escapes
/// between single quotes, so the last quote of `'C:\data\'` is included.
fn unescaped_offsets(line: &str, quote: &str) -> Vec<usize> {
    let line = line.trim_end();
    let offsets = line.match_indices(quote).map(|(offset, _)| offset);
    offsets
        .filter(|&offset| !ends_with_escape(&line[..offset]) || &line[offset..] == "'")
        .collect()
}

/// Whether a text ends with a backslash that is not itself escaped.
fn ends_with_escape(text: &str) -> bool {
    (text.len() - text.trim_end_matches('\\').len()) % 2 == 1
}

/// How many later lines belong to a value that opens a quote or a PEM block. `None` if the value
/// opens neither, or is never closed. `never_closed` remembers the searches that failed, so that
/// the rest of the file is not searched twice for the same delimiter.
fn lines_until_closed(
    value: &str,
    later_lines: &[&str],
    never_closed: &mut Vec<Closer>,
) -> Option<usize> {
    for closer in closers_of(value) {
        if never_closed.contains(&closer) {
            continue;
        }
        match later_lines
            .iter()
            .position(|line| closer.is_in(content_of(line)))
        {
            Some(index) => return Some(index + 1),
            None => never_closed.push(closer),
        }
    }
    None
}

/// How many later lines a shell would join to a value that ends with a backslash.
fn lines_joined_by_backslash(value: &str, later_lines: &[&str]) -> Option<usize> {
    if !ends_with_escape(value) || is_blank_or_comment(content_of(later_lines.first()?)) {
        return None;
    }
    let last = later_lines
        .iter()
        .position(|line| !ends_with_escape(content_of(line)));
    Some(last.map_or(later_lines.len(), |index| index + 1))
}

/// Whether a trailing backslash may end a Windows path rather than continue the line.
/// `DIR=C:\data\` followed by other variables is a correct file, and must not be rejected.
fn may_be_windows_folder(value: &str, joined_lines: &[&str]) -> bool {
    let is_variable = |line: &&str| {
        let line = content_of(line);
        let (key, value) = key_and_value(line);
        is_blank_or_comment(line) || !looks_like_part_of_value(key, value)
    };
    !value.ends_with(" \\") && joined_lines.iter().all(is_variable)
}

/// Whether `key` could be a variable's name. Spaces are allowed, as in `export NAME`.
fn is_name(key: &str) -> bool {
    key.chars()
        .all(|character| character.is_ascii_alphanumeric() || "-_. ".contains(character))
}

/// Whether a line looks like part of a multi-line value: it has no `=`, its `=` may be base64
/// padding, or it starts with something other than a name, as a line of JSON does.
fn looks_like_part_of_value(key: &str, value: Option<&str>) -> bool {
    match value.map(|value| value.trim_end().trim_end_matches(['"', '\''])) {
        None | Some("=") => true,
        // Variable names are all upper case or all lower case, whereas base64 mixes both.
        Some("") if key != key.to_uppercase() && key != key.to_lowercase() => true,
        Some(_) => !is_name(key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys_with(text: &str, role: LineRole) -> Vec<&str> {
        let with_role = lines(text).into_iter().filter(|line| line.role == role);
        with_role.map(|line| line.key).collect()
    }

    #[test]
    fn the_lines_inside_quotes_or_a_pem_block_continue_a_value() {
        let text = "A=\"one\nuser=two\nthree\"\nB=-----BEGIN X-----\nab=c\n-----END X-----\nC=d\n";
        assert_eq!(keys_with(text, LineRole::StartOfLongValue), ["A", "B"]);
        assert_eq!(keys_with(text, LineRole::Variable), ["C"]);
    }

    #[test]
    fn base64_may_continue_a_value_and_an_empty_variable_does_not() {
        let text = "A=Zmly\nc3Qg\nbGluZQ==\nbGluZXM=\nOPTIONAL=\nexport B=c\n";
        assert_eq!(
            keys_with(text, LineRole::Variable),
            ["A", "OPTIONAL", "export B"]
        );
    }

    #[test]
    fn every_way_to_write_a_value_of_several_lines_is_found() {
        for (first, last) in [
            ("\"one", "three\" # a \"comment\""),
            ("\"one", "three\";"),
            ("\"one", "# three\""),
            ("\"{\\\"one\\\": 1,", "}\""),
            ("\"one \\\"", "three\""),
            ("\"\"\"", "\"\"\""),
            ("'''one", "three'''"),
            ("`one", "three`"),
            (" \"one", "three\""),
            (" -----BEGIN X-----", "-----END X-----"),
        ] {
            let text = format!("UNCLOSED=```x\nmyKey={first}\nuser=two\n{last}\nC=d\n");
            assert_eq!(
                keys_with(&text, LineRole::StartOfLongValue),
                ["myKey"],
                "{text}"
            );
            assert_eq!(
                keys_with(&text, LineRole::Variable),
                ["UNCLOSED", "C"],
                "{text}"
            );
        }
    }

    #[test]
    fn a_trailing_backslash_continues_a_value() {
        let text = "A=one \\\nuser=two \\\nhost=three\nB=one\\\ntwo\nC=d\\\\\nD=e\\\n";
        assert_eq!(keys_with(text, LineRole::StartOfLongValue), ["A", "B"]);
        assert_eq!(keys_with(text, LineRole::Variable), ["C", "D"]);
    }

    #[test]
    fn a_windows_folder_is_accepted_but_the_next_key_is_not_shown() {
        let text = "DIR=C:\\data\\\nB=c\nC=d\n";
        assert_eq!(keys_with(text, LineRole::Variable), ["DIR", "C"]);
        assert_eq!(keys_with(text, LineRole::MayContinueValue), ["B"]);
    }

    #[test]
    fn a_quote_that_is_never_closed_is_text() {
        let text = "A=\"one\nB=\"#two\"\n";
        assert_eq!(keys_with(text, LineRole::Variable), ["A", "B"]);
    }
}
