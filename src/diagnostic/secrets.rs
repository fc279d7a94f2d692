//! Finding the values of Secrets in a text, and masking them.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::{HashMap, HashSet};

use super::message::Author;
use crate::yaml::Node;

pub const MASK: &str = "(masked)";

/// A shorter value, such as `true` or `admin`, turns up in other resources by chance.
const SHORTEST_TELLING: usize = 6;
/// A shorter value is masked only as a whole word, or no message would be left to read.
const SHORTEST_INSIDE_WORDS: usize = 4;

/// A value can be in a text only if each of its runs of so many bytes is.
const PIECE: usize = 8;

/// What must not be shown.
#[derive(Default)]
pub struct Secrets {
    /// Each form in which a value might be printed.
    forms: HashMap<String, Exposure>,
    /// One on each line.
    public_names: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exposure {
    InSecret,
    /// A step copied it out of its Secret, so where it turns up is no chance.
    Copied,
}

impl Secrets {
    pub fn add_value(&mut self, value: &str) {
        self.add(value, Exposure::InSecret);
    }

    pub fn add_copied_value(&mut self, value: &str) {
        self.add(value, Exposure::Copied);
    }

    /// A value that is part of a name, as `postgres` often is, stays in our own words: masking it
    /// there would garble the name, and give the value away.
    pub fn add_public_name(&mut self, name: &str) {
        self.public_names.extend([name, "\n"]);
    }

    fn add(&mut self, value: &str, exposure: Exposure) {
        // Output is often indented or wrapped, so each line counts on its own.
        for piece in value.lines().chain([value]).map(str::trim) {
            for form in printed_forms(piece) {
                if !form.is_empty() {
                    let known = self.forms.entry(form).or_insert(exposure);
                    *known = exposure.max(*known);
                }
            }
        }
    }

    /// A mask for any text.
    pub(super) fn mask(&self) -> Mask {
        self.mask_of(self.forms.iter().collect())
    }

    /// A mask for these texts and their parts. It leaves out the values that cannot be in them,
    /// which is nearly all, as building the finder costs far more than using it.
    pub(super) fn mask_for<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Mask {
        if self.forms.is_empty() {
            return self.mask();
        }
        let mut pieces: HashSet<&[u8; PIECE]> = HashSet::default();
        for text in texts {
            pieces.extend(text.as_bytes().array_windows());
        }
        let may_be_there = |form: &str| {
            let mut own_pieces = form.as_bytes().array_windows::<PIECE>();
            own_pieces.all(|piece| pieces.contains(piece))
        };
        self.mask_of(
            self.forms
                .iter()
                .filter(|(form, _)| may_be_there(form))
                .collect(),
        )
    }

    fn mask_of(&self, forms: Vec<(&String, &Exposure)>) -> Mask {
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(forms.iter().map(|(form, _)| form))
            .ok();
        let mut is_public = vec![false; forms.len()];
        if let Some(finder) = &finder
            && !forms.is_empty()
        {
            for found in finder.find_overlapping_iter(&self.public_names) {
                is_public[found.pattern()] = true;
            }
        }
        let mut masked_from = Vec::with_capacity(forms.len());
        for ((form, exposure), is_public) in forms.into_iter().zip(is_public) {
            masked_from.push(if form.len() >= SHORTEST_TELLING && !is_public {
                Author::Ours
            } else if *exposure == Exposure::Copied {
                Author::Value
            } else {
                Author::Foreign
            });
        }
        Mask {
            finder,
            masked_from,
        }
    }
}

/// A text as it is, and as YAML, JSON, Go's JSON and Rust write it between quotes.
fn printed_forms(text: &str) -> Vec<String> {
    let is_never_escaped = |byte: u8| matches!(byte, b' '..=b'~') && !b"\"'\\&<>".contains(&byte);
    if text.bytes().all(is_never_escaped) {
        return vec![text.to_owned()];
    }
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let json = unquoted(format!("{:?}", Node::string(text)));
    let go_json = json
        .replace('&', "\\u0026")
        .replace('<', "\\u003c")
        .replace('>', "\\u003e");
    vec![
        text.to_owned(),
        text.replace('\'', "''"),
        json,
        go_json,
        unquoted(format!("{text:?}")),
    ]
}

pub(super) struct Mask {
    /// None if there are more values than it can hold.
    finder: Option<AhoCorasick>,
    /// For each pattern, the most trusted author in whose text it is masked.
    masked_from: Vec<Author>,
}

pub struct ValueMask(pub(super) Mask);

impl ValueMask {
    pub fn apply(&self, value: &str) -> String {
        self.0.apply(value, Author::Value)
    }
}

impl Mask {
    pub fn apply(&self, text: &str, author: Author) -> String {
        let Some(finder) = &self.finder else {
            return MASK.to_owned();
        };
        let mut hidden = Vec::new();
        for found in finder.find_overlapping_iter(text) {
            let is_word = !text[..found.start()].ends_with(char::is_alphanumeric)
                && !text[found.end()..].starts_with(char::is_alphanumeric);
            if author >= self.masked_from[found.pattern()]
                && (found.len() >= SHORTEST_INSIDE_WORDS || is_word)
            {
                hidden.push(found.range());
            }
        }
        hidden.sort_by_key(|range| range.start);

        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for range in hidden {
            if range.start > done || done == 0 {
                masked.extend([&text[done..range.start], MASK]);
            }
            done = done.max(range.end);
        }
        masked + &text[done..]
    }
}
