//! Finds the values of Secrets in a text, and replaces them with `(masked)`.
//!
//! [`Secrets`] collects the values, and builds a mask from them. Masking every match would ruin
//! messages when a value is as common as `true` or `postgres`, so it depends on who wrote the text
//! (`TextAuthor`). Long values are masked everywhere. Short values, and those that are part of a
//! resource's name, are masked only in other programs' output and, if a step has copied them out of
//! their Secret, in quoted values.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use foldhash::{HashMap, HashSet};
use krm_kube::message::TextAuthor;
use krm_yaml::{Node, Path, Segment};

/// What is printed in place of a secret value.
pub const MASK: &str = "(masked)";

/// A shorter value, such as `true` or `admin`, turns up in other resources by chance.
const MIN_DISTINCTIVE_LENGTH: usize = 6;
/// A shorter value is masked only as a whole word, or messages would become unreadable.
const MIN_LENGTH_INSIDE_WORDS: usize = 4;

/// For a quick filter: a value can occur in a text only if each of its runs of this many bytes
/// does.
const WINDOW_SIZE: usize = 8;

/// The secret values, keys and files of a run, which no output may show.
#[derive(Default)]
pub struct Secrets {
    /// Each form in which a value might be printed, such as plain or JSON-escaped.
    forms: HashMap<String, Exposure>,
    /// Names that are not secret, such as those of resources, one on each line.
    public_names: String,
    /// Keys of Secrets that may really be lines of a multi-line value in an env file.
    keys: Arc<HashSet<String>>,
    /// The files from which no line may be quoted.
    files: HashSet<String>,
}

/// Where a secret value has been seen, besides in its Secret.
#[derive(Clone, Copy)]
struct Exposure {
    /// A step copied the value out of its Secret, so a match in another value is no coincidence.
    is_copied: bool,
    /// The value became a key or a name. It is therefore among the public names, but must not count
    /// as one.
    is_key: bool,
}

impl Exposure {
    const IN_SECRET: Self = Self {
        is_copied: false,
        is_key: false,
    };
    const COPIED: Self = Self {
        is_copied: true,
        is_key: false,
    };
    const AS_KEY: Self = Self {
        is_copied: false,
        is_key: true,
    };
}

impl Secrets {
    pub fn add_value(&mut self, value: &str) {
        self.add(value, Exposure::IN_SECRET);
    }

    /// Adds a value that a step has copied out of a Secret. It is masked in quoted values even if
    /// short.
    pub fn add_copied_value(&mut self, value: &str) {
        self.add(value, Exposure::COPIED);
    }

    /// Adds a key or name that reveals a value: one that was computed from a Secret, or a line of an
    /// env file that was read as a key.
    pub fn add_secret_key(&mut self, key: &str) {
        self.add(key, Exposure::AS_KEY);
        Arc::make_mut(&mut self.keys).insert(key.to_owned());
    }

    /// Adds a file that holds only a Secret's content, so that none of its lines is quoted.
    pub fn add_secret_file(&mut self, name: &str) {
        self.files.insert(name.to_owned());
    }

    pub(super) fn is_secret_file(&self, name: &str) -> bool {
        self.files.contains(name)
    }

    /// Adds a name that is not secret. A value that is part of such a name, as `postgres` often is,
    /// is not masked in our own wording: that would garble the name, and give the value away.
    pub fn add_public_name(&mut self, name: &str) {
        self.public_names.extend([name, "\n"]);
    }

    fn add(&mut self, value: &str, exposure: Exposure) {
        // Output is often indented or wrapped, so each line counts on its own.
        for piece in value.lines().chain([value]).map(str::trim) {
            for form in printed_forms(piece) {
                if !form.is_empty() {
                    let known = self.forms.entry(form).or_insert(exposure);
                    known.is_copied |= exposure.is_copied;
                    known.is_key |= exposure.is_key;
                }
            }
        }
    }

    /// Builds a mask with all known values, which works on any text.
    pub(super) fn mask(&self) -> Mask {
        self.mask_of(self.forms.iter().collect())
    }

    /// Builds a mask that works only on `texts` and their substrings. It leaves out the values that
    /// cannot occur in them, usually nearly all, because building the matcher costs far more than
    /// using it.
    pub(super) fn mask_for<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Mask {
        if self.forms.is_empty() {
            return self.mask();
        }
        let mut windows: HashSet<&[u8; WINDOW_SIZE]> = HashSet::default();
        for text in texts {
            windows.extend(text.as_bytes().array_windows());
        }
        let may_occur = |form: &str| {
            let mut form_windows = form.as_bytes().array_windows::<WINDOW_SIZE>();
            form_windows.all(|window| windows.contains(window))
        };
        self.mask_of(
            self.forms
                .iter()
                .filter(|(form, _)| may_occur(form))
                .collect(),
        )
    }

    /// Builds the matcher for `forms`, and decides for each form in whose text it is masked.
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
            let is_public = is_public && !exposure.is_key;
            // A name that a step made from a Secret is printed as our own words, however short.
            let is_in_our_words = exposure.is_key && exposure.is_copied;
            let is_distinctive = form.len() >= MIN_DISTINCTIVE_LENGTH && !is_public;
            masked_from.push(if is_distinctive || is_in_our_words {
                TextAuthor::Ours
            } else if exposure.is_copied {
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

/// `text` as it is, and as YAML, JSON, Go's JSON encoder and Rust would escape it between quotes.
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

/// A matcher for secret values, ready to be applied to text.
pub(super) struct Mask {
    /// `None` if there are too many values to build it. Every text is then masked whole.
    finder: Option<AhoCorasick>,
    /// For each pattern, the most trusted author in whose text it is masked. It is also masked for
    /// all less trusted ones, in the order `Ours`, `Value`, `Foreign`.
    masked_from: Vec<TextAuthor>,
    keys: Arc<HashSet<String>>,
}

/// A mask for resource values that are printed outside messages, as in a diff.
pub struct ValueMask(pub(super) Mask);

impl ValueMask {
    /// Returns `value` with each secret replaced by [`MASK`].
    pub fn apply(&self, value: &str) -> String {
        self.0.apply(value, TextAuthor::Value)
    }

    /// The byte ranges of the secrets in `text`, sorted by start. They may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.0.find(text, TextAuthor::Value)
    }

    /// Returns `key`, or [`MASK`] if the key may be a line of a Secret's value.
    pub fn key<'a>(&self, key: &'a str) -> &'a str {
        self.0.key(key)
    }
}

impl Mask {
    fn key<'a>(&self, key: &'a str) -> &'a str {
        if self.keys.contains(key) { MASK } else { key }
    }

    /// Masks the keys in a field path that may be lines of a Secret's value.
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
                && (found.len() >= MIN_LENGTH_INSIDE_WORDS || is_word)
            {
                hidden.push(found.range());
            }
        }
        hidden.sort_by_key(|range| range.start);
        hidden
    }

    /// Replaces the secrets in a text by `author`. Overlapping or adjacent matches share one
    /// [`MASK`].
    pub fn apply(&self, text: &str, author: TextAuthor) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut copied_up_to = 0;
        for range in self.find(text, author) {
            if range.start > copied_up_to || copied_up_to == 0 {
                masked.extend([&text[copied_up_to..range.start], MASK]);
            }
            copied_up_to = copied_up_to.max(range.end);
        }
        masked + &text[copied_up_to..]
    }
}
