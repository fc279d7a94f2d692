//! Parses one test case of a `tests/cases/*.txt` file into its files, its command and its
//! expectations. `main.rs` describes the format.

use std::collections::HashSet;

use crate::common::overlay;

const DEFAULT_COMMAND: &str = "kubectl-overlay run overlay.yaml -f input.yaml";

pub struct Case {
    pub command: String,
    pub files: Vec<File>,
    pub wants: Vec<Want>,
}

pub struct File {
    pub name: String,
    pub text: String,
}

/// One expectation of a case. If its `file` is `None`, it is about the command's stdout.
pub enum Want {
    Bytes { file: Option<String>, text: String },
    Values { file: Option<String>, text: String },
    Files { folder: String, names: Vec<String> },
    NoFolder(String),
    Exit(i32),
    Stderr(Vec<String>),
    NoStdout,
}

/// Cuts a text at each line that starts with `marker`, into that line's title and the lines below
/// it.
pub fn sections(text: &str, marker: &str) -> Vec<(String, String)> {
    let mut sections: Vec<(String, String)> = Vec::new();
    for line in text.trim_end_matches('\n').split('\n') {
        if let Some(title) = line.strip_prefix(marker) {
            sections.push((title.to_owned(), String::new()));
        } else if let Some((_, body)) = sections.last_mut() {
            body.push_str(line);
            body.push('\n');
        }
    }
    sections
}

/// One side of a diff: all but the lines that start with `other_side`.
fn without(diff: &str, other_side: char) -> String {
    let lines = diff.lines().filter(|line| !line.starts_with(other_side));
    lines
        .map(|line| format!("{}\n", line.get(2..).unwrap_or("")))
        .collect()
}

/// A misspelt title must not pass for a file, so a file needs a `.` or a `/` in its name, or is a
/// script.
fn is_file(title: &str, text: &str) -> bool {
    !title.contains(' ') && (title.contains(['.', '/']) || text.starts_with("#!"))
}

impl Case {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut case = Self {
            command: DEFAULT_COMMAND.to_owned(),
            files: Vec::new(),
            wants: Vec::new(),
        };
        let mut titles = HashSet::new();
        for (title, text) in sections(text, "@@ ") {
            if !titles.insert(title.clone()) {
                return Err(format!("the title `{title}` is repeated"));
            }
            case.add(&title, text)?;
        }
        if case.wants.is_empty() {
            return Err("the case wants nothing".to_owned());
        }
        Ok(case)
    }

    fn add(&mut self, title: &str, text: String) -> Result<(), String> {
        let file = |words: &[&str]| words.first().map(|name| (*name).to_owned());
        let lines = || text.lines().map(str::to_owned).collect();
        match title.split(' ').collect::<Vec<_>>()[..] {
            ["command"] => self.command = text,
            ["steps"] => self.add_file("overlay.yaml", overlay(&text)),
            ["diff"] => {
                self.add_file("input.yaml", without(&text, '+'));
                self.wants.push(Want::Bytes {
                    file: None,
                    text: without(&text, '-'),
                });
            }
            ["diff", "values"] => {
                self.add_file("input.yaml", without(&text, '+'));
                self.wants.push(Want::Values {
                    file: None,
                    text: without(&text, '-'),
                });
            }
            ["want", "stdout", ref rest @ ..] if rest.len() < 2 => self.wants.push(Want::Bytes {
                file: file(rest),
                text,
            }),
            ["want", "values", ref rest @ ..] if rest.len() < 2 => self.wants.push(Want::Values {
                file: file(rest),
                text,
            }),
            ["want", "files", folder] => {
                let mut names: Vec<_> = text.split_whitespace().map(str::to_owned).collect();
                names.sort();
                self.wants.push(Want::Files {
                    folder: folder.to_owned(),
                    names,
                });
            }
            ["want", "no", "folder", folder] => self.wants.push(Want::NoFolder(folder.to_owned())),
            ["want", "exit"] => {
                let code = text
                    .trim()
                    .parse()
                    .map_err(|_| "`want exit` needs a number")?;
                self.wants.push(Want::Exit(code));
            }
            ["want", "stderr"] => self.wants.push(Want::Stderr(lines())),
            ["want", "error"] => {
                self.wants
                    .extend([Want::Exit(1), Want::NoStdout, Want::Stderr(lines())]);
            }
            _ if is_file(title, &text) => self.add_file(title, text),
            _ => return Err(format!("the title `{title}` is unknown")),
        }
        Ok(())
    }

    fn add_file(&mut self, name: &str, text: String) {
        self.files.push(File {
            name: name.to_owned(),
            text,
        });
    }
}
