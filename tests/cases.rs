//! The small examples in `tests/cases/`, run against the program. They need bash.
//!
//! `=== name` starts a case, and `@@ title` one of its parts:
//!
//! | Title | Holds |
//! |---|---|
//! | `command` | What to run. Default: `kubectl-overlay run overlay.yaml -f input.yaml`. |
//! | `steps` | The steps of `overlay.yaml`, from its line 7. |
//! | `diff`, `diff values` | Input and output as a diff, compared as bytes or as values. |
//! | `want stdout [FILE]`, `want values [FILE]` | The output or a file, as bytes or as values. |
//! | `want files DIR`, `want exit` | A folder's files; the exit code. |
//! | `want stderr`, `want error` | Text in stderr, or with `!` not in it. `error` also means exit 1 and no output. |
//! | anything else | A file to make. |

#![cfg(target_os = "linux")]

mod common;

use common::{Sandbox, files_in, overlay, read, stderr, values};

fn parts_of(case: &str) -> Vec<(String, String)> {
    let mut parts = Vec::new();
    for part in format!("\n{}", case.trim_end_matches('\n')).split("\n@@ ").skip(1) {
        let (title, text) =
            part.split_once('\n').map_or((part, String::new()), |(title, text)| (title, format!("{text}\n")));
        let side = |other: char| {
            text.lines()
                .filter(|line| !line.starts_with(other))
                .map(|line| format!("{}\n", line.get(2..).unwrap_or("")))
                .collect()
        };
        match title {
            "steps" => parts.push(("overlay.yaml".into(), overlay(&text))),
            "diff" => parts.extend([("input.yaml".into(), side('+')), ("want stdout".into(), side('-'))]),
            "diff values" => parts.extend([("input.yaml".into(), side('+')), ("want values".into(), side('-'))]),
            _ => parts.push((title.into(), text)),
        }
    }
    parts
}

fn check(case: &str) {
    let (parts, sandbox) = (parts_of(case), Sandbox::new());
    let part = |title: &str| parts.iter().find(|part| part.0 == title).map(|part| part.1.as_str());
    let mut script = String::new();
    for (name, text) in parts.iter().filter(|part| part.0 != "command" && !part.0.starts_with("want ")) {
        sandbox.write(name, text);
        if text.starts_with("#!") {
            // A fresh copy: a child of another test may have inherited the handle that wrote this file, and a file that is open for writing cannot be run.
            script.push_str(&format!("install -m 755 {name} {name}.new; mv {name}.new {name}\n"));
        }
    }
    let output = sandbox.bash(&(script + part("command").unwrap_or("kubectl-overlay run overlay.yaml -f input.yaml")));
    let (printed, said) = (String::from_utf8_lossy(&output.stdout).into_owned(), stderr(&output));
    let code = part("want exit").map_or(i32::from(part("want error").is_some()), |code| code.trim().parse().unwrap());
    assert_eq!(output.status.code(), Some(code), "{said}");
    assert!(part("want error").is_none() || printed.is_empty(), "it failed, but printed {printed}");

    for (title, wanted) in parts.iter().filter_map(|(title, text)| Some((title.strip_prefix("want ")?, text))) {
        let (what, file) = title.split_once(' ').unwrap_or((title, ""));
        let got = || if file.is_empty() { printed.clone() } else { sandbox.read(file) };
        match what {
            "stdout" => assert!(got() == *wanted, "got:\n{}{said}", got()),
            "values" => assert!(values(&got()) == values(wanted), "got:\n{}{said}", got()),
            "files" => {
                let mut names: Vec<_> = wanted.split_whitespace().collect();
                names.sort_unstable();
                assert_eq!(files_in(&sandbox.path(file)), names);
            }
            "stderr" | "error" => {
                for line in wanted.lines() {
                    assert_eq!(
                        said.contains(line.trim_start_matches('!')),
                        !line.starts_with('!'),
                        "`{line}` against:\n{said}"
                    );
                }
            }
            _ => assert_eq!(what, "exit"),
        }
    }
}

/// Each case runs on a thread of its name, so that every failure is reported, and says which it is.
fn check_all(group: &str) {
    let text = format!("\n{}", read(&format!("tests/cases/{group}.txt")));
    let cases: Vec<_> = text.split("\n=== ").skip(1).map(|case| case.split_once('\n').unwrap()).collect();
    let fails = |(name, case): &&(&str, &str)| {
        let case = (*case).to_owned();
        std::thread::Builder::new().name(format!("{group}/{name}")).spawn(move || check(&case)).unwrap().join().is_err()
    };
    let failed: Vec<_> = cases.iter().filter(fails).map(|case| case.0).collect();
    assert!(!cases.is_empty() && failed.is_empty(), "failed: {failed:?}");
}

macro_rules! groups {
    ($($group:ident),*) => {$(
        #[test]
        fn $group() {
            check_all(stringify!($group));
        }
    )*};
}

groups!(engine, function, namespace, patch, files, slice, steps, modules, plans, trust);
