//! Makes a resource's file name from a Go template, for the `slice` step and command.
//!
//! Templates are compatible with kubectl-slice: `{{.kind | lower}}-{{.metadata.name}}.yaml` gives
//! `deployment-web.yaml`. Resources may come from a third party's chart, so each name is checked.
//! It must stay inside the output folder, and only the template, never a value from the resource,
//! may start a hidden file or folder such as `.github`.

use std::sync::LazyLock;

use gtmpl_ng::error::ExecError;
use gtmpl_ng::{Context, Value as GoValue};
use krm_yaml::{MAX_DEPTH, Number, Value, ValueKind};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::template_functions::{ARGO_FUNCTIONS, FUNCTIONS};
use crate::diagnostic::{Message, Result};
use crate::fs::names;
use crate::stream::Resource;

const DEFAULT_TEMPLATE: &str = "{{.kind | lower}}-{{.metadata.name}}.yaml";

/// A Go template over the resource, with kubectl-slice's functions.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Template {
    text: String,
    engine: gtmpl_ng::Template,
    /// Whether the template may use the whole resource, through `$` or a bare `.`. If not, only the
    /// top-level fields that it mentions are converted to template values.
    uses_whole_resource: bool,
}

impl Default for Template {
    fn default() -> Self {
        let mut template = Self::unparsed(DEFAULT_TEMPLATE.to_owned());
        let _ = template.engine.parse(DEFAULT_TEMPLATE);
        template
    }
}

/// The template engine recurses for each `(` and `else`, so too many would overflow the stack.
fn check_depth(text: &str) -> Result<(), String> {
    if text.matches('(').count() + text.matches("else").count() > MAX_DEPTH {
        return Err(format!(
            "a template holds at most {MAX_DEPTH} parentheses and `else` branches; simplify it"
        ));
    }
    Ok(())
}

/// Fills in a template of an Argo CD ApplicationSet. It cannot read the environment.
pub fn render_go_template(text: &str, values: Value<'_>) -> Result<String, String> {
    check_depth(text)?;
    let mut engine = gtmpl_ng::Template::default();
    for &(name, function) in FUNCTIONS
        .iter()
        .chain(ARGO_FUNCTIONS)
        .filter(|(name, _)| *name != "env")
    {
        engine.add_func(name, function);
    }
    engine.parse(text).map_err(|error| error.to_string())?;
    let context = Context::from(to_go(values, Punctuation::Keep));
    engine.render(&context).map_err(|error| error.to_string())
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        check_depth(&text)?;
        let mut template = Self::unparsed(text.clone());
        template
            .engine
            .parse(text)
            .map_err(|error| format!("this is not a valid template: {error}"))?;
        Ok(template)
    }
}

impl Template {
    /// Like [`Self::file_name`], but replaces with `_` the characters that Windows forbids in file
    /// names, so that the output can be checked out there.
    pub fn portable_file_name(&self, resource: &Resource) -> Result<String> {
        Ok(self
            .file_name(resource)?
            .replace(['<', '>', ':', '"', '\\', '|', '?', '*'], "_"))
    }

    /// Whether the template calls `env`, which reads an environment variable.
    pub fn reads_environment(&self) -> bool {
        // Parsing fails on an unknown function, so parse again with every function but `env`.
        let mut engine = gtmpl_ng::Template::default();
        for &(name, function) in FUNCTIONS.iter().filter(|(name, _)| *name != "env") {
            engine.add_func(name, function);
        }
        engine.parse(&self.text).is_err()
    }

    /// Sets up the engine for `text`. The caller must still have the engine parse it.
    fn unparsed(text: String) -> Self {
        let mut engine = gtmpl_ng::Template::default();
        engine.add_funcs(FUNCTIONS);
        let uses_whole_resource = text.contains('$')
            || text
                .split('.')
                .skip(1)
                .any(|after| !after.starts_with(char::is_alphabetic));
        Self {
            text,
            engine,
            uses_whole_resource,
        }
    }

    /// Returns the resource's `/`-separated file name, relative to the output folder. Fails if the
    /// template does, or if the name is not safe to write to.
    pub fn file_name(&self, resource: &Resource) -> Result<String> {
        let fail = |why: String| resource.error(&[], Message::default().foreign(&why));
        let root = resource.standalone();
        let name = self
            .render(root.value(), Punctuation::Keep)
            .map_err(|why| fail(format!("the template fails: {why}")))?;
        if let Some(problem) = self.name_problem(&name, root.value()) {
            let message = Message::from("cannot be written to `").value(&name);
            return Err(resource.error(
                &[],
                message.words(&format!("`: {problem}; change the template or the name")),
            ));
        }
        Ok(names::clean(&name))
    }

    /// Runs the template on a resource. A missing field prints as nothing.
    fn render(&self, root: Value<'_>, punctuation: Punctuation) -> Result<String, ExecError> {
        let fields = root
            .entries()
            .filter(|(key, _)| self.uses_whole_resource || self.text.contains(key));
        let fields = fields.map(|(key, value)| (punctuation.key(key), to_go(value, punctuation)));
        let rendered = self
            .engine
            .render(&Context::from(GoValue::Map(fields.collect())))?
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

    /// Returns the reason why `name`, rendered from the resource `root`, cannot be used, if any.
    fn name_problem(&self, name: &str, root: Value<'_>) -> Option<&'static str> {
        if let Some(problem) = names::problem(name) {
            Some(problem)
        } else if names::last_part(name).rfind('.') == Some(0) {
            Some("it is only an extension")
        } else if self.is_hidden_by_resource_value(name, root) {
            Some("a value from the resource would start a hidden file or folder")
        } else {
            None
        }
    }

    /// Whether a hidden file or folder in `name` is due to a value in the resource.
    ///
    /// A chart must not be able to write to `.github/workflows` through a resource's name. So a
    /// hidden path segment is allowed only if the template itself starts a segment with a dot, and
    /// if the segment is still hidden after the dots and slashes in the resource are replaced.
    fn is_hidden_by_resource_value(&self, name: &str, root: Value<'_>) -> bool {
        let count = names::hidden_parts(name).count();
        if count == 0 {
            return false;
        }
        let without_punctuation = self.render(root, Punctuation::Replace);
        let is_from_template = self.starts_segment_with_dot()
            && without_punctuation.is_ok_and(|other| names::hidden_parts(&other).count() >= count);
        !is_from_template
    }

    /// Whether the template's own text starts a path segment with a dot. True for `.a/x`, `x/.a`,
    /// `{{if …}}.a` and `printf ".a"`. False for `{{.kind}}.a`, which is hidden only if the value
    /// is empty.
    fn starts_segment_with_dot(&self) -> bool {
        static DOT: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r#"(^\s*|/|"|\{\{[-\s]*(if|else|with)\b[^}]*\}\})\.[^"]"#).ok()
        });
        DOT.as_ref().is_some_and(|dot| dot.is_match(&self.text))
    }
}

/// Whether the dots and slashes in a resource's strings are passed to the template.
#[derive(Clone, Copy, PartialEq)]
enum Punctuation {
    Keep,
    /// Replace them with `_`, to find out which hidden path segments come from the template.
    Replace,
}

impl Punctuation {
    fn value(self, text: &str) -> String {
        match self {
            Self::Keep => text.to_owned(),
            Self::Replace => text.replace(['.', '/'], "_"),
        }
    }

    /// Converts a map key. Only a key that could itself be a hidden path is changed, so that
    /// `index` still finds one such as `example.com/team`.
    fn key(self, text: &str) -> String {
        if names::hidden_parts(text).next().is_some() {
            self.value(text)
        } else {
            text.to_owned()
        }
    }
}

/// Converts a YAML value to a value of the template engine.
fn to_go(value: Value<'_>, punctuation: Punctuation) -> GoValue {
    match value.kind() {
        ValueKind::Map => GoValue::Map(
            value
                .entries()
                .map(|(key, value)| (punctuation.key(key), to_go(value, punctuation)))
                .collect(),
        ),
        ValueKind::Seq => {
            GoValue::Array(value.items().map(|item| to_go(item, punctuation)).collect())
        }
        _ => scalar_to_go(value, punctuation),
    }
}

/// Converts a scalar to a string, unless it is a boolean or an integer that Go prints exactly as
/// the user wrote it. A resource named `y` or `1.10` must not get the file `true` or `1.1`.
fn scalar_to_go(value: Value<'_>, punctuation: Punctuation) -> GoValue {
    let Some(text) = value.text() else {
        return GoValue::NoValue;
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
