//! Runs the `slice` command, with the same output and messages as kubectl-slice.
//!
//! A program of one step gives each document a file name from the template, such as
//! `deployment-web.yaml`. The files are then written below `-o`, or printed with `--stdout`.

use std::path::{Path, PathBuf};

use krm_kube::order;

use super::args::{Settings, SliceArgs};
use super::filter::Filter;
use crate::cli::delivery::pruning;
use crate::cli::exit::{self, Exit};
use crate::cli::{stdout, terminal};
use crate::diagnostic::{Error, Message, Result, Severity, Sink, counted};
use crate::fs::{Listing, Recursion, names};
use crate::functions::slice::Template;
use crate::functions::{Run, StreamStep};
use crate::overlay::{Compiled, Explain, Program};
use crate::pipeline::{
    self, Completeness, Input, InputReader, OutputDestination, OutputFile, OutputFiles, Pipeline,
    PipelineOutcome, Stale, Writes,
};
use crate::process::Interrupt;
use crate::sources::Environment;
use crate::stream::read::ResourceLists;
use crate::stream::{ResourceId, Stream};

pub fn run(args: SliceArgs, sink: &mut Sink) -> Result<Exit> {
    let settings = args.settings()?;
    if settings.output_dir.is_empty() != settings.stdout {
        return Err(Error::new("give exactly one of -o DIR and --stdout"));
    }
    let compiled = Compiled::without_config(program(&settings)?);
    let environment = &compiled.environment(Interrupt::BySignal);
    let pipeline = Pipeline {
        program: &compiled.program,
        environment,
        explain: Explain::Off,
    };
    let outcome = pipeline.run(read(&settings, environment, sink)?, sink)?;
    let files = files(&outcome, &settings, sink)?;
    let report = if settings.stdout {
        print(&files.list, &settings)?
    } else {
        write(&outcome, files, &settings, sink)?
    };
    exit::skip_drop(outcome);

    let messages = sink.take();
    if !settings.quiet {
        terminal::print(&messages, terminal::Verbosity::Normal);
        terminal::print_lines(&sink.mask_lines(&report));
    }
    Ok(Exit::Done)
}

fn program(settings: &Settings) -> Result<Program> {
    let template = match settings.template.as_str() {
        "" => Template::default(),
        text => Template::try_from(text.to_owned())
            .map_err(|why| Error::new(format!("--template: {why}")))?,
    };
    let step = SliceAll {
        template,
        filter: Filter::new(settings)?,
        reports_file_names: settings.debug,
    };
    Ok(Program::of_step("slice", step))
}

/// Reads the file of `-f`, the folder of `-d`, or stdin.
fn read(settings: &Settings, environment: &Environment<'_>, sink: &mut Sink) -> Result<Input> {
    let path = match (settings.input_file.as_str(), settings.input_folder.as_str()) {
        ("", "") => "-",
        (file, "") if Path::new(file).is_dir() => {
            return Err(Error::new(format!("{file} is a folder; use -d")));
        }
        ("", folder) if !Path::new(folder).is_dir() => {
            return Err(Error::new(format!("{folder} is not a folder")));
        }
        (path, "") | ("", path) => path,
        _ => return Err(Error::new("give -f or -d, not both")),
    };
    let extensions = match &settings.extensions[..] {
        [] => vec![".yaml".to_owned(), ".yml".to_owned()],
        given => given.to_vec(),
    };
    let recursion = if settings.recurse {
        Recursion::Subfolders
    } else {
        Recursion::TopOnly
    };
    let reader = InputReader {
        listing: Listing {
            extensions,
            recursion,
        },
        resource_lists: ResourceLists::Keep,
        output_folder: None,
        environment,
    };
    let input = reader.read(&[PathBuf::from(path)], sink)?;
    if input.text_count() == 0 {
        return Err(Error::new(format!(
            "{path} holds no file that ends in {}",
            reader.listing.extensions.join(" or ")
        )));
    }
    Ok(input)
}

/// The output files, in the order to print or report them.
fn files(outcome: &PipelineOutcome, settings: &Settings, sink: &mut Sink) -> Result<OutputFiles> {
    let prune = settings
        .prune
        .then(|| pruning(Stale::Everything, settings.allow_empty));
    let mut files = outcome.files(
        OutputDestination::Slices {
            path: settings.output_dir.clone().into(),
            prune,
        },
        sink,
    )?;
    if settings.sort_by_kind {
        files.list.sort_by_cached_key(|file| {
            let first = file
                .resources
                .iter()
                .find(|resource| !resource.is_blank())?;
            Some(order::helm_rank(first.identity().kind()))
        });
    }
    if settings.include_triple_dash {
        for file in files.list.iter_mut().filter(|file| !file.is_json()) {
            file.text.get_or_insert_default().insert_str(0, "---\n");
        }
    }
    Ok(files)
}

/// The size in bytes to report for a file. kubectl-slice does not count the last line break.
fn size(file: &OutputFile) -> usize {
    file.text
        .as_ref()
        .map_or(0, |text| text.len().saturating_sub(1))
}

/// `--stdout`: prints the files as one stream. Returns the summary for stderr.
fn print(files: &[OutputFile], settings: &Settings) -> Result<Vec<Message>> {
    let mut text = String::new();
    for (index, file) in files.iter().enumerate() {
        if index > 0 {
            text.push_str("---\n");
        }
        if !settings.remove_comments {
            text.push_str(&format!(
                "# File: {} ({} bytes)\n",
                names::of_path(&file.name),
                size(file)
            ));
        }
        text.push_str(file.text.as_deref().unwrap_or_default());
    }
    stdout::print(&text)?;
    Ok(vec![
        format!("{} parsed to stdout.", counted(files.len(), "file")).into(),
    ])
}

/// Writes the files, unless this is a dry run. Returns the lines to report on stderr.
fn write(
    outcome: &PipelineOutcome,
    files: OutputFiles,
    settings: &Settings,
    sink: &mut Sink,
) -> Result<Vec<Message>> {
    let (verb, ending) = if settings.dry_run {
        ("Would write", " (dry-run)")
    } else {
        ("Wrote", ".")
    };
    let mut report: Vec<Message> = Vec::new();
    for file in &files.list {
        let path = names::join(&settings.output_dir, &names::of_path(&file.name));
        report.push(format!("{verb} {path} -- {} bytes.", size(file)).into());
    }
    report.push(format!("{} generated{ending}", counted(files.list.len(), "file")).into());

    outcome.check_inputs_stay_whole(&files)?;
    let mut writes = Writes::default();
    if let Some(config) = settings
        .config
        .as_ref()
        .and_then(|config| config.canonicalize().ok())
    {
        writes.protect_file(config, "the config");
    }
    writes.add(outcome, files, sink)?;
    let changes = writes.finish(Completeness::Complete, sink)?;
    if !settings.dry_run {
        pipeline::commit(&changes, Interrupt::BySignal)?;
    }
    Ok(report)
}

/// The step that assigns a file to each document that the filter accepts. Unlike an overlay's
/// `slice` step, it also takes documents that are not Kubernetes resources.
struct SliceAll {
    filter: Filter,
    template: Template,
    /// `--debug`: report each document's file.
    reports_file_names: bool,
}

impl StreamStep for SliceAll {
    fn apply(&self, stream: &mut Stream, _: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        for id in stream.ids().collect::<Vec<_>>() {
            let resource = &stream[id];
            if resource.is_blank() || resource.is_empty_list() {
                continue;
            }
            let file = if self.filter.accepts(resource)? {
                Some(self.template.file_name(resource)?)
            } else {
                None
            };
            if self.reports_file_names {
                run.sink.report(resource.diagnostic(
                    Severity::Info,
                    &[],
                    file.as_deref().unwrap_or("left out"),
                ));
            }
            if let Some(file) = file {
                stream.assign_file(id, file);
            }
        }
        Ok(())
    }
}
