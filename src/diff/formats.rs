//! Prints a [`DiffReport`] as text for a terminal, as Markdown for a pull request comment, or as
//! JSON for other programs.
//!
//! In text and Markdown, each change is a section: a heading such as `changed spec.replicas`, the
//! resources that have the change, and the old and new values as `-` and `+` lines.

use anstyle::{AnsiColor, Style};
use krm_yaml::{Node, write};
use similar::ChangeTag;

use super::lines;
use super::report::{ChangeType, DiffReport, ReportedChange};
use super::unified::Colour;
use crate::diagnostic::{counted, escape};

/// How many resources are named under a changed field. Added and removed resources are all named.
const MAX_NAMED_RESOURCES: usize = 20;
/// The column at which a list of resource names wraps.
const WIDTH: usize = 100;
/// GitHub refuses a comment of more than 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

impl DiffReport {
    /// The report for a terminal. Empty if nothing has changed.
    pub fn text(&self, colour: Colour) -> String {
        if self.changes.is_empty() {
            return String::new();
        }
        let mut text = colour.line(&self.summary(), Style::new().bold());
        for change in &self.changes {
            text += "\n";
            text += &section(change, colour);
        }
        text
    }

    /// The report for a pull request comment. All text from the resources is inside one code block,
    /// so that none of it is read as Markdown.
    pub fn markdown(&self) -> String {
        if self.changes.is_empty() {
            return "No resource changes.\n".to_owned();
        }
        let sections: Vec<_> = self
            .changes
            .iter()
            .map(|change| section(change, Colour::Off))
            .collect();
        let whole = sections.join("\n");
        let (block, left_out) = first_lines(&whole, MAX_MARKDOWN_BYTES);
        // The fence must be longer than any run of backticks inside the block.
        let longest_run = block
            .split(|character| character != '`')
            .map(str::len)
            .max();
        let fence = "`".repeat(longest_run.unwrap_or(0).max(2) + 1);
        let mut text = format!("**{}**\n\n{fence}diff\n{block}{fence}\n", self.summary());
        if !left_out.is_empty() {
            text += &format!(
                "\nNot shown, for lack of room: {}.\n",
                counted(left_out.lines().count(), "line")
            );
        }
        text
    }

    /// The report as a JSON object with a `changes` list.
    pub fn json(&self) -> String {
        let changes = Node::seq(self.changes.iter().map(change_as_json));
        write::json(Node::map([("changes", changes)]).value())
    }

    fn summary(&self) -> String {
        let mut text = format!(
            "{} in {}",
            counted(self.changes.len(), "change"),
            counted(self.resource_count, "resource")
        );
        let refused = self
            .changes
            .iter()
            .filter(|change| change.is_immutable)
            .count();
        if refused > 0 {
            text += &format!("; a cluster refuses {refused} on update");
        }
        text
    }
}

/// Splits `text` into the whole lines that fit in `room` bytes, and the rest.
fn first_lines(text: &str, room: usize) -> (&str, &str) {
    let ends = text.match_indices('\n').map(|(index, _)| index + 1);
    text.split_at(ends.take_while(|end| *end <= room).last().unwrap_or(0))
}

fn section(change: &ReportedChange, colour: Colour) -> String {
    let verb = change.change_type.name();
    let Some(path) = &change.path else {
        let tag = if change.change_type == ChangeType::Added {
            ChangeTag::Insert
        } else {
            ChangeTag::Delete
        };
        let heading = format!("{verb} {}", counted(change.resources.len(), "resource"));
        let mut text = colour.line(&heading, Style::new().bold());
        text.extend(
            change
                .resources
                .iter()
                .map(|name| diff_line(tag, name, colour)),
        );
        return text;
    };
    let mut text = if change.is_immutable {
        colour.line(
            &escape(&format!("{verb} {path} (immutable)")),
            AnsiColor::Yellow.on_default().bold(),
        )
    } else {
        colour.line(&escape(&format!("{verb} {path}")), Style::new().bold())
    };
    for line in resource_lines(&change.resources) {
        text += &colour.line(&escape(&line), AnsiColor::Cyan.on_default());
    }
    for line in lines::of_values(change.old.as_ref(), change.new.as_ref()) {
        text += &diff_line(line.tag, &line.text, colour);
    }
    text
}

/// Lists resources as `in A, B and 3 more`, wrapped over as many lines as needed.
fn resource_lines(resources: &[String]) -> Vec<String> {
    let (named, others) = resources.split_at(resources.len().min(MAX_NAMED_RESOURCES));
    let mut lines = Vec::new();
    let mut line = "  in".to_owned();
    for (index, name) in named.iter().enumerate() {
        if index > 0 {
            line.push(',');
            if line.len() + name.len() >= WIDTH {
                lines.push(std::mem::replace(&mut line, "    ".to_owned()));
            }
        }
        line.extend([" ", name]);
    }
    if !others.is_empty() {
        line += &format!(" and {} more", others.len());
    }
    lines.push(line);
    lines
}

/// One escaped and coloured line, with `-`, `+` or a space in front.
fn diff_line(tag: ChangeTag, text: &str, colour: Colour) -> String {
    let style = match tag {
        ChangeTag::Delete => AnsiColor::Red.on_default(),
        ChangeTag::Insert => AnsiColor::Green.on_default(),
        ChangeTag::Equal => Style::new(),
    };
    colour.line(&format!("{tag} {}", escape(text)), style)
}

fn change_as_json(change: &ReportedChange) -> Node {
    let mut map = Node::map([("type", Node::string(change.change_type.name()))]);
    if let Some(path) = &change.path {
        map.insert("path", Node::string(path.as_str()));
    }
    if let Some(old) = &change.old {
        map.insert("old", old.clone());
    }
    if let Some(new) = &change.new {
        map.insert("new", new.clone());
    }
    if change.is_immutable {
        map.insert("immutable", Node::plain("true"));
    }
    let resources = change.resources.iter().map(String::as_str);
    map.insert("resources", Node::seq(resources.map(Node::string)));
    map
}
