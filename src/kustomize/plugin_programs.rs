//! Works out which program runs a plugin that is not built in, and checks that the flags allow it.
//!
//! There are three sorts. A *container function* and an *exec function* are named by the config's
//! `config.kubernetes.io/function` annotation, and speak the KRM function protocol. An *exec plugin*
//! is found by the config's kind in kustomize's plugin folder, and reads and writes plain YAML. A Go
//! plugin is found there too, but only the kustomize that it was compiled for can load it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use krm_kube::annotations;
use krm_yaml::{Node, Value, write};
use tempfile::NamedTempFile;

use super::fallback;
use super::files::KustomizationPath;
use super::inline::inline_documents;
use super::options::PluginOptions;
use super::settings::{ConfigStrictness, Settings};
use super::workspace::Workspace;
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, Result};
use crate::fs::names;
use crate::process::Process;
use crate::stream::Resource;

/// Long enough for Docker to pull a large image.
const TIMEOUT: Timeout = Timeout(Duration::from_mins(10));
/// Linux refuses to start a program with a longer environment variable.
const MAX_VARIABLE_BYTES: usize = 131_000;

#[derive(Clone, Copy, PartialEq)]
pub enum PluginProtocol {
    /// A ResourceList in, and one out.
    ResourceList,
    /// A stream of YAML documents in, and one out.
    YamlStream,
}

pub struct PluginProgram {
    pub process: Process,
    pub protocol: PluginProtocol,
    /// The file from which an exec plugin reads its config. It is removed when this is dropped.
    _config_file: Option<NamedTempFile>,
}

/// The program for the plugin `config`, which the kustomization in `root` lists.
pub fn program_for(
    config: &Resource,
    root: &Path,
    workspace: &mut Workspace<'_>,
) -> Result<PluginProgram> {
    let options = workspace.options.plugins;
    if !options.are_enabled {
        let kind = config.identity().kind();
        // Only a `kustomization` source has a sandbox.
        let flag = match workspace.options.sandbox {
            Some(_) => "--allow-exec",
            None => "--enable-alpha-plugins",
        };
        return Err(Error::at(
            config.root(),
            format!("running the plugin {kind} needs {flag}, if you trust this tree"),
        ));
    }
    let Some(spec) = function_spec(config.root())? else {
        return exec_plugin(config, root, workspace);
    };
    let spec =
        ConfigStrictness::Strict.settings(spec.value(), &["container", "exec", "deferFailure"])?;
    let container = spec.settings("container", &["image", "network", "mounts", "envs"])?;
    let process = if container.has("image") {
        let arguments = docker_arguments(container, root, options)?;
        Process::new(Argv::new("docker", arguments), root, TIMEOUT)
    } else {
        let script = root.join(spec.get("exec").get("path").raw_text());
        workspace.files.note_program(&script);
        exec_function(
            spec.settings("exec", &["path", "args", "envs"])?,
            root,
            options,
        )?
    };
    Ok(PluginProgram {
        process,
        protocol: PluginProtocol::ResourceList,
        _config_file: None,
    })
}

/// The map that says how to run a function, from any of the places where it has ever been written.
fn function_spec(config: Value<'_>) -> Result<Option<Node>> {
    let annotation =
        |key| Some(annotations::of(config).get(key)).filter(|text| !text.raw_text().is_empty());
    if let Some(text) =
        annotation("config.kubernetes.io/function").or(annotation("config.k8s.io/function"))
    {
        return Ok(inline_documents(text)?
            .first()
            .map(|document| document.root().to_node()));
    }
    let in_metadata = config.get("metadata").get("configFn");
    if !in_metadata.is_unset() {
        return Ok(Some(in_metadata.to_node()));
    }
    Ok(annotation("config.kubernetes.io/container")
        .map(|image| Node::map([("container", Node::map([("image", image.to_node())]))])))
}

fn exec_function(exec: Settings<'_>, root: &Path, options: PluginOptions<'_>) -> Result<Process> {
    let path = exec.text("path")?;
    if path.is_empty() {
        return Err(Error::at(
            exec.map,
            "a function needs `container.image` or `exec.path`",
        ));
    }
    // kustomize would pass over the function in silence.
    if !options.allows_exec {
        let message = format!("running `{path}` needs --enable-exec, if you trust this tree");
        return Err(exec.error("path", message));
    }
    let mut process = Process::new(Argv::new(&path, exec.texts("args")?), root, TIMEOUT);
    for variable in exec.texts("envs")?.iter().chain(options.variables) {
        if let Some((name, value)) = variable.split_once('=') {
            process.variables.push((name.to_owned(), value.into()));
        }
    }
    Ok(process)
}

/// The arguments of `docker`. The container gets no network and no files unless it asks for them.
fn docker_arguments(
    container: Settings<'_>,
    root: &Path,
    options: PluginOptions<'_>,
) -> Result<Vec<String>> {
    let network = match (container.flag("network")?, options.allows_network) {
        (false, _) => "none",
        (true, true) => "host",
        (true, false) => {
            return Err(container.error(
                "network",
                "this function needs --network, if you trust this tree",
            ));
        }
    };
    let user = current_user().filter(|_| options.runs_as_current_user);
    let user = user.as_deref().unwrap_or("nobody");
    let mut arguments = [
        "run",
        "--rm",
        "--interactive",
        "--security-opt=no-new-privileges",
    ]
    .map(str::to_owned)
    .to_vec();
    arguments.extend([format!("--network={network}"), format!("--user={user}")]);
    for mount in container.each("mounts", &["type", "src", "dst", "rw"])? {
        let source = names::clean(&mount.text("src")?);
        let is_inside = !names::leaves_folder(source.as_ref())
            && root
                .join(&source)
                .canonicalize()
                .ok()
                .is_none_or(|real| real.starts_with(root));
        if !is_inside {
            return Err(mount.error(
                "src",
                "a function may mount only what is below its kustomization",
            ));
        }
        let parts = [mount.text("type")?, source, mount.text("dst")?];
        // A comma would start another option of the mount.
        if parts.iter().any(|part| part.contains([',', '"'])) {
            return Err(Error::at(
                mount.map,
                "a mount may not have a comma or a quote in it",
            ));
        }
        arguments.push(mount_flag(&parts, mount.flag("rw")?, root));
    }
    for mount in options.mounts {
        let option = |names: &[&str]| {
            let mut pairs = mount.split(',').filter_map(|option| option.split_once('='));
            pairs
                .rfind(|(name, _)| names.contains(name))
                .map_or(String::new(), |(_, value)| value.to_owned())
        };
        let parts = [
            option(&["type"]),
            option(&["src", "source"]),
            option(&["dst", "target"]),
        ];
        arguments.push(mount_flag(&parts, option(&["rw"]) == "true", root));
    }
    let defaults = ["LOG_TO_STDERR=true", "STRUCTURED_RESULTS=true"].map(str::to_owned);
    let declared = container.texts("envs")?;
    let variables = defaults.iter().chain(&declared).chain(options.variables);
    arguments.extend(variables.map(|variable| format!("--env={variable}")));
    arguments.extend(["--".to_owned(), container.text("image")?]);
    Ok(arguments)
}

/// `UID:GID`, where the system has those.
fn current_user() -> Option<String> {
    #[cfg(unix)]
    let ids = Some((
        rustix::process::getuid().as_raw(),
        rustix::process::getgid().as_raw(),
    ));
    #[cfg(not(unix))]
    let ids: Option<(u32, u32)> = None;
    ids.map(|(user, group)| format!("{user}:{group}"))
}

fn mount_flag([kind, source, target]: &[String; 3], is_writable: bool, root: &Path) -> String {
    let mode = if is_writable { "" } else { ",readonly" };
    let source = root.join(source);
    format!(
        "--mount=type={kind},source={},target={target}{mode}",
        source.display()
    )
}

/// The first of kustomize's plugin folders that exists.
fn plugin_home() -> Option<PathBuf> {
    let below = |variable, path| Some(PathBuf::from(std::env::var_os(variable)?).join(path));
    let candidates = [
        below("KUSTOMIZE_PLUGIN_HOME", ""),
        below("XDG_CONFIG_HOME", "kustomize/plugin"),
        below("HOME", ".config/kustomize/plugin"),
        below("HOME", "kustomize/plugin"),
    ];
    candidates
        .into_iter()
        .flatten()
        .find_map(|folder| folder.canonicalize().ok())
}

fn exec_plugin(
    config: &Resource,
    root: &Path,
    workspace: &mut Workspace<'_>,
) -> Result<PluginProgram> {
    let (identity, fields) = (config.identity(), config.root());
    let kind = identity.kind();
    let name = format!("{}/{}/{kind}", identity.api_version(), kind.to_lowercase());
    let home = plugin_home().filter(|_| !names::leaves_folder(name.as_ref()));
    let installed = |name: &str| {
        home.as_ref()
            .map(|home| home.join(name))
            .filter(|file| file.is_file())
    };
    let Some(program) = installed(&name) else {
        if installed(&format!("{name}.so")).is_some() {
            return Err(fallback::needed_for(
                fields,
                &format!("the Go plugin {kind}"),
            ));
        }
        return Err(Error::at(
            fields,
            format!(
                "there is no plugin {kind}; give this config a `config.kubernetes.io/function` \
            annotation, or install $KUSTOMIZE_PLUGIN_HOME/{name}"
            ),
        ));
    };

    let text = write::portable_yaml(fields);
    let config_file = NamedTempFile::new()
        .and_then(|file| std::fs::write(file.path(), &text).map(|()| file))
        .map_err(|error| {
            Error::io(
                "write a plugin's config there",
                &std::env::temp_dir(),
                &error,
            )
        })?;
    let mut arguments = vec![config_file.path().display().to_string()];
    let one_liner = fields.get("argsOneLiner");
    let words = shlex::split(one_liner.text().unwrap_or_default());
    arguments.extend(words.ok_or_else(|| Error::at(one_liner, "a quote is not closed"))?);
    if fields.get("argsFromFile").text().is_some() {
        let file = workspace
            .files
            .file(KustomizationPath::new(root, fields.get("argsFromFile")))?;
        let lines = String::from_utf8_lossy(&workspace.files.bytes(&file)?).into_owned();
        let lines = lines.lines().map(|line| line.trim_start_matches(' '));
        arguments.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
    }
    let command = Argv::new(&program.display().to_string(), arguments);
    let mut process = Process::new(command, root, TIMEOUT);
    process
        .variables
        .push(("KUSTOMIZE_PLUGIN_CONFIG_ROOT".into(), root.into()));
    if text.len() <= MAX_VARIABLE_BYTES {
        process
            .variables
            .push(("KUSTOMIZE_PLUGIN_CONFIG_STRING".into(), text.into()));
    }
    Ok(PluginProgram {
        process,
        protocol: PluginProtocol::YamlStream,
        _config_file: Some(config_file),
    })
}
