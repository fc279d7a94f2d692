//! Applies the `kustomize` settings of an Application's source. Argo CD does that by running
//! `kustomize edit` on the kustomization before it builds it.

use std::path::{Path, PathBuf};

use krm_kube::image::Image;
use krm_yaml::{Node, Value};

use crate::diagnostic::Result;
use crate::kustomize::KustomizationEdit;
use crate::repo::flux::kustomization::found_or_made;
use crate::repo::recipe::RecipePart;
use crate::repo::repository::{Repository, SourceTree};

pub fn part(
    source: Value<'_>,
    folder: &Path,
    tree: SourceTree,
    repository: &Repository<'_>,
    inputs: &mut Vec<PathBuf>,
) -> Result<RecipePart> {
    let settings = source.get("kustomize");
    let is_on = |key| settings.get(key).as_bool() == Some(true);
    let (content, file) = found_or_made(folder, &tree, repository)?;
    inputs.extend(file);
    let mut edit = KustomizationEdit::new(content);
    for key in ["namePrefix", "nameSuffix", "namespace"] {
        edit.set(key, settings.get(key));
    }
    for image in settings.get("images").items() {
        edit.replace_named("images", image_entry(image.raw_text()).in_place_of(image));
    }
    for replica in settings.get("replicas").items() {
        let count = Node::plain(replica.get("count").raw_text());
        let entry = Node::map([("name", replica.get("name").to_node()), ("count", count)]);
        edit.replace_named("replicas", entry.in_place_of(replica));
    }
    let labels = settings.get("commonLabels");
    if is_on("labelWithoutSelector") && labels.has_children() {
        let templates = Node::plain(if is_on("labelIncludeTemplates") {
            "true"
        } else {
            "false"
        });
        edit.append(
            "labels",
            [Node::map([
                ("pairs", labels.to_node()),
                ("includeTemplates", templates),
            ])],
        );
    } else {
        edit.add_entries("commonLabels", labels);
    }
    edit.add_entries("commonAnnotations", settings.get("commonAnnotations"));
    edit.append(
        "patches",
        settings.get("patches").items().map(Value::to_node),
    );
    let components = settings.get("components").items();
    let components = components
        .filter(|name| !is_on("ignoreMissingComponents") || folder.join(name.raw_text()).exists());
    edit.append("components", components.map(Value::to_node));
    Ok(RecipePart::Kustomization {
        folder: tree.real_name(source.get("path").raw_text())?,
        tree,
        content: edit.finish(),
    })
}

/// The entry of `images` for `[OLD=]NEW[:TAG][@DIGEST]`.
fn image_entry(text: &str) -> Node {
    let (old, new) = text
        .split_once('=')
        .map_or((None, text), |(old, new)| (Some(old), new));
    let new = Image::split(new);
    let fields = [
        ("name", Some(old.unwrap_or(new.name))),
        (
            "newName",
            old.and(Some(new.name)).filter(|name| *name != "*"),
        ),
        ("newTag", new.tag),
        ("digest", new.digest),
    ];
    Node::map(
        fields
            .into_iter()
            .filter_map(|(key, text)| Some((key, Node::string(text?)))),
    )
}
