//! Helpers that the integration tests share. They run the built `kubectl-overlay` in a temporary
//! folder, as a user would, and read its output with an independent YAML parser.

#![allow(dead_code, reason = "each test program uses a part of this")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde::Deserialize;
use serde_yaml::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_kubectl-overlay");

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn read(name: &str) -> String {
    fs::read_to_string(project().join(name)).unwrap()
}

/// An empty working folder, with the program on the PATH of what runs in it.
pub struct Sandbox {
    root: tempfile::TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self {
            root: tempfile::tempdir().unwrap(),
        };
        fs::create_dir(sandbox.path("")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Copies a folder of the project to `to`.
    pub fn copy(&self, folder: &str, to: &str) -> &Self {
        let from = project().join(folder);
        for name in files_in(&from) {
            self.write(
                &Path::new(to).join(&name).to_string_lossy(),
                &fs::read_to_string(from.join(&name)).unwrap(),
            );
        }
        self
    }

    pub fn command(&self, program: &str) -> Command {
        let ours = Path::new(PROGRAM).parent().unwrap().to_owned();
        let path = std::env::join_paths(
            [ours]
                .into_iter()
                .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
        )
        .unwrap();
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env("PATH", path)
            .env_remove("KRM_OVERLAY_ALLOW_EXEC")
            .stdin(Stdio::null());
        command
    }

    pub fn bash(&self, script: &str) -> Output {
        self.command("bash")
            .args(["-euo", "pipefail", "-c", script])
            .output()
            .unwrap()
    }

    /// Runs the program with arguments that are separated by spaces. Unlike [`Self::bash`], this works
    /// on every platform.
    pub fn run(&self, arguments: &str) -> Output {
        let mut command = self.command(PROGRAM);
        command.args(arguments.split_whitespace()).output().unwrap()
    }

    /// The stdout of a script that must succeed.
    #[track_caller]
    pub fn output_of(&self, script: &str) -> String {
        stdout(&self.bash(script))
    }

    /// Runs an overlay of these steps, a YAML list, on the input.
    pub fn overlay(&self, steps: &str, input: &str) -> Output {
        self.write("overlay.yaml", &overlay(steps));
        with_stdin(self.command(PROGRAM).args(["run", "overlay.yaml"]), input)
    }
}

pub fn with_stdin(command: &mut Command, input: &str) -> Output {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A program that refuses its arguments does not read.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    child.wait_with_output().unwrap()
}

/// The text of an overlay with these steps. Tests rely on the first step being on line 7.
pub fn overlay(steps: &str) -> String {
    let indented: String = steps.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "apiVersion: krm-overlay.dev/v1\nkind: Overlay\nmetadata:\n  name: case\nspec:\n  steps:\n\
        {indented}"
    )
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[track_caller]
pub fn stdout(output: &Output) -> String {
    assert!(
        output.status.success(),
        "{}: {}{}",
        output.status,
        stderr(output),
        String::from_utf8_lossy(&output.stdout)
    );
    String::from_utf8(output.stdout.clone()).unwrap()
}

/// The documents of a stream, as `serde_yaml` reads them.
#[track_caller]
pub fn values(text: &str) -> Vec<Value> {
    let read = |document| {
        let mut value =
            Value::deserialize(document).unwrap_or_else(|error| panic!("{error} in:\n{text}"));
        value.apply_merge().unwrap();
        value
    };
    serde_yaml::Deserializer::from_str(text)
        .map(read)
        .filter(|value| !value.is_null())
        .collect()
}

pub fn files_in(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let mut names: Vec<_> = files
        .map(|file| {
            file.path()
                .strip_prefix(folder)
                .unwrap()
                .to_string_lossy()
                .into_owned()
        })
        .collect();
    names.sort();
    names
}

/// A fenced block of the manual.
pub struct ManualBlock {
    pub page: String,
    /// The words after the fence, such as `yaml` or `console hosts`.
    pub language: String,
    pub text: String,
    /// The name and text of each file that its section has shown so far. Such a file is a block
    /// whose first line is a comment with its name, such as `# overlay.yaml`.
    pub files: Vec<(String, String)>,
}

pub fn manual_pages() -> Vec<String> {
    let pages = ["docs", "functions"].into_iter().flat_map(|folder| {
        files_in(&project().join(folder))
            .into_iter()
            .map(move |name| format!("{folder}/{name}"))
    });
    let all = pages.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(str::to_owned));
    all.filter(|name| name.ends_with(".md")).collect()
}

pub fn manual_blocks() -> Vec<ManualBlock> {
    let mut blocks = Vec::new();
    for page in manual_pages() {
        let mut files = Vec::new();
        let text = read(&page);
        let parts: Vec<_> = text.split("\n```").collect();
        for pair in parts.chunks_exact(2) {
            if pair[0].contains("\n## ") {
                files.clear();
            }
            let (language, text) = pair[1].split_once('\n').unwrap();
            let text = format!("{text}\n");
            let name = text.lines().next().unwrap().strip_prefix("# ");
            let name = name.filter(|name| name.contains('.') && !name.contains(' '));
            files.extend(name.map(|name| (name.to_owned(), text.clone())));
            blocks.push(ManualBlock {
                page: page.clone(),
                language: language.to_owned(),
                text,
                files: files.clone(),
            });
        }
    }
    blocks
}

/// Runs a `console` block beside a copy of the samples, and the files of its section. Its commands
/// start with `$ `; the other lines, if there are any, are what they print. `prelude` runs first.
pub fn check_console_block(block: &ManualBlock, prelude: &str) {
    let page = &block.page;
    let (commands, printed): (Vec<&str>, Vec<&str>) =
        block.text.lines().partition(|line| line.starts_with("$ "));
    let script: String = commands
        .iter()
        .map(|line| format!("{}\n", &line[2..]))
        .collect();
    let sandbox = Sandbox::new();
    sandbox
        .copy("testdata", "testdata")
        .copy("integrations", "integrations")
        .copy("functions", "functions");
    for (name, text) in &block.files {
        sandbox.write(name, text);
    }
    let git =
        "export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME=a,EMAIL=a@example.com}";
    let output = sandbox.bash(&format!("exec 2>&1\n{git}\n{prelude}\n{script}"));
    let got = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{page}:\n{script}{got}");
    assert!(
        printed.is_empty() || got.lines().map(str::trim_end).eq(printed),
        "{page}:\n{script}printed:\n{got}"
    );
}
