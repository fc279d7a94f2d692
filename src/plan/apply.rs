//! `render --apply`: the commands that send a plan's artifacts to a cluster, and their order.
//!
//! By default an artifact is split over several `kubectl apply --server-side` calls, in an order
//! that works on an empty cluster: Namespaces and CRDs first, and webhooks last. An artifact with
//! `apply.exec` goes to that program in a single call instead. `render.rs` collects the calls of
//! all artifacts in [`ApplyCalls`], and runs them one by one.

use std::time::Duration;

use krm_kube::apply_order::{ApplyRank, apply_rank};
use krm_kube::helm;

use super::console::print_process_output;
use super::options::RenderOptions;
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Diagnostic, Result, Severity, Sink};
use crate::process::Process;
use crate::stream::write::{self, Grouping, Style};
use crate::stream::{Resource, Stream};

/// Parts of the errors that kubectl prints while a new CRD has no status yet, or its kind is not
/// yet listed by the API server. A call that fails with one of them is retried.
const CRD_NOT_READY_ERRORS: [&str; 2] =
    [".status.conditions accessor error", "no matches for kind"];
/// How long to wait before each retry.
const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_secs(1),
    Duration::from_secs(3),
];

/// How an artifact is sent to the cluster.
pub enum Applier {
    /// The default: `kubectl apply`, with a time limit for each call.
    Kubectl(Timeout),
    /// The artifact's `apply.exec`, which gets the whole artifact in one call.
    Program(Process),
}

/// The phases of applying, in order. All artifacts finish one phase before any starts the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ApplyPhase {
    /// Namespaces and CRDs, which other resources need.
    Foundations,
    /// `kubectl wait`, until the CRDs are established.
    WaitForCrds,
    /// Everything that belongs to no other phase, and the calls to `apply.exec` programs.
    Resources,
    /// Webhook configurations, which would reject resources until their servers run. Webhooks for
    /// Pods are part of `Resources`.
    Webhooks,
}

/// One run of kubectl or of an `apply.exec` program, with the manifests for its stdin.
pub struct ApplyCall {
    /// The index in the plan of the artifact that the manifests are from.
    pub artifact: usize,
    phase: ApplyPhase,
    process: Process,
    stdin: String,
}

/// Collects the calls for all artifacts, and sorts them by phase.
#[derive(Default)]
pub struct ApplyCalls {
    list: Vec<ApplyCall>,
    /// How many `apply.exec` calls were added before the first kubectl call. They run before all
    /// phases, since one of them may set up the cluster, or the access to it.
    leading_programs: usize,
}

impl ApplyCalls {
    /// Adds the calls for one artifact. Add artifacts in the order in which they are to be applied.
    ///
    /// Helm hooks with no install or upgrade event are not applied. Returns a note for each of
    /// them.
    pub fn add(
        &mut self,
        artifact: usize,
        applier: &Applier,
        stream: &Stream,
    ) -> Result<Vec<Diagnostic>> {
        let (skipped_hooks, resources): (Vec<_>, Vec<_>) = stream
            .manifests()
            .map(|(_, resource)| resource)
            .partition(|resource| {
                helm::hook(resource.root()).is_some_and(|hook| !hook.is_for_install_or_upgrade())
            });
        match applier {
            _ if resources.is_empty() => {}
            Applier::Kubectl(timeout) => self.add_for_kubectl(artifact, *timeout, resources)?,
            Applier::Program(process) => {
                if self.leading_programs == self.list.len() {
                    self.leading_programs += 1;
                }
                self.push(artifact, ApplyPhase::Resources, process.clone(), &resources)?;
            }
        }
        let message = "is not applied, as it is a Helm hook with no install or upgrade event";
        let note = |hook: &Resource| hook.diagnostic(Severity::Info, &[], message);
        Ok(skipped_hooks.into_iter().map(note).collect())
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
            self.push(artifact, ApplyPhase::WaitForCrds, wait, &resources)?;
        }
        Ok(())
    }

    fn push(
        &mut self,
        artifact: usize,
        phase: ApplyPhase,
        process: Process,
        resources: &[&Resource],
    ) -> Result<()> {
        let stdin = write::text(resources.iter().copied(), Grouping::AsRead, Style::Yaml)?;
        self.list.push(ApplyCall {
            artifact,
            phase,
            process,
            stdin,
        });
        Ok(())
    }

    /// Returns the calls in the order in which to run them. Within a phase, artifacts keep their
    /// order.
    pub fn in_order(mut self) -> Vec<ApplyCall> {
        self.list[self.leading_programs..].sort_by_key(|call| call.phase);
        self.list
    }
}

fn phase_of(resource: &Resource) -> ApplyPhase {
    match apply_rank(resource.object()) {
        ApplyRank::Foundation => ApplyPhase::Foundations,
        ApplyRank::Ordinary | ApplyRank::Pod | ApplyRank::PodWebhook => ApplyPhase::Resources,
        ApplyRank::Webhook => ApplyPhase::Webhooks,
    }
}

impl ApplyCall {
    /// Runs the call, and prints its output. `earlier` are the calls that have already run. If CRDs
    /// have been applied and kubectl fails because they are not ready, it is retried a few times.
    pub fn run(&self, earlier: &[Self], options: &RenderOptions<'_>, sink: &Sink) -> Result<()> {
        let run = || {
            self.process
                .run(self.stdin.clone().into_bytes(), options.interrupt)
        };
        let follows_new_crds = || {
            self.process.name() == "kubectl"
                && [self]
                    .into_iter()
                    .chain(earlier)
                    .any(|call| call.phase == ApplyPhase::WaitForCrds)
        };
        let mut finished = run()?;
        for delay in RETRY_DELAYS {
            let is_crd_not_ready = CRD_NOT_READY_ERRORS
                .iter()
                .any(|message| finished.stderr.contains(message));
            if finished.status.success() || !is_crd_not_ready || !follows_new_crds() {
                break;
            }
            std::thread::sleep(delay);
            finished = run()?;
        }
        print_process_output(&self.process, &finished, options.console, sink)
    }
}
