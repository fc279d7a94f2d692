//! The `show` command: checks an overlay or a plan, and prints it with its parameters put in.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use krm_kube::label_query::LabelQuery;
use krm_kube::selector_syntax;
use krm_yaml::write;

use super::flags::{FetchArgs, MessageArgs, ParamArgs};
use super::values::FormatArg;
use crate::diagnostic::{Error, Result, Sink};
use crate::overlay::{self, Registry};
use crate::plan::{self, ArtifactFilter};

#[derive(Args)]
pub struct ShowArgs {
    /// The overlay or the plan
    config: PathBuf,
    /// Only a plan's artifacts with these labels
    #[arg(short = 'l', long, value_parser = selector_syntax::parse)]
    selector: Option<LabelQuery>,
    /// The format to print
    #[arg(long, default_value = "yaml")]
    format: FormatArg,
    #[command(flatten)]
    params: ParamArgs,
    /// Let the config read files below this folder too
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    root: Vec<PathBuf>,
    #[command(flatten)]
    fetch: FetchArgs,
    #[command(flatten)]
    pub messages: MessageArgs,
}

pub fn text(args: ShowArgs, registry: &Registry, sink: &mut Sink) -> Result<String> {
    let file = args.fetch.load_config(&args.config, &args.root, sink)?;
    let settings = args.params.settings(sink)?;
    let shown = if file.root.value().get("kind").text() != Some("Overlay") {
        let filter = ArtifactFilter {
            labels: args.selector,
            shard: None,
        };
        plan::show(file, registry, &settings, &filter, sink)?
    } else if args.selector.is_some() {
        return Err(Error::new(
            "-l chooses the artifacts of a plan, and this is an overlay; leave it out",
        ));
    } else {
        overlay::show(file, registry, &settings, sink)?
    };
    sink.fail_on_warnings()?;
    Ok(match args.format {
        FormatArg::Json => write::json(shown.value()),
        FormatArg::Yaml => write::yaml(shown.value()),
    })
}
