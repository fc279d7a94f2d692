//! The rules of each type.

use std::sync::{LazyLock, OnceLock};

use super::checks::RuleFunction;
use super::row::RuleRow;
use super::{
    access, admission, autoscalers, choices, compute_resources, containers, data, definitions,
    namespaces, network, pod_annotations, pods, services, workloads,
};
use crate::KubeVersion;
use crate::table::{self, TableSection};
use crate::types::{ApiType, FieldSet};
use crate::validation::cursor::Cursor;

const TABLES: [&str; 7] = [
    include_str!("tables/admission.txt"),
    include_str!("tables/cluster.txt"),
    include_str!("tables/containers.txt"),
    include_str!("tables/network.txt"),
    include_str!("tables/pods.txt"),
    include_str!("tables/storage.txt"),
    include_str!("tables/workloads.txt"),
];

const FUNCTIONS: &[(&str, RuleFunction)] = &[
    (
        "admissionregistration.v1.NamedRuleWithOperations",
        admission::rule,
    ),
    (
        "admissionregistration.v1.RuleWithOperations",
        admission::rule,
    ),
    (
        "admissionregistration.v1.MutatingWebhook",
        admission::webhook,
    ),
    (
        "admissionregistration.v1.ValidatingWebhook",
        admission::webhook,
    ),
    (
        "admissionregistration.v1.ValidatingAdmissionPolicySpec",
        admission::policy,
    ),
    (
        "admissionregistration.v1.ValidatingAdmissionPolicyBindingSpec",
        admission::binding,
    ),
    (
        "apiextensions.v1.CustomResourceDefinition",
        definitions::crd,
    ),
    ("apiregistration.v1.APIService", definitions::api_service),
    ("apps.v1.DaemonSetSpec", workloads::daemon_set),
    ("apps.v1.DeploymentSpec", workloads::deployment),
    ("apps.v1.ReplicaSetSpec", workloads::controller),
    ("apps.v1.StatefulSetSpec", workloads::controller),
    (
        "autoscaling.v1.HorizontalPodAutoscalerSpec",
        autoscalers::autoscaler,
    ),
    (
        "autoscaling.v2.HorizontalPodAutoscalerSpec",
        autoscalers::autoscaler,
    ),
    ("autoscaling.v2.MetricSpec", autoscalers::metric),
    ("batch.v1.CronJobSpec", workloads::cron_job),
    ("batch.v1.Job", workloads::job),
    ("batch.v1.JobSpec", workloads::job_spec),
    ("core.v1.ConfigMap", data::config_map),
    ("core.v1.Container", containers::container),
    ("core.v1.LimitRangeItem", compute_resources::limit_range),
    ("core.v1.Namespace", namespaces::pod_security_labels),
    ("core.v1.Pod", pods::pod),
    ("core.v1.Pod", pod_annotations::of_pod),
    ("core.v1.PodSpec", pods::spec),
    ("core.v1.PodTemplate", pods::template_resource),
    ("core.v1.PodTemplateSpec", pod_annotations::of_template),
    ("core.v1.ProjectedVolumeSource", pods::projected_volume),
    (
        "core.v1.ReplicationControllerSpec",
        workloads::replication_controller,
    ),
    ("core.v1.ResourceFieldSelector", containers::resource_field),
    ("core.v1.ResourceQuotaSpec", compute_resources::quota),
    (
        "core.v1.ResourceRequirements",
        compute_resources::requirements,
    ),
    ("core.v1.Secret", data::secret),
    ("core.v1.Service", services::annotations),
    ("core.v1.ServiceSpec", services::spec),
    ("discovery.v1.EndpointSlice", services::endpoint_slice),
    ("core.v1.EndpointSubset", services::endpoint_subset),
    ("networking.v1.HTTPIngressPath", network::ingress_path),
    ("networking.v1.Ingress", network::ingress_class),
    ("networking.v1.IPBlock", network::ip_block),
    ("networking.v1.NetworkPolicyPort", network::policy_port),
    ("rbac.v1.ClusterRoleBinding", access::binding),
    ("rbac.v1.RoleBinding", access::binding),
    ("scheduling.v1.PriorityClass", access::priority_class),
];

static BLOCKS: LazyLock<Vec<TableSection>> =
    LazyLock::new(|| TABLES.into_iter().flat_map(table::blocks).collect());

pub struct TypeRules {
    owner: &'static ApiType,
    rows: Vec<RuleRow>,
    functions: Vec<RuleFunction>,
    /// The fields in which the server checks only types.
    unchecked: Vec<RuleRow>,
}

/// They are read when they are first needed.
pub fn of(owner: &'static ApiType) -> &'static TypeRules {
    static BY_TYPE: LazyLock<Vec<OnceLock<Box<TypeRules>>>> =
        LazyLock::new(|| ApiType::all().iter().map(|_| OnceLock::new()).collect());
    BY_TYPE[owner.index].get_or_init(|| Box::new(TypeRules::read(owner)))
}

impl TypeRules {
    fn read(owner: &'static ApiType) -> Self {
        let name = owner.name();
        let is_about_owner = |block: &&TableSection| {
            block.heading.contains(name) && block.heading.split(' ').any(|each| each == name)
        };
        let mut rows = Vec::new();
        for block in BLOCKS.iter().filter(is_about_owner) {
            rows.extend(table::parse_rows(block.rows, |words| {
                RuleRow::parse(words, owner)
            }));
        }
        let functions = FUNCTIONS.iter().filter(|(each, _)| *each == name);
        Self {
            owner,
            unchecked: rows
                .extract_if(.., |row| row.is_about_unchecked_field())
                .collect(),
            rows,
            functions: functions.map(|(_, function)| *function).collect(),
        }
    }

    /// The server drops the `status` of a new resource.
    pub fn passes_over(&self, field: &str, version: KubeVersion) -> bool {
        field == "status" || self.unchecked.iter().any(|row| row.covers(field, version))
    }

    /// `changed` has the fields that differ from before; in a new value, those that it has.
    pub fn check(&self, cursor: Cursor<'_>, changed: FieldSet) {
        let is_new = cursor.is_new();
        for row in self
            .rows
            .iter()
            .filter(|row| row.reads.overlaps(changed) || (is_new && row.requires_field))
        {
            row.check(cursor);
        }
        for choice in self.owner.choices() {
            choices::check(cursor, choice, |field| {
                !self.passes_over(field, cursor.version())
            });
        }
        for function in &self.functions {
            function(cursor);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ApiType, BLOCKS, FUNCTIONS, of};

    /// Reading a row checks that its fields exist.
    #[test]
    fn every_rule_is_about_a_real_type() {
        let in_tables = BLOCKS.iter().flat_map(|block| block.heading.split(' '));
        for name in in_tables {
            assert!(
                !of(ApiType::named(name).expect(name)).rows.is_empty(),
                "{name}"
            );
        }
        for (name, _) in FUNCTIONS {
            assert!(ApiType::named(name).is_some(), "{name}");
        }
    }
}
