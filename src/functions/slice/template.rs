//! File names from Go templates, with kubectl-slice's functions.

use std::sync::LazyLock;

use gtmpl_ng::error::ExecError;
use gtmpl_ng::{Context, Value as Go};
use krm_yaml::{MAX_DEPTH, Number, Value, ValueKind};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::template_functions::FUNCTIONS;
use crate::diagnostic::{Message, Result};
use crate::fs::names;
use crate::stream::Resource;

const DEFAULT: &str = "{{.kind | lower}}-{{.metadata.name}}.yaml";

/// A Go template over the resource, with kubectl-slice's functions.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Template {
    text: String,
    engine: gtmpl_ng::Template,
    /// Whether it uses `.` or `$` alone. If not, only the top-level fields that it names need
    /// converting.
    sees_everything: bool,
}

impl Default for Template {
    fn default() -> Self {
        let mut template = Self::unparsed(DEFAULT.to_owned());
        let _ = template.engine.parse(DEFAULT);
        template
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // The engine recurses once for each of these.
        if text.matches('(').count() + text.matches("else").count() > MAX_DEPTH {
            return Err(format!(
                "a template holds at most {MAX_DEPTH} parentheses and `else` branches"
            ));
        }
        let mut template = Self::unparsed(text.clone());
        template
            .engine
            .parse(text)
            .map_err(|error| format!("this is not a valid template: {error}"))?;
        Ok(template)
    }
}

impl Template {
    /// A file's name without the characters that would keep its folder from being checked out on
    /// Windows.
    pub fn portable_file_name(&self, resource: &Resource) -> Result<String> {
        Ok(self
            .file_name(resource)?
            .replace(['<', '>', ':', '"', '\\', '|', '?', '*'], "_"))
    }

    /// Whether it calls `env`. The engine refuses a template that names a function that it lacks.
    pub fn reads_environment(&self) -> bool {
        let mut engine = gtmpl_ng::Template::default();
        for &(name, function) in FUNCTIONS.iter().filter(|(name, _)| *name != "env") {
            engine.add_func(name, function);
        }
        engine.parse(&self.text).is_err()
    }

    fn unparsed(text: String) -> Self {
        let mut engine = gtmpl_ng::Template::default();
        engine.add_funcs(FUNCTIONS);
        let sees_everything = text.contains('$')
            || text
                .split('.')
                .skip(1)
                .any(|after| !after.starts_with(char::is_alphabetic));
        Self {
            text,
            engine,
            sees_everything,
        }
    }

    /// A checked, `/`-separated name below the output folder.
    pub fn file_name(&self, resource: &Resource) -> Result<String> {
        let fail = |why: String| resource.error(&[], Message::default().foreign(&why));
        let root = resource.standalone();
        let name = self
            .render(root.value(), Punctuation::Keep)
            .map_err(|why| fail(format!("the template fails: {why}")))?;
        if let Some(fault) = self.fault(&name, root.value()) {
            let shown = Message::from("cannot have the file `").value(&name);
            return Err(resource.error(
                &[],
                shown.words(&format!("`: {fault}; change the template or the name")),
            ));
        }
        Ok(names::clean(&name))
    }

    fn render(&self, root: Value<'_>, punctuation: Punctuation) -> Result<String, ExecError> {
        let fields = root
            .entries()
            .filter(|(key, _)| self.sees_everything || self.text.contains(key));
        let fields = fields.map(|(key, value)| (punctuation.key(key), to_go(value, punctuation)));
        let rendered = self
            .engine
            .render(&Context::from(Go::Map(fields.collect())))?
            .replace("<no value>", "");
        let name = rendered.trim();
        // `{{.metadata.namespace}}/…` starts with a slash when there is no namespace.
        Ok(if self.text.contains("}}/") {
            name.trim_start_matches('/')
        } else {
            name
        }
        .to_owned())
    }

    fn fault(&self, name: &str, root: Value<'_>) -> Option<&'static str> {
        if let Some(fault) = names::problem(name) {
            Some(fault)
        } else if names::last_part(name).rfind('.') == Some(0) {
            Some("it is only an extension")
        } else if self.value_starts_hidden_part(name, root) {
            Some("a value from the resource would start a hidden file or folder")
        } else {
            None
        }
    }

    /// A chart must not reach `.github/workflows` through a name. So a hidden part needs a template
    /// that writes a dot at the start of a part, and it must still be there when the resource has
    /// no dots and slashes to give.
    fn value_starts_hidden_part(&self, name: &str, root: Value<'_>) -> bool {
        let count = names::hidden_parts(name).count();
        if count == 0 {
            return false;
        }
        let without_punctuation = self.render(root, Punctuation::Replace);
        let is_from_template = self.starts_part_with_dot()
            && without_punctuation.is_ok_and(|other| names::hidden_parts(&other).count() >= count);
        !is_from_template
    }

    /// True for `.a/x`, `x/.a`, `{{if …}}.a` and `printf ".a"`, but not for `{{.kind}}.a`, which is
    /// hidden only if the value is empty.
    fn starts_part_with_dot(&self) -> bool {
        static DOT: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#"(^\s*|/|"|\{\{[-\s]*(if|else|with)\b[^}]*\}\})\.[^"]"#).ok()
        });
        DOT.as_ref().is_some_and(|dot| dot.is_match(&self.text))
    }
}

/// What a template sees of the dots and slashes in a resource.
#[derive(Clone, Copy, PartialEq)]
enum Punctuation {
    Keep,
    Replace,
}

impl Punctuation {
    fn value(self, text: &str) -> String {
        match self {
            Self::Keep => text.to_owned(),
            Self::Replace => text.replace(['.', '/'], "_"),
        }
    }

    /// A key such as `example.com/team` stays whole, so that `index` finds it.
    fn key(self, text: &str) -> String {
        if names::hidden_parts(text).next().is_some() {
            self.value(text)
        } else {
            text.to_owned()
        }
    }
}

fn to_go(value: Value<'_>, punctuation: Punctuation) -> Go {
    match value.kind() {
        ValueKind::Map => Go::Map(
            value
                .entries()
                .map(|(key, value)| (punctuation.key(key), to_go(value, punctuation)))
                .collect(),
        ),
        ValueKind::Seq => Go::Array(value.items().map(|item| to_go(item, punctuation)).collect()),
        _ => scalar_to_go(value, punctuation),
    }
}

/// A name such as `y` or `1.10` should give that file, so a scalar is text unless Go would print it
/// as it is written.
fn scalar_to_go(value: Value<'_>, punctuation: Punctuation) -> Go {
    let Some(text) = value.text() else {
        return Go::NoValue;
    };
    if value.kind() == ValueKind::Bool
        && let Ok(boolean) = text.parse::<bool>()
    {
        return boolean.into();
    }
    if let Some(Number::Int(int)) = value.as_number()
        && let Ok(int) = i64::try_from(int)
        && int.to_string() == text
    {
        return int.into();
    }
    punctuation.value(text).into()
}
