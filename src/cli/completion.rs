//! Shell completion, in two forms.
//!
//! `completion SHELL` prints a script that completes `kubectl-overlay`. To complete
//! `kubectl overlay`, kubectl instead runs a program named `kubectl_complete-overlay`, which is a
//! link to this one, and reads the candidates from its output.

use std::ffi::OsString;

use clap::builder::StyledStr;
use clap::{Arg, CommandFactory};

use super::args::Cli;
use crate::overlay::{Reference, Registry};
use crate::plan::PlanSpec;

/// The completion script for `kubectl-overlay`.
pub fn script(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kubectl-overlay", &mut script);
    // In its bash script, clap_complete encodes the `-` in the program's name in two different
    // ways, so that no subcommand matches. Make them agree.
    String::from_utf8_lossy(&script).replace("kubectl__subcmd__overlay", "kubectl__overlay")
}

/// A word to offer, with its description.
struct Completion {
    word: String,
    help: String,
}

impl Completion {
    fn new(word: impl Into<String>, help: Option<&StyledStr>) -> Self {
        Self {
            word: word.into(),
            help: help.map(ToString::to_string).unwrap_or_default(),
        }
    }
}

/// Answers a completion request from kubectl. `words` is the command line so far, ending with the
/// word being typed. The reply has one candidate on each line, and then a directive: `:4` to offer
/// only those, or `:0` to let the shell offer files.
pub fn for_kubectl(words: &[OsString], registry: &Registry) -> String {
    let mut before: Vec<String> = words
        .iter()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let current = before.pop().unwrap_or_default();
    let candidates = candidates(&before, &current, registry);
    let mut reply = String::new();
    for Completion { word, help } in &candidates {
        if word.starts_with(&current) {
            reply.push_str(format!("{word}\t{help}").trim_end());
            reply.push('\n');
        }
    }
    reply
        + if candidates.is_empty() {
            ":0\n"
        } else {
            ":4\n"
        }
}

/// The flags, commands or values that may follow the words `before`. The caller filters them by the
/// `current` word.
fn candidates(before: &[String], current: &str, registry: &Registry) -> Vec<Completion> {
    let mut top = Cli::command();
    top.build();
    let command = before
        .first()
        .and_then(|name| top.find_subcommand(name))
        .unwrap_or(&top);
    if current.starts_with('-') {
        let to_candidate =
            |argument: &Arg| Some(Completion::new(long_flag(argument)?, argument.get_help()));
        return command.get_arguments().filter_map(to_candidate).collect();
    }
    let Some(previous) = before.last() else {
        return top
            .get_subcommands()
            .map(|command| Completion::new(command.get_name(), command.get_about()))
            .collect();
    };
    if before == ["explain"] {
        let topics = Reference::new::<PlanSpec>(registry).topics().into_iter();
        return topics
            .map(|topic| Completion::new(topic.name, None))
            .collect();
    }
    let wants_value = |argument: &&Arg| {
        argument.get_action().takes_values() && long_flag(argument).as_ref() == Some(previous)
    };
    let argument = command
        .get_arguments()
        .find(wants_value)
        .or(command.get_positionals().next());
    let values = argument.map(Arg::get_possible_values).unwrap_or_default();
    values
        .iter()
        .map(|value| Completion::new(value.get_name(), value.get_help()))
        .collect()
}

fn long_flag(argument: &Arg) -> Option<String> {
    argument.get_long().map(|long| format!("--{long}"))
}
