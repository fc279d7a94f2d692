//! The `bundle` command: makes an overlay self-contained by copying the files that it names into
//! its `spec.files`.
//!
//! A KRM function that runs in a container cannot read the user's disk. After bundling, a step such
//! as `patch: {file: replicas.yaml}` finds its file inside the config.

use std::collections::BTreeMap;

use krm_yaml::{Node, Path, write};

use super::compile_overlay::MissingParams;
use super::config_file::ConfigFile;
use super::registry::Registry;
use super::spec::OverlaySpec;
use crate::config::{self, Setting};
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::Sandbox;
use crate::sources::{DeclaredInputs, ExecPermission, Switch, Usage};

/// Returns the overlay's text with its files added to `spec.files`, and with `settings` (from
/// `--set` and `--params`) as the defaults of its parameters.
pub fn bundle(
    file: ConfigFile,
    registry: &Registry,
    settings: &[Setting],
    sink: &mut Sink,
) -> Result<String> {
    let (original, documents) = (file.root.clone(), file.documents.clone());
    // The overlay is compiled only to learn which files it names. Nothing runs, so granting
    // permission to run programs is harmless.
    let compiled = file.compile_overlay(
        registry,
        settings,
        MissingParams::UsePlaceholders,
        ExecPermission::Granted,
        sink,
    )?;
    let root = original.value();
    let mut bundled = original.clone();
    let mut set = |path: Path, value: Node| {
        bundled
            .set(&path, &value)
            .map_err(|why| Error::at(root, why.to_string()))
    };

    for (name, text) in files_to_embed(&compiled.inputs, &compiled.sandbox, sink)? {
        set(Path::of(&["spec", "files"]).join(name), Node::string(text))?;
    }
    let spec: OverlaySpec = config::read(root.get("spec"))?;
    for (name, value) in spec.params.parse_settings(settings)?.value().entries() {
        set(
            Path::of(&["spec", "params"])
                .join(name.to_owned())
                .join("default"),
            value.to_node(),
        )?;
    }

    let mut text = String::new();
    for document in &documents {
        write::document(document, bundled.value(), &mut text);
    }
    Ok(text)
}

/// The text of each file that the overlay reads, by name. Warns about charts, values files and
/// kustomizations, which cannot be bundled.
fn files_to_embed(
    inputs: &DeclaredInputs,
    sandbox: &Sandbox,
    sink: &mut Sink,
) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for (input, position) in inputs.iter() {
        match (input.usage, input.switch) {
            (Usage::Content | Usage::Patch | Usage::Template, Switch::On) => {
                texts.extend(
                    read_all(&input.pattern, sandbox)
                        .map_err(|error| error.or_at(position.clone()))?,
                );
            }
            // A step whose `when` is false may name a file that does not exist.
            (Usage::Content | Usage::Patch | Usage::Template, Switch::Off) => {
                texts.extend(read_all(&input.pattern, sandbox).unwrap_or_default());
            }
            (Usage::ForProgram | Usage::Tree, Switch::On) => {
                let name = &input.pattern;
                let message = format!(
                    "{name} is for helm or kustomize, which the image does not have; \
                    it is not bundled"
                );
                sink.report(Diagnostic::warning(message).at(position.clone()));
            }
            (Usage::ForProgram | Usage::Tree | Usage::TopConfig | Usage::Argument, _) => {}
        }
    }
    Ok(texts)
}

/// Reads the files that a name or glob matches.
fn read_all(pattern: &str, sandbox: &Sandbox) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for name in sandbox.expand(pattern)? {
        let Ok(text) = String::from_utf8(sandbox.bytes(&name)?) else {
            let path = sandbox.disk_path(&name);
            return Err(Error::new(format!(
                "{}: this is not UTF-8 text, so a bundle cannot hold it; put its content into \
                a ConfigMap or Secret manifest, in base64",
                path.display()
            )));
        };
        texts.insert(name, text);
    }
    Ok(texts)
}
