//! The `explain` command: describes a step or one of its keys, as `kubectl explain` describes a
//! kind.

use crate::diagnostic::Result;
use crate::overlay::{KeyDescription, Reference, Registry};
use crate::plan::PlanSpec;

const WIDTH: usize = 80;

/// The text for a dotted path such as `patch.at`, or without one the list of topics.
pub fn text(path: Option<&str>, registry: &Registry) -> Result<String> {
    let reference = Reference::new::<PlanSpec>(registry);
    let Some(path) = path else {
        return Ok(list_of_topics(&reference, registry));
    };
    let (topic, keys) = reference.look_up(path)?;
    let is_step = registry.step_keys().any(|step| step == path);
    let label = if is_step { "STEP" } else { "KEY" };
    let mut text = format!("{label}: {}\n\nDESCRIPTION:\n", heading(path, &topic));
    let (description, example) = topic
        .text
        .split_once("```yaml\n")
        .unwrap_or((&topic.text, ""));
    text += &wrapped(description, "    ");
    if !keys.is_empty() {
        text += "\nKEYS:\n";
        let describe = |key: &KeyDescription| {
            format!(
                "  {}\n{}",
                heading(&key.name, key),
                wrapped(summary(key), "    ")
            )
        };
        text += &Vec::from_iter(keys.iter().map(describe)).join("\n");
    }
    if !example.is_empty() {
        text += "\nEXAMPLE:\n";
        text += &textwrap::indent(example.trim_end_matches('`'), "    ");
    }
    Ok(text)
}

fn list_of_topics(reference: &Reference, registry: &Registry) -> String {
    let (mut steps, mut options, mut files) = (String::new(), String::new(), String::new());
    for topic in reference.topics() {
        let list = match topic.name.as_str() {
            name if registry.step_keys().any(|step| step == name) => &mut steps,
            "overlay" | "plan" => &mut files,
            _ => &mut options,
        };
        let (start, indent) = (format!("  {:<12} ", topic.name), " ".repeat(15));
        let layout = textwrap::Options::new(WIDTH)
            .initial_indent(&start)
            .subsequent_indent(&indent);
        let summary = summary(&topic).replace('\n', " ");
        let first_sentence = summary.split_inclusive(". ").next().unwrap_or_default();
        *list += &(textwrap::fill(first_sentence.trim_end(), layout) + "\n");
    }
    format!(
        "STEPS:\n{steps}\nKEYS OF EVERY STEP:\n{options}\nTHE SPEC OF A FILE:\n{files}\n\
        For more, name a topic and any of its keys: kubectl overlay explain add.helm\n"
    )
}

fn heading(name: &str, key: &KeyDescription) -> String {
    let required = if key.is_required { " -required-" } else { "" };
    format!("{name} <{}>{required}", key.value_type)
}

fn summary(key: &KeyDescription) -> &str {
    key.text.split("\n\n").next().unwrap_or_default()
}

/// Fills each paragraph anew, as doc comments are wider than a terminal.
fn wrapped(text: &str, indent: &str) -> String {
    let layout = textwrap::Options::new(WIDTH)
        .initial_indent(indent)
        .subsequent_indent(indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    let fill = |paragraph: &str| textwrap::fill(&paragraph.replace('\n', " "), &layout) + "\n";
    Vec::from_iter(text.trim_end().split("\n\n").map(fill)).join("\n")
}
