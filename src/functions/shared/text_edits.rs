//! Helpers for steps that change strings, such as `images`, `rename` and `checksum`.
//!
//! A step cannot edit the stream while it is borrowed for a search, so [`TextEdits`] queues the new
//! strings until the search is over. [`Rewritten`] builds one such string.

use krm_kube::mentions::Mention;
use krm_yaml::Path;

use crate::diagnostic::Result;
use crate::stream::{EditJob, ResourceId, Stream};

struct TextEdit {
    id: ResourceId,
    path: Path,
    text: String,
}

impl EditJob for TextEdit {
    fn resource(&self) -> ResourceId {
        self.id
    }
}

/// A queue of string values to write to fields of resources.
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
        stream.edit_each(&self.edits, |resource, edit| {
            resource.set_text(&edit.path, &edit.text)
        })
    }
}

/// Builds a copy of a string with some parts replaced. Replacements must be made from left to right
/// and must not overlap.
pub struct Rewritten<'a> {
    old: &'a str,
    new: String,
    /// The byte offset in `old` up to which `new` has been built.
    copied_up_to: usize,
}

impl<'a> Rewritten<'a> {
    pub fn new(old: &'a str) -> Self {
        Self {
            old,
            new: String::new(),
            copied_up_to: 0,
        }
    }

    /// Replaces `mention`, which is a part of the old string, with `replacement`.
    pub fn replace(&mut self, mention: &Mention<'_>, replacement: &str) {
        if replacement != mention.word {
            self.new
                .extend([&self.old[self.copied_up_to..mention.start()], replacement]);
            self.copied_up_to = mention.end();
        }
    }

    /// Returns the new string, or `None` if nothing was changed.
    pub fn finish(self) -> Option<String> {
        (self.copied_up_to > 0).then(|| self.new + &self.old[self.copied_up_to..])
    }
}
