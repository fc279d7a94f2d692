//! Makes the Applications of an ApplicationSet. They are then followed like any others.

use std::path::PathBuf;

use krm_yaml::{Node, Value};

use super::generators::{GeneratorRun, type_of};
use super::sources;
use super::templates::TemplateSyntax;
use crate::fs::names;
use crate::repo::recipe::{Obstacle, Planned, Recipe, RecipePart};
use crate::repo::repository::Repository;
use crate::repo::{charts, directory};
use crate::stream::Resource;

pub fn plan(set: &Resource, repository: &Repository<'_>) -> Result<Planned, Obstacle> {
    let spec = set.root().get("spec");
    let is_go = spec.get("goTemplate").as_bool() == Some(true);
    let mut run = GeneratorRun {
        syntax: if is_go {
            TemplateSyntax::Go
        } else {
            TemplateSyntax::Plain
        },
        repository,
        inputs: Vec::new(),
    };
    let (mut applications, mut left_out) = (Vec::new(), Vec::new());
    for generator in spec.get("generators").items() {
        match applications_of(generator, set, &mut run) {
            Ok(made) => applications.extend(made),
            Err(Obstacle::NotFollowed(mut why)) => {
                why.possible_files = possible_files(spec.get("template").get("spec"), repository);
                left_out.push(why);
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(Planned {
        recipe: Recipe {
            parts: vec![RecipePart::Generated(applications)],
            // The controller makes Applications in the set's own namespace.
            default_namespace: set.identity().namespace().to_owned(),
            ..Recipe::default()
        },
        left_out,
        inputs: run.inputs,
    })
}

/// The files and folders that the Applications of a template may use, whatever its parameters are.
fn possible_files(spec: Value<'_>, repository: &Repository<'_>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for source in spec.get("sources").items().chain([spec.get("source")]) {
        let url = source.get("repoURL").raw_text();
        let is_ours = url.contains("{{")
            || sources::tree_of(url, repository).is_ok_and(|tree| tree == repository.tree);
        let folder = source.get("path").text().filter(|_| is_ours);
        let values_files = source
            .get("helm")
            .get("valueFiles")
            .items()
            .filter_map(|entry| {
                let entry = entry.raw_text();
                // `$NAME/PATH` and `/PATH` start at the top of a repository.
                if entry.starts_with(['$', '/']) {
                    Some(entry.split_once('/')?.1.to_owned())
                } else {
                    Some(format!("{}/{entry}", folder?))
                }
            });
        for path in values_files.chain(folder.map(str::to_owned)) {
            let certain_part = path
                .split_once("{{")
                .map_or(path.as_str(), |(start, _)| names::folder_of(start));
            // A path that is all parameters could be anything, even a README.
            if !matches!(certain_part, "" | ".") {
                files.extend(repository.tree.resolve(certain_part));
            }
        }
    }
    files
}

fn applications_of(
    generator: Value<'_>,
    set: &Resource,
    run: &mut GeneratorRun<'_>,
) -> Result<Vec<Node>, Obstacle> {
    let spec = set.root().get("spec");
    let own_template = without_empty_values(type_of(generator).1.get("template"));
    let template = charts::merged(
        spec.get("template"),
        own_template.as_ref().map_or(Value::MISSING, Node::value),
    );
    let mut applications = Vec::new();
    for parameters in run.parameters(generator)? {
        let mut filled = run.syntax.fill(template.value(), parameters.value())?;
        if let Some(patch) = spec.get("templatePatch").as_str() {
            let text = run.syntax.fill_text(patch, parameters.value())?;
            let field = spec.get("templatePatch");
            let patch = directory::embedded_yaml(text, "the filled-in patch", field)?;
            filled = charts::merged(filled.value(), patch.value());
        }
        let mut application = Node::map([
            ("apiVersion", Node::string(set.identity().api_version())),
            ("kind", Node::string("Application")),
        ]);
        for (key, value) in filled.value().entries() {
            application.insert(key, value.to_node());
        }
        applications.push(application);
    }
    Ok(applications)
}

/// A generator's own template must have some fields, which it leaves empty to keep those of the set.
fn without_empty_values(value: Value<'_>) -> Option<Node> {
    if !value.is_map() {
        let is_empty = value.is_unset() || value.as_str() == Some("");
        return (!is_empty).then(|| value.to_node());
    }
    let entries = value
        .entries()
        .filter_map(|(key, child)| Some((key, without_empty_values(child)?)));
    Some(Node::map(entries)).filter(|map| map.value().has_children())
}
