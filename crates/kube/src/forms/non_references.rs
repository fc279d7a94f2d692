//! Where a word that equals a namespace or a name is something else.

use super::meaning::{Meaning, Site};
use crate::image::{is_image_key, is_repository_key};
use crate::mentions::{Mention, ends_with_any_case, head, is_word_char, tail, whole_words};
use crate::text_fields::{is_naming_field, setting_name};

/// The Service `kubernetes` stays in `default`.
pub fn api_server<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention {
        before,
        word,
        after,
    } = site.mention;
    let service = before
        .strip_suffix('.')
        .map(|before| tail(before, is_word_char));
    let is_api_server = match word {
        "default" => service == Some("kubernetes") || after.starts_with(";kubernetes"),
        _ => word == "kubernetes" && site.mention.next_label() == "default",
    };
    is_api_server.then_some(Meaning::Nothing)
}

/// An item `default` in a config file, near a rule that picks the Service `kubernetes`.
pub fn api_server_job<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention {
        before,
        word,
        after,
    } = site.mention;
    let item_start = site.mention.line_before().trim_start();
    if word != "default" || !(item_start.starts_with("- ") || item_start.contains("names: [")) {
        return None;
    }
    let names_api_server = |text: &str| {
        text.contains("apiserver")
            || whole_words(text, "kubernetes").any(|mention| mention.next_label().is_empty())
    };
    // The rest of the same job.
    let above = tail(before, |_| true).rsplit("job_name").next()?;
    let below = head(after, |_| true).split("job_name").next()?;
    (names_api_server(above) || names_api_server(below)).then_some(Meaning::Incidental)
}

pub fn metric_prefix<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    const SYSTEMS: [&str; 4] = ["metric", "metrics", "statsd", "cloudwatch"];
    let setting = site.setting()?.to_ascii_lowercase();
    let system = setting
        .strip_suffix("namespace")?
        .trim_end_matches(['_', '-', '.']);
    SYSTEMS
        .iter()
        .any(|ending| system.ends_with(ending))
        .then_some(Meaning::Incidental)
}

/// Whether the word is anywhere in the value of a field, flag or variable for an image.
pub fn is_under_image_key(site: &Site<'_>) -> bool {
    let mention = site.mention;
    let image_start = mention.start() - mention.in_token().before.len();
    let at_start = Mention {
        before: &mention.before[..image_start],
        ..mention
    };
    let names = [
        at_start.assigned_to(),
        mention.assigned_to(),
        setting_name(site.trail),
        Some(site.trail.key(0)).filter(|_| image_start == 0),
    ];
    names
        .into_iter()
        .flatten()
        .any(|name| is_image_key(name) || is_repository_key(name) || name == "repository")
}

pub fn image<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    is_under_image_key(site).then_some(Meaning::Nothing)
}

pub fn naming<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    is_naming_field(site.trail).then_some(Meaning::Naming)
}

pub fn path_or_domain<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    site.mention
        .is_in_path_or_domain()
        .then_some(Meaning::Nothing)
}

pub fn incidental<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let mention = site.mention;
    let Mention { before, after, .. } = mention.in_token();
    let after_scheme = before.split_once("//").map_or(before, |(_, rest)| rest);
    let is_inside_path = after_scheme.contains('/') && !before.ends_with("namespaces/");
    let starts_path = before.is_empty() && after.matches('/').count() > 1;
    let is_name = mention.assigned_to().is_some_and(|key| {
        key == "job" || (ends_with_any_case(key, "name") && !key.starts_with('-'))
    });
    let is_comment = mention.line_before().trim_start().starts_with('#');
    (is_inside_path || starts_path || is_name || is_comment).then_some(Meaning::Incidental)
}
