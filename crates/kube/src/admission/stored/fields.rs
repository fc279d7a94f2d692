//! [`Fields`]: a CEL map while it is being built or changed.

use crate::cel::{Arena, CelMap, CelValue};

pub struct Fields<'a> {
    pub arena: &'a Arena,
    entries: Vec<(CelValue<'a>, CelValue<'a>)>,
}

impl<'a> Fields<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self {
            arena,
            entries: Vec::with_capacity(8),
        }
    }

    /// The fields of `value`. There are none unless it is a map.
    pub fn of(arena: &'a Arena, value: CelValue<'a>) -> Self {
        let entries = value.entries().to_vec();
        Self { arena, entries }
    }

    /// A map with these entries.
    pub fn map(arena: &'a Arena, entries: &[(&'a str, CelValue<'a>)]) -> CelValue<'a> {
        let entries = entries.iter();
        let entries = entries.map(|&(name, value)| (CelValue::Str(name), value));
        CelValue::Map(CelMap::new(arena, entries))
    }

    pub fn finish(self) -> CelValue<'a> {
        CelValue::Map(CelMap::new(self.arena, self.entries))
    }

    pub fn count(&self) -> usize {
        self.entries.len()
    }

    fn position(&self, name: &str) -> Option<usize> {
        let mut entries = self.entries.iter();
        entries.position(|(key, _)| key.text() == Some(name))
    }

    /// Null for a missing field.
    pub fn get(&self, name: &str) -> CelValue<'a> {
        let position = self.position(name);
        position.map_or(CelValue::Null, |position| self.entries[position].1)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_null()
    }

    /// Empty unless the field is a string.
    pub fn text(&self, name: &str) -> &'a str {
        self.get(name).text().unwrap_or_default()
    }

    /// Unlike [`Self::set`], this does not search for an earlier field of the same name. That one
    /// is dropped by [`Self::finish`].
    pub fn push(&mut self, name: &'a str, value: CelValue<'a>) {
        self.entries.push((CelValue::Str(name), value));
    }

    pub fn set(&mut self, name: &'a str, value: CelValue<'a>) {
        match self.position(name) {
            Some(position) => self.entries[position].1 = value,
            None => self.push(name, value),
        }
    }

    /// Sets a field that is missing, unless `value` is null too.
    pub fn set_default(&mut self, name: &'a str, value: CelValue<'a>) {
        if !self.has(name) && !value.is_null() {
            self.set(name, value);
        }
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(position) = self.position(name) {
            self.entries.remove(position);
        }
    }

    /// Changes the map in a field, and creates it if it is missing.
    pub fn edit(&mut self, name: &'a str, change: impl FnOnce(&mut Self)) {
        let mut inner = Self::of(self.arena, self.get(name));
        change(&mut inner);
        self.set(name, inner.finish());
    }

    /// Changes each map in the list in a field.
    pub fn edit_items(&mut self, name: &'a str, change: impl Fn(&mut Self)) {
        let CelValue::List(items) = self.get(name) else {
            return;
        };
        let changed = items.iter().map(|&item| {
            let mut fields = Self::of(self.arena, item);
            change(&mut fields);
            fields.finish()
        });
        self.set_list(name, &Vec::from_iter(changed));
    }

    pub fn set_list(&mut self, name: &'a str, items: &[CelValue<'a>]) {
        self.set(name, CelValue::List(self.arena.alloc_slice_copy(items)));
    }

    /// Adds an item to the list in a field, and creates the list if it is missing.
    pub fn append(&mut self, name: &'a str, item: CelValue<'a>) {
        self.set_list(name, &[self.get(name).items(), &[item]].concat());
    }

    /// Gives the map in a field each entry of `defaults` whose key it lacks.
    pub fn fill_from(&mut self, name: &'a str, defaults: CelValue<'a>) {
        if !defaults.entries().is_empty() {
            let entries = [defaults.entries(), self.get(name).entries()].concat();
            self.set(name, CelValue::Map(CelMap::new(self.arena, entries)));
        }
    }
}
