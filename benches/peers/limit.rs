//! The main job on large input, beside the least that any program must do: read the file, find the
//! line ends and write it out. `grep -v '^$'` stands for that.

use std::fs;

use super::timing::{fastest, peak_megabytes};
use super::{RUN, jaq_command, main_jaq_filter, main_job, prepare};

pub fn print_table() {
    println!(
        "\n| Resources, input | Time | Times that of grep | Faster than jaq | Memory over input |\
        \n|---|---|---|---|---|"
    );
    for (size, runs) in [(10_000, 15), (100_000, 5)] {
        let folder = prepare(&main_job("", size), size);
        let folder = folder.path();
        let megabytes = fs::metadata(folder.join("input.yaml")).unwrap().len() as f64 / 1e6;
        let ours = fastest(RUN, folder, runs);
        println!(
            "| {size}, {megabytes:.0} MB | {ours:.0} ms | {:.1}× | {:.1}× | {:.1}× |",
            ours / fastest(&["grep", "-v", "^$", "input.yaml"], folder, runs),
            fastest(&jaq_command(&main_jaq_filter()), folder, 3) / ours,
            peak_megabytes(0, RUN, folder) / megabytes,
        );
    }
}
