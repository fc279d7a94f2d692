//! Detects a patch that misspells a container's name, such as `ngnix` for `nginx`.
//!
//! Containers are merged by name, so such a patch adds a second container instead of changing the
//! first. An API server may well accept the result, so the check after a run looks for this
//! separately.

use krm_yaml::Value;

use super::error::{Cause, ValidationError};
use crate::image::{Image, full_name};
use crate::message::Message;
use crate::{Object, names, pods};

/// Longer lists are skipped, as each new container is compared with each old one.
const MAX_CONTAINERS: usize = 32;

/// Fields that any container might have. A new container with another field, such as `command`,
/// probably has a purpose of its own, even if it uses the same image.
const GENERAL_KEYS: [&str; 5] = [
    "name",
    "image",
    "imagePullPolicy",
    "resources",
    "securityContext",
];

/// Returns a warning for each container that was added with nearly the name of an existing one.
/// `original` is the resource before any step ran.
pub fn misspelt_containers(object: Object<'_>, original: Value<'_>) -> Vec<ValidationError> {
    let mut errors = Vec::new();
    for spec in pods::specs(object) {
        for key in pods::CONTAINER_LISTS {
            let list = spec.value.get(key);
            let count = list.items().count();
            if !(2..=MAX_CONTAINERS).contains(&count) {
                continue;
            }
            let original_list = original.at(&spec.path).get(key);
            // If the list did not grow, a new name means that a container was renamed.
            if count <= original_list.items().count() {
                continue;
            }
            let is_old = |item: Value<'_>| original_list.items().any(|old| name(old) == name(item));
            let (old_containers, new_containers): (Vec<_>, Vec<_>) = list
                .items()
                .enumerate()
                .partition(|&(_, item)| is_old(item));
            for (index, new) in new_containers {
                if let Some(&(_, meant)) = old_containers
                    .iter()
                    .find(|&&(_, old)| is_misspelling_of(new, old))
                {
                    errors.push(ValidationError {
                        field: spec.path.join(key).join(index).join("name"),
                        cause: Cause::Uncertain,
                        message: Message::from("this adds a container; did you mean `")
                            .value(name(meant))
                            .words("`?"),
                    });
                }
            }
        }
    }
    errors
}

fn name(container: Value<'_>) -> &str {
    container.get("name").raw_text()
}

/// Whether the container `new` looks like a mistyped patch for `old`: the names are one or two
/// typos apart, and `new` has either no image, or the same image and only [`GENERAL_KEYS`].
fn is_misspelling_of(new: Value<'_>, old: Value<'_>) -> bool {
    // The edit distance takes quadratic time, so compare only valid names, which are short.
    if !names::is_dns_label(name(new)) || !names::is_dns_label(name(old)) {
        return false;
    }
    // `worker-1` and `worker-2` are numbered, not misspelt.
    let [new_name, old_name] = [new, old].map(|container| {
        name(container).trim_end_matches(|last: char| last.is_ascii_digit() || last == '-')
    });
    let typos = strsim::damerau_levenshtein(new_name, old_name);
    if !(1..=(old_name.len() / 3).min(2)).contains(&typos) {
        return false;
    }
    let image_name = |container: Value<'_>| {
        let image = container.get("image").text()?;
        Some(full_name(Image::split(image).name))
    };
    image_name(new).is_none_or(|image| {
        Some(image) == image_name(old) && new.entries().all(|(key, _)| GENERAL_KEYS.contains(&key))
    })
}
