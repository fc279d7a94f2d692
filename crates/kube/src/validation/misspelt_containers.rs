//! The container that a patch adds when it misspells the name of one that it means to change. A
//! server may well take that.

use krm_yaml::Value;

use super::error::{Cause, ValidationError};
use crate::image::{Image, full_name};
use crate::message::Message;
use crate::{Object, names, pods};

/// Each new container is compared with each old one, so longer lists are passed over.
const MOST_CONTAINERS: usize = 32;

/// With any other key, a second container of the same image has a job of its own.
const GENERAL_KEYS: [&str; 5] = [
    "name",
    "image",
    "imagePullPolicy",
    "resources",
    "securityContext",
];

/// A fault for each container that `given`, the resource before any step, has under a like name.
pub fn misspelt_containers(object: Object<'_>, given: Value<'_>) -> Vec<ValidationError> {
    let mut faults = Vec::new();
    for spec in pods::specs(object) {
        for key in pods::CONTAINER_LISTS {
            let list = spec.value.get(key);
            let count = list.items().count();
            if !(2..=MOST_CONTAINERS).contains(&count) {
                continue;
            }
            let given_list = given.at(&spec.path).get(key);
            // A container with a new name may also be an old one that was renamed.
            if count <= given_list.items().count() {
                continue;
            }
            let is_old = |item: Value<'_>| given_list.items().any(|old| name(old) == name(item));
            let (old_ones, new_ones): (Vec<_>, Vec<_>) = list
                .items()
                .enumerate()
                .partition(|&(_, item)| is_old(item));
            for (index, new) in new_ones {
                if let Some(&(_, meant)) = old_ones.iter().find(|&&(_, old)| is_slip_for(new, old))
                {
                    faults.push(ValidationError {
                        field: spec.path.join(key).join(index).join("name"),
                        cause: Cause::Doubtful,
                        message: Message::from("this adds a container; did you mean `")
                            .value(name(meant))
                            .words("`?"),
                    });
                }
            }
        }
    }
    faults
}

fn name(container: Value<'_>) -> &str {
    container.get("name").raw_text()
}

fn is_slip_for(new: Value<'_>, old: Value<'_>) -> bool {
    // Comparing costs the product of the lengths.
    if !names::is_dns_label(name(new)) || !names::is_dns_label(name(old)) {
        return false;
    }
    // `worker-1` and `worker-2` are numbered, not misspelt.
    let [new_name, old_name] = [new, old].map(|container| {
        name(container).trim_end_matches(|last: char| last.is_ascii_digit() || last == '-')
    });
    let slips = strsim::damerau_levenshtein(new_name, old_name);
    if !(1..=(old_name.len() / 3).min(2)).contains(&slips) {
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
