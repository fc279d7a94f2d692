//! The main job on large input, beside the least that any program must do: read the file, find the
//! line ends and write it out. `grep -v '^$'` stands for that.

use std::fs;

use super::timing::{fastest_in_turns, peak_megabytes};
use super::{RUN, jaq_command, main_jaq_filter, main_job, prepare};

pub fn print_table() {
    println!(
        "\n| Resources, input | Time | Times that of grep | Faster than jaq | Memory over input |\
        \n|---|---|---|---|---|"
    );
    let filter = main_jaq_filter();
    let jaq = jaq_command(&filter);
    let grep = ["grep", "-v", "^$", "input.yaml"];
    for (size, turns) in [(10_000, 15), (100_000, 5)] {
        let folder = prepare(&main_job("", size), size);
        let folder = folder.path();
        let megabytes = fs::metadata(folder.join("input.yaml")).unwrap().len() as f64 / 1e6;
        let [ours, grep, jaq] = fastest_in_turns([(0, RUN), (0, &grep), (0, &jaq)], folder, turns);
        println!(
            "| {size}, {megabytes:.0} MB | {ours:.0} ms | {:.1}× | {:.1}× | {:.1}× |",
            ours / grep,
            jaq / ours,
            peak_megabytes(0, RUN, folder) / megabytes,
        );
    }
}
