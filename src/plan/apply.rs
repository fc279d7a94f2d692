//! `--apply`: the calls that send artifacts to a cluster, and their order.

use std::time::Duration;

use krm_kube::apply_order::{ApplyRank, apply_rank};
use krm_kube::helm;

use super::console::print_outcome;
use super::options::RenderOptions;
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Diagnostic, Result, Severity, Sink};
use crate::process::Process;
use crate::stream::write::{self, Grouping, Style};
use crate::stream::{Resource, Stream};

/// What kubectl says in the moment before a new CRD has a status, or shows among the API's kinds.
const NOT_YET: [&str; 2] = [".status.conditions accessor error", "no matches for kind"];
const PAUSES: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_secs(1),
    Duration::from_secs(3),
];

pub enum Applier {
    Kubectl(Timeout),
    /// The plan's own. It gets the whole artifact in one call.
    Program(Process),
}

/// Every artifact gets through one phase before any starts the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Foundations,
    WaitForCrds,
    Resources,
    Webhooks,
}

/// One run of a program.
pub struct Call {
    /// The index of its artifact.
    pub artifact: usize,
    phase: Phase,
    process: Process,
    stdin: String,
}

#[derive(Default)]
pub struct Calls {
    list: Vec<Call>,
    /// How many calls to the plan's own programs come before the first to kubectl. One of them may
    /// set up the cluster, or the access to it.
    leading_programs: usize,
}

impl Calls {
    /// Artifacts are added in the order in which they are to be applied. Returns a note for each
    /// resource that is held back.
    pub fn add(
        &mut self,
        artifact: usize,
        applier: &Applier,
        stream: &Stream,
    ) -> Result<Vec<Diagnostic>> {
        let (held_back, resources): (Vec<_>, Vec<_>) = stream
            .manifests()
            .map(|(_, resource)| resource)
            .partition(|resource| {
                helm::hook(resource.root()).is_some_and(|hook| !hook.is_for_install_or_upgrade())
            });
        match applier {
            _ if resources.is_empty() => {}
            Applier::Kubectl(timeout) => self.add_for_kubectl(artifact, *timeout, resources)?,
            Applier::Program(process) => {
                self.leading_programs += usize::from(self.leading_programs == self.list.len());
                self.push(artifact, Phase::Resources, process.clone(), &resources)?;
            }
        }
        let message = "is not applied, as it is a Helm hook with no install or upgrade event";
        let note = |hook: &Resource| hook.diagnostic(Severity::Info, &[], message);
        Ok(held_back.into_iter().map(note).collect())
    }

    fn add_for_kubectl(
        &mut self,
        artifact: usize,
        timeout: Timeout,
        mut resources: Vec<&Resource>,
    ) -> Result<()> {
        let kubectl = |arguments: &[&str]| {
            let arguments = arguments.iter().map(|&argument| argument.to_owned());
            Process::new(Argv::new("kubectl", arguments), ".", timeout)
        };
        resources.sort_by_cached_key(|resource| apply_rank(resource.object()));
        for batch in resources.chunk_by(|a, b| phase_of(a) == phase_of(b)) {
            let apply = kubectl(&["apply", "--server-side", "-f", "-"]);
            self.push(artifact, phase_of(batch[0]), apply, batch)?;
        }
        resources.retain(|resource| resource.identity().is_crd());
        if !resources.is_empty() {
            let limit = format!("--timeout={}ms", timeout.0.as_millis());
            let wait = kubectl(&["wait", "--for=condition=Established", &limit, "-f", "-"]);
            self.push(artifact, Phase::WaitForCrds, wait, &resources)?;
        }
        Ok(())
    }

    fn push(
        &mut self,
        artifact: usize,
        phase: Phase,
        process: Process,
        resources: &[&Resource],
    ) -> Result<()> {
        let stdin = write::text(resources.iter().copied(), Grouping::AsRead, Style::Yaml)?;
        self.list.push(Call {
            artifact,
            phase,
            process,
            stdin,
        });
        Ok(())
    }

    pub fn in_order(mut self) -> Vec<Call> {
        self.list[self.leading_programs..].sort_by_key(|call| call.phase);
        self.list
    }
}

fn phase_of(resource: &Resource) -> Phase {
    match apply_rank(resource.object()) {
        ApplyRank::Foundation => Phase::Foundations,
        ApplyRank::Ordinary | ApplyRank::Pod | ApplyRank::PodWebhook => Phase::Resources,
        ApplyRank::Webhook => Phase::Webhooks,
    }
}

impl Call {
    /// `earlier` are the calls before it. If they have sent CRDs, it gives those a moment.
    pub fn run(&self, earlier: &[Self], options: &RenderOptions<'_>, sink: &Sink) -> Result<()> {
        let run = || {
            self.process
                .run(self.stdin.clone().into_bytes(), options.interrupt)
        };
        let may_be_early = || {
            self.process.name() == "kubectl"
                && [self]
                    .into_iter()
                    .chain(earlier)
                    .any(|call| call.phase == Phase::WaitForCrds)
        };
        let mut finished = run()?;
        for pause in PAUSES {
            let says_not_yet = NOT_YET.iter().any(|words| finished.stderr.contains(words));
            if finished.status.success() || !says_not_yet || !may_be_early() {
                break;
            }
            std::thread::sleep(pause);
            finished = run()?;
        }
        print_outcome(&self.process, &finished, options.console, sink)
    }
}
