//! Runs one parsed test case in an empty folder, and compares the exit code, output and files with
//! the case's expectations.

use std::process::Output;

use crate::case::{Case, Want};
use crate::common::{Sandbox, files_in, stderr, values};

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub fn check(text: &str) -> Result<(), String> {
    let case = Case::parse(text)?;
    let sandbox = Sandbox::new();
    let mut script = String::new();
    for file in &case.files {
        sandbox.write(&file.name, &file.text);
        if file.text.starts_with("#!") {
            // A fresh copy: a child of another test may have inherited the handle that wrote this
            // file, and a file that is open for writing cannot be run.
            script += &format!("install -m 755 {0} {0}.new; mv {0}.new {0}\n", file.name);
        }
    }
    let output = sandbox.bash(&(script + &case.command));
    check_wants(&case.wants, &sandbox, &output)
        .map_err(|why| format!("{why}\nstderr:\n{}", stderr(&output)))
}

fn check_wants(wants: &[Want], sandbox: &Sandbox, output: &Output) -> Result<(), String> {
    if !wants.iter().any(|want| matches!(want, Want::Exit(_))) {
        check_want(&Want::Exit(0), sandbox, output)?;
    }
    for want in wants {
        check_want(want, sandbox, output)?;
    }
    for warning in stderr(output)
        .lines()
        .filter(|line| line.starts_with("warning:"))
    {
        let names_it = |want: &Want| match want {
            Want::Stderr(lines) => lines
                .iter()
                .any(|line| !line.is_empty() && warning.contains(line)),
            _ => false,
        };
        require(wants.iter().any(names_it), || {
            format!("no wanted line is part of `{warning}`")
        })?;
    }
    Ok(())
}

fn check_want(want: &Want, sandbox: &Sandbox, output: &Output) -> Result<(), String> {
    let got = |file: &Option<String>| match file {
        Some(name) => sandbox.read(name),
        None => String::from_utf8_lossy(&output.stdout).into_owned(),
    };
    match want {
        Want::Bytes { file, text } => {
            require(got(file) == *text, || format!("got:\n{}", got(file)))
        }
        Want::Values { file, text } => require(values(&got(file)) == values(text), || {
            format!("got:\n{}", got(file))
        }),
        Want::Files { folder, names } => {
            require(sandbox.path(folder).is_dir(), || {
                format!("the folder {folder} is missing")
            })?;
            let found = files_in(&sandbox.path(folder));
            require(found == *names, || format!("{folder} holds {found:?}"))
        }
        Want::NoFolder(folder) => require(!sandbox.path(folder).exists(), || {
            format!("{folder} exists")
        }),
        Want::Exit(code) => require(output.status.code() == Some(*code), || {
            output.status.to_string()
        }),
        Want::NoStdout => require(output.stdout.is_empty(), || {
            format!("it printed:\n{}", got(&None))
        }),
        Want::Stderr(lines) => {
            let said = stderr(output);
            for line in lines {
                match line.strip_prefix('!') {
                    Some(banned) => require(!said.contains(banned), || {
                        format!("stderr holds `{banned}`")
                    })?,
                    None => require(said.contains(line), || format!("stderr lacks `{line}`"))?,
                }
            }
            Ok(())
        }
    }
}
