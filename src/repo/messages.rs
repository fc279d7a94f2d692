//! Merges the messages of many roots, so that a fault in a shared base is reported once, with the
//! roots that have it. It also names what was not followed.

use indexmap::{IndexMap, IndexSet};

use super::deployment::Deployment;
use crate::diagnostic::{Diagnostic, RootNames, Severity, Sink, some_of};

/// Reports the messages of `deployments`, and one line for each reason why something was not
/// followed.
pub fn report_messages(deployments: &[Deployment], sink: &mut Sink) {
    let mut shared: IndexMap<_, (&Diagnostic, IndexSet<&str>)> = IndexMap::new();
    for deployment in deployments {
        for message in &deployment.messages {
            // The same fault is reached by other bases and deployers in each root.
            let mut bare = message.clone();
            bare.frames.truncate(usize::from(bare.position.is_none()));
            let gist = bare.gist();
            shared
                .entry(gist)
                .or_insert((message, IndexSet::new()))
                .1
                .insert(&deployment.path);
        }
    }
    for (message, roots) in shared.into_values() {
        sink.report(Diagnostic {
            roots: Some(Box::new(RootNames {
                names: roots.into_iter().map(str::to_owned).collect(),
                are_shown: deployments.len() > 1,
            })),
            ..message.clone()
        });
    }

    let mut by_reason: IndexMap<&str, IndexSet<&str>> = IndexMap::new();
    for unit in deployments.iter().flat_map(|deployment| &deployment.units) {
        for why in &unit.left_out {
            by_reason.entry(&why.reason).or_default().insert(&unit.name);
        }
    }
    for (reason, names) in by_reason {
        let message = format!(
            "not followed: {}: {reason}",
            some_of(&Vec::from_iter(names))
        );
        sink.report(Diagnostic::new(Severity::Info, message));
    }
}
