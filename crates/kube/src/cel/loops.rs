//! Evaluates the macros that loop over a list, a map or an optional, such as `all`, `map`,
//! `transformMap` and `optMap`.

use super::cost::LIST_UNITS;
use super::error::{CelResult, Failure, FailureKind};
use super::evaluator::{Evaluator, failure_to_keep};
use super::functions;
use super::term::{Loop, LoopKind};
use super::value::CelValue::{self, Bool, Int, List, Map, Optional};

/// What one turn of a loop is about: an index and an item of a list, or a key and a value of a map.
type Entry<'a> = (CelValue<'a>, CelValue<'a>);

impl<'a> Evaluator<'a> {
    pub fn run_loop(&mut self, each: &'a Loop) -> CelResult<'a> {
        let range = self.evaluate(&each.range)?.ordered();
        let outer = self.loop_values.len();
        let outcome = match (each.kind, range) {
            (LoopKind::OptMap | LoopKind::OptFlatMap, Optional(inner)) => {
                self.map_optional(each, inner.copied())
            }
            (LoopKind::OptMap | LoopKind::OptFlatMap, _) => Err(Failure::Other(
                FailureKind::WrongType,
                "optMap() and optFlatMap() need an optional",
            )),
            (LoopKind::All, List(_) | Map(_)) => self.search(each, range, false),
            (LoopKind::Exists, List(_) | Map(_)) => self.search(each, range, true),
            (LoopKind::SortBy, Map(_)) => Err(self.meter.no_overload("sortBy", &[range])),
            (_, List(_) | Map(_)) => self.collect(each, range),
            _ => Err(self.meter.no_overload("a loop", &[range])),
        };
        self.loop_values.truncate(outer);
        outcome
    }

    fn map_optional(&mut self, each: &'a Loop, inner: Option<CelValue<'a>>) -> CelResult<'a> {
        let Some(inner) = inner else {
            return Ok(Optional(None));
        };
        self.loop_values.push(inner);
        let value = self.evaluate(&each.body)?;
        Ok(match each.kind {
            LoopKind::OptMap => self.meter.optional(Some(value)),
            _ => value,
        })
    }

    /// Gives the loop's variables their values for turn number `index`, in place of all values from
    /// position `outer` on. Returns `None` after the last turn.
    fn start_turn(
        &mut self,
        each: &Loop,
        range: CelValue<'a>,
        index: usize,
        outer: usize,
    ) -> CelResult<'a, Option<Entry<'a>>> {
        let (key, value, single) = match range {
            List(items) if let Some(&item) = items.get(index) => (Int(index as i64), item, item),
            Map(map) if let Some(&(key, value)) = map.entries().get(index) => (key, value, key),
            _ => return Ok(None),
        };
        self.loop_values.truncate(outer);
        if each.has_two_variables {
            self.loop_values.extend([key, value]);
        } else {
            self.loop_values.push(single);
        }
        // The API server charges nothing for a turn whose filter is the constant `false`.
        self.meter.charge_values(1)?;
        Ok(Some((key, value)))
    }

    /// `exists` if `decisive` is true, and `all` if it is false. As with `||` and `&&`, a turn with
    /// that result decides, even if another turn fails.
    fn search(&mut self, each: &'a Loop, range: CelValue<'a>, decisive: bool) -> CelResult<'a> {
        let (outer, mut index, mut failure) = (self.loop_values.len(), 0, None);
        while self.start_turn(each, range, index, outer)?.is_some() {
            index += 1;
            self.meter.count(each.kind.units_for_turn());
            match self.condition(&each.body) {
                Ok(answer) if answer == decisive => return Ok(Bool(decisive)),
                Ok(_) => {}
                Err(new) => failure = Some(failure_to_keep(failure, new)?),
            }
        }
        failure.map_or(Ok(Bool(!decisive)), Err)
    }

    /// Evaluates the body in every turn that passes the filter, and combines the results.
    fn collect(&mut self, each: &'a Loop, range: CelValue<'a>) -> CelResult<'a> {
        let (outer, mut index) = (self.loop_values.len(), 0);
        let mut results = Vec::new();
        while let Some(entry) = self.start_turn(each, range, index, outer)? {
            index += 1;
            let result = match (&each.filter, each.kind) {
                (Some(filter), _) if !self.condition(filter)? => continue,
                (_, LoopKind::ExistsOne) if !self.condition(&each.body)? => continue,
                (_, LoopKind::ExistsOne) => Bool(true),
                _ => self.evaluate(&each.body)?,
            };
            self.meter.count(each.kind.units_for_turn());
            results.push((entry, result));
        }
        let results = results.into_iter();
        match each.kind {
            LoopKind::ExistsOne => Ok(Bool(results.len() == 1)),
            LoopKind::ToMap => {
                let entries = results.map(|((key, _), result)| (key, result));
                self.meter.map(entries.collect())
            }
            LoopKind::ToEntries => self.merge_maps(results.map(|(_, result)| result)),
            LoopKind::SortBy => {
                let keyed = results.map(|((_, item), key)| (key, item));
                functions::sort_by_keys(keyed.collect(), &mut self.meter)
            }
            _ => self
                .meter
                .list(&Vec::from_iter(results.map(|(_, result)| result))),
        }
    }

    fn merge_maps(&mut self, maps: impl Iterator<Item = CelValue<'a>>) -> CelResult<'a> {
        let mut entries = Vec::new();
        for value in maps {
            let Map(map) = value else {
                return Err(self.meter.no_overload("transformMapEntry", &[value]));
            };
            self.meter.charge_values(2 * map.entries().len())?;
            entries.extend(map.entries());
        }
        let count = entries.len();
        let merged = self.meter.map(entries)?;
        if merged.size_for_cost() < count {
            return Err(Failure::bad_value("transformMapEntry() gives a key twice"));
        }
        Ok(merged)
    }
}

impl LoopKind {
    /// What the API server charges for a turn that passes the filter, besides the body. It expands
    /// a macro into operations on an accumulator, such as `accumulator + [body]`.
    pub fn units_for_turn(self) -> usize {
        match self {
            Self::All => 3,
            Self::Exists => 4,
            Self::ExistsOne | Self::ToMap | Self::ToEntries => 2,
            Self::ToList | Self::SortBy => LIST_UNITS + 2,
            Self::OptMap | Self::OptFlatMap => 0,
        }
    }
}
