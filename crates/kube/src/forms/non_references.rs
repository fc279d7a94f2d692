//! Recognises text that equals the name of a namespace or resource, but does not refer to it.
//!
//! For example, renaming the Service `redis` must not change `--image=redis:7`.
//!
//! The functions that return a [`Meaning`] are forms that `list.rs` tries on a name found in a
//! string. They return `None` if the text does not have their form. The examples put the name in
//! angle brackets.

use super::meaning::{Meaning, Site};
use crate::image::{is_image_key, is_repository_key};
use crate::mentions::{Mention, ends_with_any_case, head, is_word_char, tail, whole_words};
use crate::text_fields::{is_naming_field, setting_name};

/// Either part of `kubernetes.default`, or the namespace in `default;kubernetes`. The API server's
/// Service stays in `default`, wherever the user's resources move.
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

/// A list item `default` in an embedded Prometheus config, in a scrape job for the API server.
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
    // Search only this scrape job, which extends to the nearest `job_name` on either side.
    let above = tail(before, |_| true).rsplit("job_name").next()?;
    let below = head(after, |_| true).split("job_name").next()?;
    (names_api_server(above) || names_api_server(below)).then_some(Meaning::Incidental)
}

/// A setting such as `METRIC_NAMESPACE: <shop>`, where "namespace" means a prefix for metric names.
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

/// Whether the name is anywhere in the value of a field, flag or variable that holds an image.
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

/// Part of an image reference: `--image=<redis>:7`.
pub fn image<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    is_under_image_key(site).then_some(Meaning::Nothing)
}

/// Part of a field that holds a name or a label: `containers: [{name: <web>}]`.
pub fn naming_field<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    is_naming_field(site.trail).then_some(Meaning::Naming)
}

/// Part of a file path or an external domain: `/etc/<shop>/main.conf` or `<shop>.example.com`.
pub fn path_or_domain<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    site.mention
        .is_in_path_or_domain()
        .then_some(Meaning::Nothing)
}

/// Part of a URL's path (`http://proxy/<shop>/health`), of a `#` comment, or of the value of a
/// `job` or `name` key in an embedded config file.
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
