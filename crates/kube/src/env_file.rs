//! Reads the `KEY=VALUE` files from which ConfigMaps and Secrets are generated.
//!
//! The format has no values of several lines. When someone pastes one in anyway, such as a private
//! key, each further line is read as a key. This module marks those lines, so that messages, which
//! name keys, do not print them.

/// A line that is neither blank nor a comment. Quotes and spaces after the key's start are text.
pub struct EnvLine<'a> {
    /// Where the line starts in the file.
    pub offset: usize,
    pub key: &'a str,
    /// None if the line has no `=`.
    pub value: Option<&'a str>,
    pub role: LineRole,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineRole {
    Variable,
    /// A variable whose value opens a quote or a PEM block that a later line closes.
    StartOfLongValue,
    /// A further line of such a value, or a line that cannot be told from one.
    MayContinueValue,
}

/// What to tell the author of a [`LineRole::StartOfLongValue`].
pub const LONG_VALUE_ADVICE: &str = "this value goes on over several lines, but an env file \
    takes each line for a key of its own; move the value to a file, and list that under `files`";

/// The message for a key that a generator has already.
pub fn repeated_key(key: &str, may_show_key: bool) -> String {
    if may_show_key {
        format!("the key `{key}` is given twice")
    } else {
        "this line's key is given twice; if the line is part of a value, \
        move that value to a file, and list it under `files`"
            .to_owned()
    }
}

pub fn lines(text: &str) -> Vec<EnvLine<'_>> {
    let mut lines = Vec::new();
    // The index of the line that has opened a long value, and the text that will close it.
    let mut open: Option<(usize, &str)> = None;
    let mut next_offset = 0;
    for whole_line in text.split_inclusive('\n') {
        let offset = next_offset;
        next_offset += whole_line.len();
        let line = whole_line.strip_suffix('\n').unwrap_or(whole_line);
        let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (key, value) = match line.split_once('=') {
            Some((key, value)) => (key, Some(value)),
            None => (line, None),
        };
        let role = if looks_like_part_of_value(key, value) {
            LineRole::MayContinueValue
        } else {
            LineRole::Variable
        };
        lines.push(EnvLine {
            offset,
            key,
            value,
            role,
        });
        match open {
            Some((start, closer)) if closes(line, closer) => {
                lines[start].role = LineRole::StartOfLongValue;
                for later in &mut lines[start + 1..] {
                    later.role = LineRole::MayContinueValue;
                }
                open = None;
            }
            Some(_) => {}
            None if role == LineRole::Variable => {
                open = value
                    .and_then(closer_of)
                    .map(|closer| (lines.len() - 1, closer));
            }
            None => {}
        }
    }
    lines
}

/// The text that ends a value which this first line leaves open.
fn closer_of(value: &str) -> Option<&'static str> {
    let is_open_quote =
        |quote: &&str| value.starts_with(quote) && value.matches(quote).count() == 1;
    let is_open_pem = value.starts_with("-----BEGIN ") && !value.contains(PEM_END);
    let quote = ["\"", "'"].into_iter().find(is_open_quote);
    quote.or(is_open_pem.then_some(PEM_END))
}

const PEM_END: &str = "-----END ";

fn closes(line: &str, closer: &str) -> bool {
    if closer == PEM_END {
        line.starts_with(PEM_END)
    } else {
        line.trim_end().ends_with(closer) && line.matches(closer).count() % 2 == 1
    }
}

/// A line with no `=`, one whose `=` may be the padding of base64, or one that starts with
/// something other than a name, as a line of JSON does.
fn looks_like_part_of_value(key: &str, value: Option<&str>) -> bool {
    let is_in_name =
        |character: char| character.is_ascii_alphanumeric() || "-_. ".contains(character);
    match value.map(|value| value.trim_end().trim_end_matches(['"', '\''])) {
        None | Some("=") => true,
        // People write the names of variables in one case, and base64 has both.
        Some("") if key != key.to_uppercase() && key != key.to_lowercase() => true,
        Some(_) => !key.chars().all(is_in_name),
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
    fn a_quote_that_is_never_closed_is_text() {
        let text = "A=\"one\nB=\"two\"\n";
        assert_eq!(keys_with(text, LineRole::Variable), ["A", "B"]);
    }
}
