//! The text of an error or warning, with a record of which parts were copied from elsewhere.
//!
//! A message may quote a value from a resource, or the output of another program. Either may
//! contain a Secret's value. The diagnostic sink, through which all messages are printed, uses the
//! recorded ranges to mask secrets and to shorten long values.

use std::ops::Range;

/// Where a part of a message came from, which decides how it is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextAuthor {
    /// Our own wording, and names.
    Ours,
    /// A value from a resource. It may be long, and may be a copy of a Secret's value.
    Value,
    /// The output of another program or a library, which may contain anything.
    Foreign,
}

/// A byte range of a message's text that we did not write ourselves.
#[derive(Clone, Debug)]
pub struct Quote {
    pub range: Range<usize>,
    pub author: TextAuthor,
}

/// A message, built by chaining [`Self::words`], [`Self::value`] and [`Self::foreign`].
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    pub quotes: Vec<Quote>,
}

impl Message {
    /// The text before secrets are masked. Use it to compare messages, and never print it.
    pub fn unmasked(&self) -> &str {
        &self.text
    }

    /// Appends our own wording.
    pub fn words(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    /// Appends a value from a resource. Pass the whole value: the sink must mask it before it is
    /// shortened.
    pub fn value(self, text: &str) -> Self {
        self.quote(text, TextAuthor::Value)
    }

    /// Appends the output of another program or a library.
    pub fn foreign(self, text: &str) -> Self {
        self.quote(text, TextAuthor::Foreign)
    }

    /// Appends another message, with its quotes.
    pub fn then(mut self, next: Self) -> Self {
        let start = self.text.len();
        self.text.push_str(&next.text);
        self.quotes
            .extend(next.quotes.into_iter().map(|quote| Quote {
                range: start + quote.range.start..start + quote.range.end,
                ..quote
            }));
        self
    }

    fn quote(mut self, text: &str, author: TextAuthor) -> Self {
        let start = self.text.len();
        self.text.push_str(text);
        self.quotes.push(Quote {
            range: start..self.text.len(),
            author,
        });
        self
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self {
            text,
            quotes: Vec::new(),
        }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
