//! The values that an API server fills in depending on other fields, such as a Service's
//! `targetPort`. The constant defaults are in `tables/defaults.txt`.
//!
//! This includes what the admission plugins that are on by default add to every resource of a kind.
//! What depends on a cluster's content, such as its default StorageClass, is left out.

use super::fields::Fields;
use crate::admission::namespaces::NAME_LABEL;
use crate::cel::CelValue::{self, Bool, Int, Str, Unknown};
use crate::defaults::default_pull_policy;
use crate::{Identity, base64, pods};

/// Adds the defaults of one object, wherever it is in a resource. Those below it are already there.
pub fn add_defaults(type_name: &str, fields: &mut Fields<'_>) {
    match type_name {
        "core.v1.Container" | "core.v1.EphemeralContainer" => {
            fields.set_default("imagePullPolicy", pull_policy(fields.get("image")));
        }
        "core.v1.ImageVolumeSource" => {
            fields.set_default("pullPolicy", pull_policy(fields.get("reference")));
        }
        "core.v1.Volume" if fields.count() == 1 => fields.edit("emptyDir", |_| {}),
        "core.v1.PodSpec" => {
            // `serviceAccount` is the field's old name.
            fields.set_default("serviceAccountName", fields.get("serviceAccount"));
            fields.remove("serviceAccount");
            fields.set_default("serviceAccount", fields.get("serviceAccountName"));
        }
        "core.v1.ServicePort" if matches!(fields.get("targetPort"), Int(0) | Str("")) => {
            fields.set("targetPort", fields.get("port"));
        }
        "core.v1.LimitRangeItem" if fields.text("type") == "Container" => {
            fields.fill_from("default", fields.get("max"));
            fields.fill_from("defaultRequest", fields.get("default"));
            fields.fill_from("defaultRequest", fields.get("min"));
        }
        "apps.v1.DeploymentStrategy" => add_rolling_update(fields, Str("25%"), Str("25%")),
        "apps.v1.DaemonSetUpdateStrategy" => add_rolling_update(fields, Int(1), Int(0)),
        "apps.v1.StatefulSetUpdateStrategy" if !fields.has("type") => {
            fields.set("type", Str("RollingUpdate"));
            fields.edit("rollingUpdate", |update| {
                update.set_default("partition", Int(0));
            });
        }
        "rbac.v1.Subject" if matches!(fields.text("kind"), "User" | "Group") => {
            fields.set_default("apiGroup", Str("rbac.authorization.k8s.io"));
        }
        "networking.v1.NetworkPolicySpec" if !fields.has("policyTypes") => {
            fields.append("policyTypes", Str("Ingress"));
            if fields.has("egress") {
                fields.append("policyTypes", Str("Egress"));
            }
        }
        "autoscaling.v2.HorizontalPodAutoscalerSpec" => add_autoscaler_defaults(fields),
        "apiextensions.v1.CustomResourceDefinitionNames" => {
            let kind = fields.text("kind");
            let arena = fields.arena;
            fields.set_default("singular", Str(arena.alloc_str(&kind.to_lowercase())));
            fields.set_default("listKind", Str(arena.alloc_str(&format!("{kind}List"))));
        }
        "resource.v1.ExactDeviceRequest" | "resource.v1.DeviceSubRequest"
            if fields.text("allocationMode") == "ExactCount" =>
        {
            fields.set_default("count", Int(1));
        }
        _ => {}
    }
}

/// Adds what only a whole resource gets, and not a template for one.
pub fn on_create(identity: &Identity, root: &mut Fields<'_>) {
    const FIRST_STATUS: CelValue<'_> = Unknown("the status that the API server sets");
    match (identity.group(), identity.kind()) {
        ("", "Pod") => {
            let annotations = root.get("metadata").field("annotations");
            root.edit("spec", |spec| complete_pod(spec, annotations));
            root.set("status", FIRST_STATUS);
        }
        ("", "Service") => root.edit("spec", complete_service),
        ("", "Secret") => move_string_data(root),
        ("", "Namespace") => {
            root.edit("metadata", |metadata| {
                let name = metadata.get("name");
                metadata.edit("labels", |labels| labels.set(NAME_LABEL, name));
            });
            root.edit("spec", |spec| add_finalizer(spec, "kubernetes"));
        }
        ("", "PersistentVolumeClaim") => {
            root.edit("metadata", |own| {
                add_finalizer(own, "kubernetes.io/pvc-protection");
            });
            root.edit("spec", |spec| {
                spec.set_default("dataSourceRef", spec.get("dataSource"));
                spec.set_default("dataSource", spec.get("dataSourceRef"));
            });
        }
        ("", "PersistentVolume") => {
            root.edit("metadata", |own| {
                add_finalizer(own, "kubernetes.io/pv-protection");
            });
            root.set("status", FIRST_STATUS);
        }
        ("storage.k8s.io", "VolumeAttributesClass") => root.edit("metadata", |own| {
            add_finalizer(own, "kubernetes.io/vac-protection");
        }),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => root.set("status", FIRST_STATUS),
        ("", "ReplicationController") => {
            let labels = template_labels(root);
            root.edit("spec", |spec| spec.set_default("selector", labels));
            root.edit("metadata", |metadata| {
                metadata.set_default("labels", labels);
            });
        }
        ("apps", "DaemonSet") => root.edit("metadata", |metadata| {
            metadata.edit("annotations", |annotations| {
                annotations.set_default("deprecated.daemonset.template.generation", Str("1"));
            });
        }),
        ("batch", "Job") => complete_job(root),
        _ => {}
    }
}

fn pull_policy(image: CelValue<'_>) -> CelValue<'_> {
    match image {
        Str(image) => Str(default_pull_policy(image)),
        Unknown(_) => image,
        _ => Str("IfNotPresent"),
    }
}

fn add_rolling_update<'a>(
    strategy: &mut Fields<'a>,
    unavailable: CelValue<'a>,
    surge: CelValue<'a>,
) {
    if strategy.text("type") == "RollingUpdate" {
        strategy.edit("rollingUpdate", |update| {
            update.set_default("maxUnavailable", unavailable);
            update.set_default("maxSurge", surge);
        });
    }
}

fn add_finalizer<'a>(owner: &mut Fields<'a>, finalizer: &'a str) {
    let mut finalizers = owner.get("finalizers").items().iter();
    if !finalizers.any(|own| own.text() == Some(finalizer)) {
        owner.append("finalizers", Str(finalizer));
    }
}

fn template_labels<'a>(root: &Fields<'a>) -> CelValue<'a> {
    let template = root.get("spec").field("template");
    template.field("metadata").field("labels")
}

fn add_autoscaler_defaults(spec: &mut Fields<'_>) {
    let arena = spec.arena;
    if !spec.has("metrics") {
        let target = [
            ("type", Str("Utilization")),
            ("averageUtilization", Int(80)),
        ];
        let cpu = [
            ("name", Str("cpu")),
            ("target", Fields::map(arena, &target)),
        ];
        let metric = [
            ("type", Str("Resource")),
            ("resource", Fields::map(arena, &cpu)),
        ];
        spec.append("metrics", Fields::map(arena, &metric));
    }
    if !spec.has("behavior") {
        return;
    }
    let policy = |kind, value| {
        let entries = [
            ("type", Str(kind)),
            ("value", Int(value)),
            ("periodSeconds", Int(15)),
        ];
        Fields::map(arena, &entries)
    };
    let up = [policy("Pods", 4), policy("Percent", 100)];
    spec.edit("behavior", |behavior| {
        for (direction, policies) in [("scaleUp", &up[..]), ("scaleDown", &up[1..])] {
            behavior.edit(direction, |rules| {
                rules.set_default("selectPolicy", Str("Max"));
                if !rules.has("policies") {
                    rules.set_list("policies", policies);
                }
                if direction == "scaleUp" {
                    rules.set_default("stabilizationWindowSeconds", Int(0));
                }
            });
        }
    });
}

/// Copies the AppArmor profile that one of the pod's `annotations` gives a container into its field.
fn add_app_armor_profile<'a>(container: &mut Fields<'a>, annotations: CelValue<'a>) {
    let key = format!("{}{}", pods::APP_ARMOR_PREFIX, container.text("name"));
    let profile: &[_] = match annotations.field(&key).text() {
        Some("runtime/default") => &[("type", Str("RuntimeDefault"))],
        Some("unconfined") => &[("type", Str("Unconfined"))],
        Some(text) if let Some(name) = text.strip_prefix("localhost/") => {
            &[("type", Str("Localhost")), ("localhostProfile", Str(name))]
        }
        _ => return,
    };
    let profile = Fields::map(container.arena, profile);
    container.edit("securityContext", |own| {
        own.set_default("appArmorProfile", profile);
    });
}

fn complete_pod<'a>(spec: &mut Fields<'a>, annotations: CelValue<'a>) {
    spec.set_default("enableServiceLinks", Bool(true));
    spec.set_default("serviceAccountName", Str("default"));
    spec.set_default("serviceAccount", Str("default"));
    if !spec.get("resources").field("limits").is_null() {
        spec.edit("resources", |own| {
            own.set_default("requests", Unknown("the pod's computed requests"));
        });
    }
    let uses_host_network = spec.has("hostNetwork");
    for list in pods::CONTAINER_LISTS {
        spec.edit_items(list, |container| {
            container.edit("resources", |own| {
                own.fill_from("requests", own.get("limits"));
            });
            add_app_armor_profile(container, annotations);
            if uses_host_network {
                container.edit_items("ports", |port| {
                    port.set_default("hostPort", port.get("containerPort"));
                });
            }
        });
    }
    let (priority, preemption) = if spec.has("priorityClassName") {
        (Unknown("the PriorityClass"), Unknown("the PriorityClass"))
    } else {
        (Int(0), Str("PreemptLowerPriority"))
    };
    spec.set_default("priority", priority);
    spec.set_default("preemptionPolicy", preemption);
    for taint in [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
    ] {
        let covers_it = |toleration: &CelValue<'_>| {
            let [key, effect] = ["key", "effect"].map(|name| toleration.field(name).text());
            key.is_none_or(|key| key == taint) && effect.is_none_or(|effect| effect == "NoExecute")
        };
        if !spec.get("tolerations").items().iter().any(covers_it) {
            let toleration = [
                ("key", Str(taint)),
                ("operator", Str("Exists")),
                ("effect", Str("NoExecute")),
                ("tolerationSeconds", Int(300)),
            ];
            spec.append("tolerations", Fields::map(spec.arena, &toleration));
        }
    }
}

fn complete_service(spec: &mut Fields<'_>) {
    const ALLOCATED: CelValue<'_> = Unknown("an address or port that the cluster allocates");
    if spec.text("sessionAffinity") == "ClientIP" {
        spec.edit("sessionAffinityConfig", |config| {
            config.edit("clientIP", |own| {
                own.set_default("timeoutSeconds", Int(10_800));
            });
        });
    } else {
        spec.remove("sessionAffinityConfig");
    }
    let kind = spec.text("type");
    if kind == "ExternalName" {
        return;
    }
    spec.set_default("internalTrafficPolicy", Str("Cluster"));
    if kind != "ClusterIP" || spec.has("externalIPs") {
        spec.set_default("externalTrafficPolicy", Str("Cluster"));
    }
    if kind == "LoadBalancer" {
        spec.set_default("allocateLoadBalancerNodePorts", Bool(true));
        if spec.text("externalTrafficPolicy") == "Local" {
            spec.set_default("healthCheckNodePort", ALLOCATED);
        }
    }
    if kind == "NodePort" || matches!(spec.get("allocateLoadBalancerNodePorts"), Bool(true)) {
        spec.edit_items("ports", |port| port.set_default("nodePort", ALLOCATED));
    }
    let is_headless = spec.text("clusterIP") == "None";
    let families = if is_headless && !spec.has("selector") {
        "RequireDualStack"
    } else {
        "SingleStack"
    };
    spec.set_default("ipFamilyPolicy", Str(families));
    spec.set_default("ipFamilies", ALLOCATED);
    spec.set_default("clusterIP", ALLOCATED);
    if !spec.has("clusterIPs") {
        spec.append("clusterIPs", spec.get("clusterIP"));
    }
}

/// `stringData` is only a way to write `data`.
fn move_string_data(secret: &mut Fields<'_>) {
    let (arena, plain) = (secret.arena, secret.get("stringData").entries());
    secret.remove("stringData");
    if plain.is_empty() {
        return;
    }
    secret.edit("data", |data| {
        for &(key, value) in plain {
            let encoded = value
                .text()
                .map(|text| Str(arena.alloc_str(&base64::encode(text))));
            data.push(key.text().unwrap_or_default(), encoded.unwrap_or(value));
        }
    });
}

fn complete_job(job: &mut Fields<'_>) {
    let name = job.get("metadata").field("name");
    let has_template_labels = !template_labels(job).is_null();
    job.edit("spec", |spec| {
        if !spec.has("parallelism") {
            spec.set_default("completions", Int(1));
        }
        spec.set_default("parallelism", Int(1));
        spec.set_default("completionMode", Str("NonIndexed"));
        spec.set_default("suspend", Bool(false));
        spec.set_default("manualSelector", Bool(false));
        let has_limit_per_index = spec.has("backoffLimitPerIndex");
        spec.set_default(
            "backoffLimit",
            Int(if has_limit_per_index {
                i32::MAX.into()
            } else {
                6
            }),
        );
        let replacement = if spec.has("podFailurePolicy") {
            "Failed"
        } else {
            "TerminatingOrFailed"
        };
        spec.set_default("podReplacementPolicy", Str(replacement));
        if matches!(spec.get("manualSelector"), Bool(false)) {
            add_job_selector(spec, name);
        }
    });
    if has_template_labels {
        let labels = template_labels(job);
        job.edit("metadata", |metadata| {
            metadata.set_default("labels", labels);
        });
    }
}

/// A Job finds its pods by its `uid`.
fn add_job_selector<'a>(spec: &mut Fields<'a>, name: CelValue<'a>) {
    const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
    let uid = Unknown("the Job's uid");
    let labels = [
        ("job-name", name),
        ("batch.kubernetes.io/job-name", name),
        ("controller-uid", uid),
        (UID_LABEL, uid),
    ];
    let labels = Fields::map(spec.arena, &labels);
    spec.edit("template", |template| {
        template.edit("metadata", |metadata| metadata.fill_from("labels", labels));
    });
    spec.edit("selector", |selector| {
        selector.edit("matchLabels", |labels| labels.set_default(UID_LABEL, uid));
    });
}
