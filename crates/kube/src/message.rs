//! The text of a message, which knows the parts that we did not word ourselves.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextAuthor {
    /// Our words, and names.
    Ours,
    /// A value of a resource. It may be long, and may be a copy of a Secret's.
    Value,
    /// Another program or a library, which may have seen anything.
    Foreign,
}

#[derive(Clone, Debug)]
pub struct Quote {
    pub range: Range<usize>,
    pub author: TextAuthor,
}

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub text: String,
    pub quotes: Vec<Quote>,
}

impl Message {
    /// Not yet masked: for comparing, never for showing.
    pub fn unmasked(&self) -> &str {
        &self.text
    }

    pub fn words(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    /// Appends a value whole. The sink masks it, and only then shortens it.
    pub fn value(self, text: &str) -> Self {
        self.quote(text, TextAuthor::Value)
    }

    /// Appends what another program said.
    pub fn foreign(self, text: &str) -> Self {
        self.quote(text, TextAuthor::Foreign)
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
