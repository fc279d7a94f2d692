//! The commands that run a single step without an overlay file: `namespace`, `patch`, `label`,
//! `annotate` and `image`.
//!
//! Each is translated to an overlay of one step, which `run.rs` then runs like any other. For
//! example, `namespace prod --kind Service` becomes
//! `{select: {kind: [Service]}, namespace: {name: prod}}`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use krm_kube::image::Image;
use krm_yaml::Node;

use super::exit::Exit;
use super::flags::ConfigArgs;
use super::run::{self, StreamArgs};
use super::select::{SelectArgs, text, texts};
use super::stdout;
use super::values::{ImageChange, MetadataChange, image_change, metadata_change};
use crate::config::{OneOrMany, Params};
use crate::diagnostic::{Result, Sink, escape};
use crate::fs::{Sandbox, names, read};
use crate::functions;
use crate::overlay::{Compiled, ConfigFile, Program, Registry, overlay_of_steps};
use crate::process::Interrupt;
use crate::sources::Environment;
use crate::stream::{LocalConfig, Selection, Stream, Visible};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum OneStep {
    /// Move resources to a namespace, and update the references to them
    #[command(after_help = "Examples:
  # Move a chart's output to prod
  helm template shop ./chart | kubectl overlay namespace prod

  # Move only what is in staging, and edit the files in place
  kubectl overlay namespace prod --from staging -f app/ -i")]
    Namespace {
        /// The namespace to move to
        #[arg(id = "namespace", value_name = "NAME")]
        name: String,
        /// A namespace to move out of; '*' for all, '' to only fill in [default: the one in use]
        #[arg(long, value_name = "OLD", value_delimiter = ',')]
        from: Option<Vec<String>>,
        #[command(flatten)]
        args: OneStepArgs,
    },
    /// Apply a JSON patch, or strategic merge patches, from a file
    #[command(after_help = "Examples:
  # Patch every Deployment in a folder, in place
  kubectl overlay patch replicas.yaml --kind Deployment -f app/ -i

  # See what a patch that names its own target would change
  kubectl overlay patch web-patch.yaml -f vendor.yaml --diff")]
    Patch {
        /// The file with the patch
        file: PathBuf,
        #[command(flatten)]
        args: OneStepArgs,
    },
    /// Set or remove labels
    #[command(after_help = "Examples:
  # Set the label `team`, and remove `helm.sh/chart`
  kubectl overlay label team=red helm.sh/chart- -f app.yaml")]
    Label {
        /// KEY=VALUE to set, KEY- to remove
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = metadata_change)]
        changes: Vec<MetadataChange>,
        #[command(flatten)]
        args: OneStepArgs,
    },
    /// Set or remove annotations
    #[command(after_help = "Examples:
  # Annotate the Services
  kubectl overlay annotate example.com/owner='Team Red' --kind Service -f app.yaml")]
    Annotate {
        /// KEY=VALUE to set, KEY- to remove
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = metadata_change)]
        changes: Vec<MetadataChange>,
        #[command(flatten)]
        args: OneStepArgs,
    },
    /// Change images, or list them
    #[command(after_help = "Examples:
  # Replace nginx, and give redis a new tag
  kubectl overlay image nginx=example.com/nginx:1.27 redis=:7.4 -f app.yaml

  # List the images that a kustomization deploys
  kubectl overlay image --list -k overlays/prod")]
    Image {
        /// An image's name, and its new name, :tag or @digest
        #[arg(required_unless_present = "list", value_name = "OLD=NEW")]
        #[arg(value_parser = image_change)]
        images: Vec<ImageChange>,
        /// Print each image once, sorted, and change nothing
        #[arg(long, conflicts_with_all = ["images", "in_place", "output", "format", "diff", "check"])]
        list: bool,
        #[command(flatten)]
        args: OneStepArgs,
    },
}

impl OneStep {
    pub fn args(&self) -> &OneStepArgs {
        let (Self::Namespace { args, .. }
        | Self::Patch { args, .. }
        | Self::Label { args, .. }
        | Self::Annotate { args, .. }
        | Self::Image { args, .. }) = self;
        args
    }
}

// The flags that all the one-step commands share.
#[derive(Args)]
pub struct OneStepArgs {
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub stream: StreamArgs,
    #[command(flatten)]
    pub config: ConfigArgs,
}

/// The overlay that the command is short for.
pub fn config(command: &OneStep) -> Result<ConfigFile> {
    let mut sandbox = Sandbox::new(Path::new(""), &[]);
    let mut step = Node::empty_map();
    if let Some(selector) = command.args().select.as_config() {
        step.insert("select", selector);
    }
    match command {
        OneStep::Namespace { name, from, .. } => {
            let mut body = Node::map([("name", text(name))]);
            if let Some(from) = from {
                body.insert("from", texts(from));
            }
            step.insert("namespace", body);
        }
        OneStep::Patch { file, .. } => {
            // The user named the file, so it may be outside the sandbox, or even be a pipe. Read it
            // here and embed it.
            let name = names::clean(&file.to_string_lossy());
            sandbox.embed(&name, read::text(file)?.text.clone());
            step.insert("patch", Node::map([("file", text(&name))]));
        }
        OneStep::Label { changes, .. } => step.insert("labels", metadata(changes)),
        OneStep::Annotate { changes, .. } => step.insert("annotations", metadata(changes)),
        OneStep::Image { images, .. } => {
            let rules = images.iter().map(image_rule);
            step.insert("images", Node::seq(rules));
        }
    }
    Ok(ConfigFile::new(overlay_of_steps([step]), sandbox))
}

/// `image --list`.
pub fn list_images(args: &OneStepArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    let mut nothing_to_run = Compiled::without_config(Program::default());
    nothing_to_run.program.validation = args.config.checks.validation();
    let environment = Environment {
        on_error: args.config.on_error(),
        ..nothing_to_run.environment(Interrupt::BySignal)
    };
    let input = run::read_input(
        &nothing_to_run,
        &environment,
        registry,
        &args.config,
        &args.stream,
        sink,
    )?;
    let select = args.select.read()?;
    let selection = Selection::new(select, OneOrMany::default(), &Params::default())?;
    let stream = Stream::new(input.into_resources());
    let selected = selection.resolve(&stream, &Visible::All, LocalConfig::Skip)?;
    sink.fail_on_warnings()?;
    let images = functions::list_images(selected.iter().map(|&id| &stream[id]));
    let lines: String = images
        .iter()
        .map(|image| format!("{}\n", escape(image)))
        .collect();
    stdout::print(&lines)?;
    Ok(if sink.has_errors() {
        Exit::Failed
    } else {
        Exit::Done
    })
}

/// The body of a `labels` or `annotations` step.
fn metadata(changes: &[MetadataChange]) -> Node {
    let mut set = Node::empty_map();
    let mut remove = Vec::new();
    for change in changes {
        match change {
            MetadataChange::Set { key, value } => set.insert(key, text(value)),
            MetadataChange::Remove { key } => remove.push(key.clone()),
        }
    }
    Node::map([("set", set), ("remove", texts(&remove))])
}

/// One rule of an `images` step. A new name that is empty or `*` keeps the old name, as in
/// `redis=:7.4`.
fn image_rule(ImageChange { old, new }: &ImageChange) -> Node {
    let Image { name, tag, digest } = Image::split(new);
    let mut rule = Node::map([("name", text(old))]);
    if !matches!(name, "" | "*") {
        rule.insert("newName", text(name));
    }
    if let Some(tag) = tag {
        rule.insert("newTag", text(tag));
    }
    if let Some(digest) = digest {
        rule.insert("digest", text(digest));
    }
    rule
}
