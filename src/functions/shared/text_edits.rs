//! Edits that a step finds while it reads the stream, and makes afterwards.

use krm_kube::mentions::Mention;
use krm_yaml::Path;

use crate::diagnostic::Result;
use crate::stream::{ResourceId, Stream};

struct TextEdit {
    id: ResourceId,
    path: Path,
    text: String,
}

#[derive(Default)]
pub struct TextEdits {
    edits: Vec<TextEdit>,
}

impl TextEdits {
    pub fn push(&mut self, id: ResourceId, path: Path, text: String) {
        self.edits.push(TextEdit { id, path, text });
    }

    pub fn append(&mut self, later: Self) {
        self.edits.extend(later.edits);
    }

    pub fn apply(self, stream: &mut Stream) -> Result<()> {
        for TextEdit { id, path, text } in self.edits {
            stream.set_text(id, &path, &text)?;
        }
        Ok(())
    }
}

/// A string in which some words are replaced, from left to right.
pub struct Rewritten<'a> {
    old: &'a str,
    new: String,
    /// How much of `old` is in `new`.
    done: usize,
}

impl<'a> Rewritten<'a> {
    pub fn new(old: &'a str) -> Self {
        Self {
            old,
            new: String::new(),
            done: 0,
        }
    }

    pub fn replace(&mut self, mention: &Mention<'_>, word: &str) {
        if word != mention.word {
            self.new
                .extend([&self.old[self.done..mention.start()], word]);
            self.done = mention.end();
        }
    }

    /// None if nothing has changed.
    pub fn finish(self) -> Option<String> {
        (self.done > 0).then(|| self.new + &self.old[self.done..])
    }
}
