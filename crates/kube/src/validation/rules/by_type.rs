//! Gathers the API server's rules for each built-in API type, such as `core.v1.Container`, and runs
//! them.
//!
//! `built_in.rs` calls [`for_type`] for each object that it visits. A type's rules are its rows in
//! `tables/`, its mutually exclusive fields (`choices.rs`), and its functions in [`FUNCTIONS`].

use std::sync::{LazyLock, OnceLock};

use super::checks::RuleFunction;
use super::row::RuleRow;
use super::{
    access, admission, autoscalers, choices, compute_resources, containers, crds_and_api_services,
    data, namespaces, network, pod_annotations, pods, services, workloads,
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

/// The rules that are written in Rust, each with the API type whose values it is called on.
const FUNCTIONS: &[(&str, RuleFunction)] = &[
    (
        "admissionregistration.v1.NamedRuleWithOperations",
        admission::check_rule,
    ),
    (
        "admissionregistration.v1.RuleWithOperations",
        admission::check_rule,
    ),
    (
        "admissionregistration.v1.MutatingWebhook",
        admission::check_webhook,
    ),
    (
        "admissionregistration.v1.ValidatingWebhook",
        admission::check_webhook,
    ),
    (
        "admissionregistration.v1.ValidatingAdmissionPolicySpec",
        admission::check_policy,
    ),
    (
        "admissionregistration.v1.ValidatingAdmissionPolicyBindingSpec",
        admission::check_policy_binding,
    ),
    (
        "apiextensions.v1.CustomResourceDefinition",
        crds_and_api_services::check_crd,
    ),
    (
        "apiregistration.v1.APIService",
        crds_and_api_services::check_api_service,
    ),
    ("apps.v1.DaemonSetSpec", workloads::check_daemon_set),
    ("apps.v1.DeploymentSpec", workloads::check_deployment),
    ("apps.v1.ReplicaSetSpec", workloads::check_controller),
    ("apps.v1.StatefulSetSpec", workloads::check_controller),
    (
        "autoscaling.v1.HorizontalPodAutoscalerSpec",
        autoscalers::check_spec,
    ),
    (
        "autoscaling.v2.HorizontalPodAutoscalerSpec",
        autoscalers::check_spec,
    ),
    ("autoscaling.v2.MetricSpec", autoscalers::check_metric),
    ("batch.v1.CronJobSpec", workloads::check_cron_job),
    ("batch.v1.Job", workloads::check_job),
    ("batch.v1.JobSpec", workloads::check_job_spec),
    ("core.v1.ConfigMap", data::check_config_map),
    ("core.v1.Container", containers::check_container),
    (
        "core.v1.LimitRangeItem",
        compute_resources::check_limit_range_item,
    ),
    ("core.v1.Namespace", namespaces::check_pod_security_labels),
    ("core.v1.Pod", pods::check_pod),
    ("core.v1.Pod", pod_annotations::check_pod),
    ("core.v1.PodSpec", pods::check_spec),
    ("core.v1.PodTemplate", pods::check_pod_template),
    ("core.v1.PodTemplateSpec", pod_annotations::check_template),
    (
        "core.v1.ProjectedVolumeSource",
        pods::check_projected_volume,
    ),
    (
        "core.v1.ReplicationControllerSpec",
        workloads::check_replication_controller,
    ),
    (
        "core.v1.ResourceFieldSelector",
        containers::check_resource_field_ref,
    ),
    ("core.v1.ResourceQuotaSpec", compute_resources::check_quota),
    (
        "core.v1.ResourceRequirements",
        compute_resources::check_requirements,
    ),
    ("core.v1.Secret", data::check_secret),
    ("core.v1.Service", services::check_annotations),
    ("core.v1.ServiceSpec", services::check_spec),
    ("discovery.v1.EndpointSlice", services::check_endpoint_slice),
    ("core.v1.EndpointSubset", services::check_endpoint_subset),
    ("networking.v1.HTTPIngressPath", network::check_ingress_path),
    ("networking.v1.Ingress", network::check_ingress_class),
    ("networking.v1.IPBlock", network::check_ip_block),
    (
        "networking.v1.NetworkPolicyPort",
        network::check_policy_port,
    ),
    ("rbac.v1.ClusterRoleBinding", access::check_role_binding),
    ("rbac.v1.RoleBinding", access::check_role_binding),
    ("scheduling.v1.PriorityClass", access::check_priority_class),
];

/// The blocks of all tables. Their rows are not parsed until a type needs them.
static BLOCKS: LazyLock<Vec<TableSection>> =
    LazyLock::new(|| TABLES.into_iter().flat_map(table::blocks).collect());

/// All the rules of one API type.
pub struct TypeRules {
    api_type: &'static ApiType,
    rows: Vec<RuleRow>,
    functions: Vec<RuleFunction>,
    /// The `unchecked` rows, which name the fields in which only types are checked.
    unchecked: Vec<RuleRow>,
}

/// The rules of a type. They are parsed on first use, and then cached.
pub fn for_type(api_type: &'static ApiType) -> &'static TypeRules {
    static BY_TYPE: LazyLock<Vec<OnceLock<Box<TypeRules>>>> =
        LazyLock::new(|| ApiType::all().iter().map(|_| OnceLock::new()).collect());
    BY_TYPE[api_type.index].get_or_init(|| Box::new(TypeRules::read(api_type)))
}

impl TypeRules {
    fn read(api_type: &'static ApiType) -> Self {
        let name = api_type.name();
        let is_about_type = |block: &&TableSection| {
            block.heading.contains(name) && block.heading.split(' ').any(|each| each == name)
        };
        let mut rows = Vec::new();
        for block in BLOCKS.iter().filter(is_about_type) {
            rows.extend(table::parse_rows(block.rows, |words| {
                RuleRow::parse(words, api_type)
            }));
        }
        let functions = FUNCTIONS.iter().filter(|(each, _)| *each == name);
        Self {
            api_type,
            unchecked: rows
                .extract_if(.., |row| row.is_about_unchecked_field())
                .collect(),
            rows,
            functions: functions.map(|(_, function)| *function).collect(),
        }
    }

    /// Whether no rules apply in or below this field: it is marked `unchecked`, or it is `status`,
    /// which the API server drops from a new resource.
    pub fn skips_rules_for(&self, field: &str, version: KubeVersion) -> bool {
        field == "status" || self.unchecked.iter().any(|row| row.covers(field, version))
    }

    /// Runs the rules on one value of the type. `changed` holds the fields that an edit changed, or
    /// all the fields of a new value. Rows that read none of them are skipped, except that a new
    /// value is also checked for missing fields.
    pub fn check(&self, cursor: Cursor<'_>, changed: FieldSet) {
        let is_new = cursor.is_new();
        for row in self
            .rows
            .iter()
            .filter(|row| row.reads.overlaps(changed) || (is_new && row.requires_field))
        {
            row.check(cursor);
        }
        for choice in self.api_type.choices() {
            choices::check(cursor, choice, |field| {
                !self.skips_rules_for(field, cursor.version())
            });
        }
        for function in &self.functions {
            function(cursor);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ApiType, BLOCKS, FUNCTIONS, for_type};

    /// Parsing a row also asserts that its fields exist.
    #[test]
    fn every_rule_is_about_a_real_type() {
        let in_tables = BLOCKS.iter().flat_map(|block| block.heading.split(' '));
        for name in in_tables {
            assert!(
                !for_type(ApiType::named(name).expect(name)).rows.is_empty(),
                "{name}"
            );
        }
        for (name, _) in FUNCTIONS {
            assert!(ApiType::named(name).is_some(), "{name}");
        }
    }
}
