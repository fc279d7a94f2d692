//! Our values, in the form that `jsonpath-rust` can query.

use jsonpath_rust::query::queryable::Queryable;

use crate::yaml::{Kind, Value};

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub parent: usize,
    pub key: Option<&'a str>,
    pub index: usize,
}

pub struct Place<'a> {
    pub link: Option<Link<'a>>,
    pub value: Value<'a>,
}

/// The library needs owned lists, so it gets a copy whose ids lead back to our values.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub id: usize,
    data: Data,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Data {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Seq(Vec<View>),
    /// Sorted by key, so that equal maps compare equal.
    Map(Vec<(String, View)>),
}

impl View {
    pub fn of<'a>(value: Value<'a>, link: Option<Link<'a>>, places: &mut Vec<Place<'a>>) -> Self {
        let id = places.len();
        places.push(Place { link, value });
        let mut child = |key, index, value| Self::of(value, Some(Link { parent: id, key, index }), places);
        let data = match value.kind() {
            Kind::Map => {
                let mut entries: Vec<_> =
                    value.entries().map(|(key, value)| (key.to_owned(), child(Some(key), 0, value))).collect();
                entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                Data::Map(entries)
            }
            Kind::Seq => Data::Seq(value.items().enumerate().map(|(index, item)| child(None, index, item)).collect()),
            Kind::String => Data::String(value.raw_text().to_owned()),
            Kind::Bool => Data::Bool(value.as_bool() == Some(true)),
            _ => value.as_number().map_or(Data::Null, |number| Data::Number(number.as_f64())),
        };
        Self { id, data }
    }
}

impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

macro_rules! view_from {
    ($($type:ty => $make:expr),*) => {$(
        impl From<$type> for View {
            fn from(value: $type) -> Self {
                Self { id: 0, data: $make(value) }
            }
        }
    )*};
}

view_from!(&str => |text: &str| Data::String(text.to_owned()), String => Data::String, bool => Data::Bool, f64 => Data::Number,
    i64 => |int| Data::Number(int as f64), Vec<View> => Data::Seq);

impl Queryable for View {
    fn get(&self, key: &str) -> Option<&Self> {
        let Data::Map(entries) = &self.data else { return None };
        entries.binary_search_by(|entry| entry.0.as_str().cmp(key)).ok().map(|at| &entries[at].1)
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        if let Data::Seq(items) = &self.data { Some(items) } else { None }
    }

    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        let Data::Map(entries) = &self.data else { return None };
        Some(entries.iter().map(|(key, value)| (key.as_str(), value)).collect())
    }

    fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    fn as_i64(&self) -> Option<i64> {
        self.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64)
    }

    fn as_f64(&self) -> Option<f64> {
        if let Data::Number(number) = self.data { Some(number) } else { None }
    }

    fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    fn null() -> Self {
        Self::default()
    }
}
