//! Times whole runs of a command for the benchmark, and reads back the resources that it wrote, so
//! that the outputs of the programs can be compared.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::Deserialize;
use serde_json::Value;

pub const OURS: &str = env!("CARGO_BIN_EXE_kubectl-overlay");

/// The time of the fastest of `runs` runs, in milliseconds. The last run's stdout is left in the
/// file `stdout`, and its files in `out`.
pub fn fastest(command: &[&str], folder: &Path, runs: usize) -> f64 {
    fastest_with_exit(0, command, folder, runs)
}

pub fn fastest_with_exit(code: i32, command: &[&str], folder: &Path, runs: usize) -> f64 {
    let once = |_| {
        let _ = fs::remove_dir_all(folder.join("out"));
        let (stdin, stdout) = (
            fs::File::open(folder.join("input.yaml")).unwrap(),
            fs::File::create(folder.join("stdout")).unwrap(),
        );
        let start = Instant::now();
        let status = Command::new(command[0])
            .args(&command[1..])
            .current_dir(folder)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(Stdio::null())
            .status();
        let elapsed = start.elapsed().as_secs_f64() * 1e3;
        let status = status.unwrap_or_else(|error| panic!("{}: {error}", command[0]));
        assert_eq!(status.code(), Some(code), "{command:?}");
        elapsed
    };
    (0..runs).map(once).fold(f64::INFINITY, f64::min)
}

/// The fastest time of each command, which is given with its exit code. The commands take turns, so
/// that a busy spell of the machine slows all of them and not only one.
pub fn fastest_in_turns<const COUNT: usize>(
    commands: [(i32, &[&str]); COUNT],
    folder: &Path,
    turns: usize,
) -> [f64; COUNT] {
    let mut times = [f64::INFINITY; COUNT];
    for _ in 0..turns {
        for (time, (code, command)) in times.iter_mut().zip(commands) {
            *time = time.min(fastest_with_exit(code, command, folder, 1));
        }
    }
    times
}

pub fn peak_megabytes(code: i32, command: &[&str], folder: &Path) -> f64 {
    fastest_with_exit(
        code,
        &[&["time", "--quiet", "-f", "%M", "-o", "peak"], command].concat(),
        folder,
        1,
    );
    let kibibytes = fs::read_to_string(folder.join("peak")).unwrap();
    kibibytes.trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// The resources below a path, in a fixed order.
pub fn resources(path: &Path) -> Vec<Value> {
    let files = walkdir::WalkDir::new(path)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let mut all = Vec::new();
    for text in files.map(|file| fs::read_to_string(file.path()).unwrap()) {
        for document in serde_yaml::Deserializer::from_str(&text)
            .map(|document| Value::deserialize(document).unwrap())
        {
            all.extend(
                document["items"]
                    .as_array()
                    .cloned()
                    .unwrap_or_else(|| vec![document.clone()]),
            );
        }
    }
    all.retain(|resource| !resource.is_null());
    all.sort_by_cached_key(|resource| {
        format!("{}{}", resource["kind"], resource["metadata"]["name"])
    });
    all
}
