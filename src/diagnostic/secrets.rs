//! Finding the values of Secrets in a text, and masking them.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::{HashMap, HashSet};
use krm_kube::message::TextAuthor;
use krm_yaml::{Node, Path, Segment};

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
    /// Keys of Secrets that are really lines of a value.
    keys: Arc<HashSet<String>>,
    /// The names of files of which no line may be shown.
    files: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exposure {
    InSecret,
    /// A step copied it out of its Secret, so where it turns up is no chance.
    Copied,
    /// It was read as a key, so it is among the public names, but must not count as one.
    AsKey,
}

impl Secrets {
    pub fn add_value(&mut self, value: &str) {
        self.add(value, Exposure::InSecret);
    }

    pub fn add_copied_value(&mut self, value: &str) {
        self.add(value, Exposure::Copied);
    }

    /// For a line of an env file that may be part of a value, but has become a key.
    pub fn add_secret_key(&mut self, key: &str) {
        self.add(key, Exposure::AsKey);
        Arc::make_mut(&mut self.keys).insert(key.to_owned());
    }

    /// For a file that holds nothing but a Secret's content.
    pub fn add_secret_file(&mut self, name: &str) {
        self.files.insert(name.to_owned());
    }

    pub(super) fn is_secret_file(&self, name: &str) -> bool {
        self.files.contains(name)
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
            let is_public = is_public && *exposure != Exposure::AsKey;
            masked_from.push(if form.len() >= SHORTEST_TELLING && !is_public {
                TextAuthor::Ours
            } else if *exposure == Exposure::Copied {
                TextAuthor::Value
            } else {
                TextAuthor::Foreign
            });
        }
        Mask {
            finder,
            masked_from,
            keys: self.keys.clone(),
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
    masked_from: Vec<TextAuthor>,
    keys: Arc<HashSet<String>>,
}

pub struct ValueMask(pub(super) Mask);

impl ValueMask {
    pub fn apply(&self, value: &str) -> String {
        self.0.apply(value, TextAuthor::Value)
    }

    /// Where in a text the values are, in order. The ranges may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.0.find(text, TextAuthor::Value)
    }

    /// The key, or the mask if the key is a line of a Secret's value.
    pub fn key<'a>(&self, key: &'a str) -> &'a str {
        self.0.key(key)
    }
}

impl Mask {
    fn key<'a>(&self, key: &'a str) -> &'a str {
        if self.keys.contains(key) { MASK } else { key }
    }

    pub fn field(&self, field: &Path) -> Path {
        let masked = |segment: &Segment| match segment.key() {
            Some(key) => Segment::from(self.key(key).to_owned()),
            None => segment.clone(),
        };
        field.iter().map(masked).collect()
    }

    fn find(&self, text: &str, author: TextAuthor) -> Vec<Range<usize>> {
        let mut hidden = Vec::new();
        let Some(finder) = &self.finder else {
            hidden.push(0..text.len());
            return hidden;
        };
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
        hidden
    }

    pub fn apply(&self, text: &str, author: TextAuthor) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut done = 0;
        for range in self.find(text, author) {
            if range.start > done || done == 0 {
                masked.extend([&text[done..range.start], MASK]);
            }
            done = done.max(range.end);
        }
        masked + &text[done..]
    }
}
