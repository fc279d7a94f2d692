//! Prints a [`DiffReport`] as text for a terminal, as Markdown for a pull request comment, or as
//! JSON for other programs.
//!
//! In text and Markdown, each change is a section: a heading such as `changed spec.replicas`, the
//! resources that have the change, and the old and new values as `-` and `+` lines.

use std::collections::HashSet;

use anstyle::{AnsiColor, Style};
use krm_yaml::{Node, write};
use similar::ChangeTag;

use super::lines;
use super::report::{ChangeType, ChangedFile, DiffReport, ReportedChange};
use super::unified::Colour;
use crate::diagnostic::{counted, escape, some_of};

/// How many resources are named under a changed field. Added and removed resources are all named.
const MAX_NAMED_RESOURCES: usize = 20;
/// The column at which a list of resource names wraps.
const WIDTH: usize = 100;
/// GitHub refuses a comment of more than 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 60_000;

impl DiffReport {
    /// The report for a terminal. Empty if nothing has changed.
    pub fn text(&self, colour: Colour) -> String {
        if !self.has_changes() {
            return String::new();
        }
        let summary = colour.line(&self.summary(), Style::new().bold());
        format!(
            "{summary}\n{}",
            self.sections(self.changes.iter(), colour).join("\n")
        )
    }

    /// A section for each change, and one for the changed files.
    fn sections<'a>(
        &self,
        changes: impl Iterator<Item = &'a ReportedChange>,
        colour: Colour,
    ) -> Vec<String> {
        let mut sections: Vec<_> = changes
            .map(|change| section(change, self.shows_roots, colour))
            .collect();
        if !self.files.is_empty() {
            let heading = format!(
                "changed {}, used by something that was not followed",
                counted(self.files.len(), "file")
            );
            let mut text = colour.line(&heading, Style::new().bold());
            for ChangedFile { name, roots } in &self.files {
                let roots = if self.shows_roots && !roots.is_empty() {
                    format!(" (for {})", some_of(roots))
                } else {
                    String::new()
                };
                text += &diff_line(ChangeTag::Equal, &format!("{name}{roots}"), colour);
            }
            sections.push(text);
        }
        sections
    }

    /// The report for a pull request comment. All text from the resources is inside one code block,
    /// so that none of it is read as Markdown.
    pub fn markdown(&self) -> String {
        if !self.has_changes() && self.failed_roots.is_empty() {
            return "No resource changes.\n".to_owned();
        }
        // What a reviewer must not miss comes first, in case the end is cut off.
        let mut changes = Vec::from_iter(&self.changes);
        changes.sort_by_key(|change| (!change.is_immutable, !change.removes_resources()));
        let mut sections = self.sections(changes.into_iter(), Colour::Off);
        if !self.failed_roots.is_empty() {
            let heading = "not compared, or only in part, as the build fails\n".to_owned();
            let lines = listing("  for", &self.failed_roots)
                .into_iter()
                .map(|line| escape(&line) + "\n");
            sections.insert(0, heading + &lines.collect::<String>());
        }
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
        let mut report = Node::map([("changes", changes)]);
        if !self.files.is_empty() {
            let file = |file: &ChangedFile| {
                Node::map([
                    ("file", Node::string(file.name.as_str())),
                    ("roots", strings(&file.roots)),
                ])
            };
            report.insert("files", Node::seq(self.files.iter().map(file)));
        }
        if !self.failed_roots.is_empty() {
            report.insert("failedRoots", strings(&self.failed_roots));
        }
        write::json(report.value())
    }

    fn summary(&self) -> String {
        let mut text = format!(
            "{} in {}",
            counted(self.changes.len(), "change"),
            counted(self.resource_count, "resource")
        );
        let roots: HashSet<_> = self
            .changes
            .iter()
            .flat_map(|change| &change.roots)
            .collect();
        if self.shows_roots && !roots.is_empty() {
            text += &format!(" of {}", counted(roots.len(), "root"));
            let removals = self
                .changes
                .iter()
                .filter(|change| change.removes_resources());
            let removed: usize = removals
                .map(|change| change.resources.len() * change.roots.len())
                .sum();
            if removed > 0 {
                text += &format!("; {} removed", counted(removed, "resource"));
            }
        }
        if !self.files.is_empty() {
            text += &format!("; {} changed", counted(self.files.len(), "other file"));
        }
        if !self.failed_roots.is_empty() {
            text += &format!(
                "; {} failed to build",
                counted(self.failed_roots.len(), "root")
            );
        }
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

impl ReportedChange {
    fn removes_resources(&self) -> bool {
        self.path.is_none() && self.change_type == ChangeType::Removed
    }
}

fn section(change: &ReportedChange, shows_roots: bool, colour: Colour) -> String {
    let verb = change.change_type.name();
    let in_cyan = |lines: Vec<String>| -> String {
        lines
            .iter()
            .map(|line| colour.line(&escape(line), AnsiColor::Cyan.on_default()))
            .collect()
    };
    let roots = if shows_roots {
        in_cyan(listing("  for", &change.roots))
    } else {
        String::new()
    };
    let values = || -> String {
        let lines = lines::of_values(change.old.as_ref(), change.new.as_ref());
        lines
            .iter()
            .map(|line| diff_line(line.tag, &line.text, colour))
            .collect()
    };
    let Some(path) = &change.path else {
        let tag = if change.change_type == ChangeType::Added {
            ChangeTag::Insert
        } else {
            ChangeTag::Delete
        };
        if change.new.is_some() {
            let heading = escape(&format!("{verb} {}", change.resources.join(", ")));
            return colour.line(&heading, Style::new().bold()) + &roots + &values();
        }
        let heading = format!("{verb} {}", counted(change.resources.len(), "resource"));
        let mut text = colour.line(&heading, Style::new().bold()) + &roots;
        text.extend(
            change
                .resources
                .iter()
                .map(|name| diff_line(tag, name, colour)),
        );
        return text;
    };
    let heading = if change.is_immutable {
        colour.line(
            &escape(&format!("{verb} {path} (immutable)")),
            AnsiColor::Yellow.on_default().bold(),
        )
    } else {
        colour.line(&escape(&format!("{verb} {path}")), Style::new().bold())
    };
    heading + &in_cyan(listing("  in", &change.resources)) + &roots + &values()
}

/// Lists names as `START A, B and 3 more`, wrapped over as many lines as needed.
fn listing(start: &str, names: &[String]) -> Vec<String> {
    let (named, others) = names.split_at(names.len().min(MAX_NAMED_RESOURCES));
    let mut lines = Vec::new();
    let mut line = start.to_owned();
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
    map.insert("resources", strings(&change.resources));
    if !change.roots.is_empty() {
        map.insert("roots", strings(&change.roots));
    }
    map
}

fn strings(texts: &[String]) -> Node {
    Node::seq(texts.iter().map(|text| Node::string(text.as_str())))
}
