//! Runs the `list`, `git` and `matrix` generators of an ApplicationSet. Each gives a map of
//! parameters for every Application to make. The other generators ask a cluster or a server.

use std::path::PathBuf;

use krm_kube::label_query::LabelQuery;
use krm_kube::label_selectors;
use krm_yaml::{Node, Value};

use super::sources;
use super::templates::{TemplateSyntax, flattened};
use crate::config::Glob;
use crate::diagnostic::Error;
use crate::fs::names;
use crate::functions::slice::normalized_name;
use crate::repo::recipe::Obstacle;
use crate::repo::repository::{Repository, SourceTree};
use crate::repo::{charts, directory};

/// A matrix of matrices could otherwise exhaust the memory.
const MAX_APPLICATIONS: usize = 100_000;

pub struct GeneratorRun<'a> {
    pub syntax: TemplateSyntax,
    pub repository: &'a Repository<'a>,
    /// The canonical paths of the files that the `git` generator has read.
    pub inputs: Vec<PathBuf>,
}

/// The key that says what a generator is, and its settings.
pub fn type_of(generator: Value<'_>) -> (&str, Value<'_>) {
    let mut entries = generator.entries();
    entries
        .find(|(key, _)| *key != "selector")
        .unwrap_or(("", Value::MISSING))
}

impl GeneratorRun<'_> {
    pub fn parameters(&mut self, generator: Value<'_>) -> Result<Vec<Node>, Obstacle> {
        let mut all = match type_of(generator) {
            ("list", list) => self.of_list(list)?,
            ("git", git) => self.of_git(git)?,
            ("matrix", matrix) => self.of_matrix(matrix)?,
            (other, _) => {
                return Err(Obstacle::not_followed(format!(
                    "it has a `{other}` generator, and only `list`, `git` and `matrix` are run"
                )));
            }
        };
        let selector = generator.get("selector");
        if selector.has_children() {
            let wanted = LabelQuery::of_selector(selector);
            all.retain(|one| {
                wanted.matches(&label_selectors::labels_in(flattened(one.value()).value()))
            });
        }
        Ok(all)
    }

    fn of_list(&self, list: Value<'_>) -> Result<Vec<Node>, Obstacle> {
        let text = list.get("elementsYaml");
        let more = directory::embedded_yaml(text.raw_text().to_owned(), "these elements", text)?;
        let elements = list.get("elements").items().chain(more.value().items());
        Ok(elements
            .map(|element| self.syntax.shaped(element))
            .collect())
    }

    fn of_matrix(&mut self, matrix: Value<'_>) -> Result<Vec<Node>, Obstacle> {
        let [outer, inner] = matrix.get("generators").items().collect::<Vec<_>>()[..] else {
            return Err(Error::at(matrix, "a matrix takes exactly two `generators`").into());
        };
        let mut all = Vec::new();
        for first in self.parameters(outer)? {
            // The second generator may use the parameters of the first. Its `values` may use its own
            // too, so they are filled in later.
            let (key, settings) = type_of(inner);
            let mut without_values = inner.to_node();
            let values = without_values.remove(&[key.to_owned().into(), "values".into()]);
            let mut filled = self.syntax.fill(without_values.value(), first.value())?;
            filled.remove(&[key.to_owned().into(), "template".into()]);
            for second in self.parameters(filled.value())? {
                let both = charts::merged(second.value(), first.value());
                all.push(if values.is_some() {
                    self.with_values(both, settings)?
                } else {
                    both
                });
            }
            if all.len() > MAX_APPLICATIONS {
                return Err(Error::at(
                    matrix,
                    "this makes more than the limit of 100,000 Applications",
                )
                .into());
            }
        }
        Ok(all)
    }

    fn of_git(&mut self, git: Value<'_>) -> Result<Vec<Node>, Obstacle> {
        let tree = sources::tree_of(git.get("repoURL").raw_text(), self.repository)?;
        let mut all = Vec::new();
        for folder in matching_folders(git.get("directories"), &tree)? {
            all.push(self.path_parameters(&folder, None, git));
        }
        for name in matching_files(git.get("files"), &tree)? {
            let file = tree.resolve(&name)?;
            let content = directory::first_value(&file, &tree, self.repository)?;
            let folder = Some(names::folder_of(&name))
                .filter(|folder| !folder.is_empty())
                .unwrap_or(".");
            let path = self.path_parameters(folder, Some(names::last_part(&name)), git);
            let content = content.value();
            for object in content.items().chain(content.is_map().then_some(content)) {
                all.push(charts::merged(
                    self.syntax.shaped(object).value(),
                    path.value(),
                ));
            }
            self.inputs.push(file);
        }
        all.into_iter()
            .map(|one| self.with_values(one, git))
            .collect()
    }

    /// Adds a generator's `values`, which may use the other parameters.
    fn with_values(&self, parameters: Node, settings: Value<'_>) -> Result<Node, Obstacle> {
        if !settings.get("values").has_children() {
            return Ok(parameters);
        }
        let values = Node::map([(
            "values",
            self.syntax
                .fill(settings.get("values"), parameters.value())?,
        )]);
        Ok(charts::merged(
            parameters.value(),
            self.syntax.shaped(values.value()).value(),
        ))
    }

    /// The parameters that describe a folder, or the file `file_name` in it.
    fn path_parameters(&self, folder: &str, file_name: Option<&str>, git: Value<'_>) -> Node {
        let mut fields = Vec::new();
        for (key, name) in [
            ("basename", Some(names::last_part(folder))),
            ("filename", file_name),
        ] {
            if let Some(name) = name {
                fields.push((key.to_owned(), Node::string(name)));
                fields.push((
                    format!("{key}Normalized"),
                    Node::string(normalized_name(name)),
                ));
            }
        }
        let segments = folder.split('/').map(Node::string);
        let prefix = git
            .get("pathParamPrefix")
            .text()
            .filter(|prefix| !prefix.is_empty());
        if self.syntax == TemplateSyntax::Go {
            fields.extend([
                ("path".to_owned(), Node::string(folder)),
                ("segments".to_owned(), Node::seq(segments)),
            ]);
            let path = Node::map([("path", Node::map(fields))]);
            return prefix
                .into_iter()
                .fold(path, |path, prefix| Node::map([(prefix, path)]));
        }
        let path = prefix.map_or("path".to_owned(), |prefix| format!("{prefix}.path"));
        let named = fields
            .into_iter()
            .map(|(key, value)| (format!("{path}.{key}"), value));
        let numbered = segments
            .enumerate()
            .map(|(index, segment)| (format!("{path}[{index}]"), segment));
        Node::map(
            named
                .chain(numbered)
                .chain([(path.clone(), Node::string(folder))]),
        )
    }
}

/// The names, from the top of the tree, that an entry of `entries` matches and none excludes.
fn matching<Pattern>(
    entries: Value<'_>,
    candidates: impl Iterator<Item = String>,
    compile: impl Fn(&str) -> Result<Pattern, Error>,
    matches: impl Fn(&Pattern, &str) -> bool,
) -> Result<Vec<String>, Error> {
    let (mut included, mut excluded) = (Vec::new(), Vec::new());
    for entry in entries.items() {
        let pattern =
            compile(entry.get("path").raw_text()).map_err(|error| error.or_at(entry.position()))?;
        let is_excluded = entry.get("exclude").as_bool() == Some(true);
        if is_excluded {
            &mut excluded
        } else {
            &mut included
        }
        .push(pattern);
    }
    if included.is_empty() {
        return Ok(Vec::new());
    }
    let is_in =
        |patterns: &[Pattern], name: &str| patterns.iter().any(|pattern| matches(pattern, name));
    Ok(candidates
        .filter(|name| is_in(&included, name) && !is_in(&excluded, name))
        .collect())
}

fn matching_folders(entries: Value<'_>, tree: &SourceTree) -> Result<Vec<String>, Error> {
    let folders = directory::walk(&tree.top, |entry| {
        entry.file_type().is_dir() && !names::is_hidden(entry)
    });
    let names = folders.map(|folder| names::below(&tree.top, &folder));
    // To Argo CD, `**` is the same as `*` here.
    let compile = |pattern: &str| directory::path_glob(&pattern.replace("**", "*"));
    matching(entries, names, compile, |glob, name| glob.is_match(name))
}

/// Argo CD has git list the files, and there a `*` matches a `/` too.
fn matching_files(entries: Value<'_>, tree: &SourceTree) -> Result<Vec<String>, Error> {
    let files = directory::walk(&tree.top, |_| true).filter(|file| file.is_file());
    let names = files.map(|file| names::below(&tree.top, &file));
    let compile = |pattern: &str| {
        Glob::try_from(names::clean(pattern).replace("**", "*")).map_err(Error::new)
    };
    matching(entries, names, compile, Glob::matches)
}
