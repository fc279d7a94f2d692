//! Loads a config file, which holds an `Overlay` or a `Plan`, and checks its `apiVersion`, `kind`
//! and top-level keys. Parameter files (`--params`) are read here too.
//!
//! The errors try to name the likely mistake, such as passing a kustomization or a manifest where
//! an overlay is expected. The `spec` is left to `compile_overlay.rs` and to the `plan` module.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use krm_kube::kustomization;
use krm_yaml::{AmbiguousKey, Document, Node, SourceText, Value};

use crate::config::{API_VERSION, Numbers, unknown_key};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fetch::Fetcher;
use crate::fs::{Sandbox, names, read};

/// The config that a run starts from, as opposed to the module files that it uses.
pub struct ConfigFile {
    /// The file's name in the sandbox, or `None` if the config is not a file on disk.
    pub name: Option<String>,
    pub root: Node,
    /// Whether an orchestrator may have reformatted its numbers, such as `1.20` to `1.2`.
    pub numbers: Numbers,
    /// The files that the config is allowed to read.
    pub sandbox: Sandbox,
    /// Gets the remotes that it names. By default it may name none.
    pub fetcher: Fetcher,
    /// The parsed source text, which `bundle` writes out again. Empty for a config made in code.
    pub documents: Vec<Document>,
}

impl ConfigFile {
    /// Reads a config from disk. It may read the files below its own folder and below `roots`
    /// (`--root`).
    pub fn load(path: &Path, roots: &[PathBuf], sink: &mut Sink) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        let file = Self::parse(&read::text(path)?, Sandbox::new(folder, roots), sink)?;
        Ok(Self {
            name: Some(names::below(folder, path)),
            ..file
        })
    }

    pub fn parse(source: &Arc<SourceText>, sandbox: Sandbox, sink: &mut Sink) -> Result<Self> {
        let documents = krm_yaml::parse(source)?;
        let root = only_root(&source.name, &documents, sink)?;
        Ok(Self {
            documents,
            ..Self::new(root, sandbox)
        })
    }

    pub fn new(root: Node, sandbox: Sandbox) -> Self {
        Self {
            name: None,
            root,
            numbers: Numbers::AsTyped,
            sandbox,
            fetcher: Fetcher::default(),
            documents: Vec::new(),
        }
    }

    pub fn with_fetcher(self, fetcher: Fetcher) -> Self {
        Self { fetcher, ..self }
    }
}

/// Returns the root of a config file's single document. `name` is for the error message.
pub fn only_root(name: &str, documents: &[Document], sink: &mut Sink) -> Result<Node> {
    warn_about_ambiguous_keys(documents, sink);
    let mut roots = documents
        .iter()
        .map(Document::root)
        .filter(|root| root.exists());
    let first = roots
        .next()
        .ok_or_else(|| Error::new(format!("{name}: the config is empty")))?;
    // A file of several manifests is let through, so that `read_spec` gives its clearer error.
    if let Some(second) = roots.next()
        && first.get("apiVersion").text() == Some(API_VERSION)
    {
        let message = "a config is one document; \
            put this one in a file of its own, and name it in a `use` step";
        return Err(Error::at(second, message));
    }
    Ok(first.to_node())
}

/// Returns the map of a parameter file (`--params`). An empty file sets nothing.
pub fn parameters_in(documents: &[Document], sink: &mut Sink) -> Result<Node> {
    warn_about_ambiguous_keys(documents, sink);
    let roots = documents.iter().map(Document::root);
    match roots.filter(|root| !root.is_unset()).collect::<Vec<_>>()[..] {
        [] => Ok(Node::empty_map()),
        [map] if map.is_map() => Ok(map.to_node()),
        [other] => {
            let message = format!(
                "a parameter file is a map of `NAME: VALUE`, but this is {}",
                other.kind()
            );
            Err(Error::at(other, message))
        }
        [_, second, ..] => Err(Error::at(
            second,
            "a parameter file is one document; put this one in a file of its own",
        )),
    }
}

fn warn_about_ambiguous_keys(documents: &[Document], sink: &mut Sink) {
    for AmbiguousKey {
        position,
        path,
        message,
        ..
    } in documents.iter().flat_map(Document::ambiguous_keys)
    {
        sink.report(Diagnostic {
            field: Some(path),
            ..Diagnostic::warning(message).at(Some(position))
        });
    }
}

#[derive(Clone, Copy)]
pub enum ConfigKind {
    Overlay,
    Plan,
}

impl ConfigKind {
    fn name(self) -> &'static str {
        match self {
            Self::Overlay => "Overlay",
            Self::Plan => "Plan",
        }
    }
}

/// Checks that a config is of the wanted kind, and returns its `spec`.
pub fn read_spec(root: Value<'_>, kind: ConfigKind) -> Result<Value<'_>> {
    const KEYS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];
    let wanted = kind.name();
    if root.get("kind").raw_text() != wanted || root.get("apiVersion").text() != Some(API_VERSION) {
        return Err(wrong_kind(root, wanted));
    }
    for (key, _) in root.pairs() {
        match key.raw_text() {
            name if KEYS.contains(&name) => {}
            name @ ("steps" | "artifacts" | "params" | "modules") => {
                return Err(Error::at(key, format!("`{name}` belongs under `spec`")));
            }
            name => return Err(unknown_key(name, KEYS).or_at(key.position())),
        }
    }
    if !root.get("spec").is_map() {
        return Err(Error::at(root, "the config needs a `spec`"));
    }
    Ok(root.get("spec"))
}

/// The error for a wrong `apiVersion` or `kind`, with a hint about what the file seems to be.
fn wrong_kind(root: Value<'_>, wanted: &str) -> Error {
    let kind = root.get("kind");
    let version = root.get("apiVersion");
    let hint = match kind.raw_text() {
        found if found == wanted => "this `apiVersion` is missing or wrong",
        _ if kustomization::looks_like_one(root) => {
            "this is a kustomization; use `kubectl overlay build` in place of `kustomize build`, \
            give its folder with -k, or name that in a `kustomization` source"
        }
        "Plan" => "this is a Plan; use `kubectl overlay render`",
        "Overlay" => "this is an Overlay; use `kubectl overlay run`",
        found if !found.is_empty() && version.text() != Some(API_VERSION) => {
            "this looks like a manifest; give those with -f"
        }
        _ => "this `kind` is missing or misspelt",
    };
    let wrong_field = if kind.raw_text() == wanted {
        version
    } else {
        kind
    };
    Error::at(
        wrong_field,
        format!("expected `apiVersion: {API_VERSION}` and `kind: {wanted}`; {hint}"),
    )
    .or_at(root.position())
}

/// Makes an overlay of the given steps, for commands such as `label` and for ConfigMap shorthands,
/// which have no overlay file.
pub fn overlay_of_steps(steps: impl IntoIterator<Item = Node>) -> Node {
    Node::map([
        ("apiVersion", Node::string(API_VERSION)),
        ("kind", Node::string(ConfigKind::Overlay.name())),
        ("spec", Node::map([("steps", Node::seq(steps))])),
    ])
}
