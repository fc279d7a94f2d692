//! Remembers the results of parsing short texts, such as JSONPaths and CEL expressions.
//!
//! A module repeats its texts each time it is used, and a step with computed values is read again
//! for each resource. Parsing would then cost far more than the work itself.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

/// Parsed values by their text. Keep it in a `thread_local!`.
pub struct Memo<T> {
    by_text: RefCell<HashMap<String, Arc<T>>>,
    /// When this many are held, all are forgotten.
    capacity: usize,
}

impl<T> Memo<T> {
    pub fn new(capacity: usize) -> Self {
        Self {
            by_text: RefCell::default(),
            capacity,
        }
    }

    /// The remembered value for `text`, or else the result of `parse`. Errors are not remembered.
    pub fn get_or_parse<E>(
        &self,
        text: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        if let Some(known) = self.by_text.borrow().get(text) {
            return Ok(known.clone());
        }
        let parsed = Arc::new(parse(text)?);
        let mut by_text = self.by_text.borrow_mut();
        if by_text.len() >= self.capacity {
            by_text.clear();
        }
        by_text.insert(text.to_owned(), parsed.clone());
        Ok(parsed)
    }
}
