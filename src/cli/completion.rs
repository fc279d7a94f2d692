//! Shell completion, directly and through kubectl.

use std::ffi::OsString;

use clap::CommandFactory;

use super::args::Cli;

pub fn script(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kubectl-overlay", &mut script);
    // For bash, clap_complete spells a program's name with a `-` in two ways, and then matches no subcommand.
    String::from_utf8_lossy(&script).replace("kubectl__subcmd__overlay", "kubectl__overlay")
}

/// kubectl passes the words so far, and reads one candidate a line and then a directive: `:4` for only these, `:0` to
/// let the shell offer files.
pub fn for_kubectl(words: &[OsString]) -> String {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let (current, before) = words.split_last().map_or(("", &[][..]), |(last, before)| (last.as_ref(), before));
    let mut top = Cli::command();
    top.build();
    let command = before.first().and_then(|name| top.find_subcommand(name.as_ref())).unwrap_or(&top);
    let help = |text: Option<&clap::builder::StyledStr>| text.map(ToString::to_string).unwrap_or_default();
    let flag = |argument: &clap::Arg| argument.get_long().map(|long| format!("--{long}"));

    let candidates: Vec<(String, String)> = if current.starts_with('-') {
        command.get_arguments().filter_map(|argument| Some((flag(argument)?, help(argument.get_help())))).collect()
    } else if before.is_empty() {
        top.get_subcommands().map(|command| (command.get_name().to_owned(), help(command.get_about()))).collect()
    } else {
        let previous = command.get_arguments().find(|argument| {
            argument.get_action().takes_values() && flag(argument).as_deref() == before.last().map(AsRef::as_ref)
        });
        let values = previous
            .or_else(|| command.get_positionals().next())
            .map(clap::Arg::get_possible_values)
            .unwrap_or_default();
        values.iter().map(|value| (value.get_name().to_owned(), help(value.get_help()))).collect()
    };
    let directive = if candidates.is_empty() { ":0\n" } else { ":4\n" };
    let lines = candidates
        .iter()
        .filter(|candidate| candidate.0.starts_with(current))
        .map(|(word, help)| format!("{word}\t{help}").trim_end().to_owned() + "\n");
    lines.collect::<String>() + directive
}
