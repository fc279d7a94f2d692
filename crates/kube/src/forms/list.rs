//! The ordered list of all forms: the patterns in which a string can mention a namespace or a
//! resource, such as `db.<shop>.svc`.
//!
//! The `namespace` and `rename` steps use them to tell a reference from a word that only looks like
//! one. [`meanings`] tries each form on a `Site`, which is one occurrence of a name with the field
//! and the text around it. If several forms match, the earlier one is the better guess. To add a
//! form, write its function in a sibling file and list it here with an example; a test checks that
//! no earlier form hides that example.

use super::meaning::{Meaning, Site};
use super::{accounts, addresses, non_references, settings};

/// One pattern in which a string can mention a name.
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "the test reads the name and example")
)]
struct ReferenceForm {
    name: &'static str,
    /// A line of YAML that has this form, with the mentioned name in angle brackets.
    example: &'static str,
    /// Returns `None` if the text around the name does not have this form.
    recognise: for<'a> fn(&Site<'a>) -> Option<Meaning<'a>>,
}

/// Every form, from the highest priority to the lowest.
const FORMS: &[ReferenceForm] = &[
    // Names that belong to other systems, and only look like references.
    ReferenceForm {
        name: "the API server's address",
        example: "url: https://kubernetes.<default>.svc",
        recognise: non_references::api_server,
    },
    ReferenceForm {
        name: "a scrape job for the API server",
        example: r#"job: "namespaces:\n- <default>\nregex: kubernetes""#,
        recognise: non_references::api_server_job,
    },
    ReferenceForm {
        name: "the prefix of metric names",
        example: "data: {METRIC_NAMESPACE: <shop>}",
        recognise: non_references::metric_prefix,
    },
    // Addresses and service accounts, which are recognised in any field.
    ReferenceForm {
        name: "the namespace of a full address",
        example: "url: db.<shop>.svc",
        recognise: addresses::namespace_in_full_address,
    },
    ReferenceForm {
        name: "the namespace of a short address",
        example: "url: db.<shop>:5432",
        recognise: addresses::namespace_in_short_address,
    },
    ReferenceForm {
        name: "the namespace of an account",
        example: "user: system:serviceaccount:<shop>:web",
        recognise: accounts::account_namespace,
    },
    ReferenceForm {
        name: "an account",
        example: "principal: cluster.local/ns/shop/sa/<web>",
        recognise: accounts::account_name,
    },
    ReferenceForm {
        name: "the namespace in a Traefik name",
        example: "middlewares: <shop>-auth@kubernetescrd",
        recognise: accounts::traefik_namespace,
    },
    ReferenceForm {
        name: "a Traefik name",
        example: "middlewares: shop-<auth>@kubernetescrd",
        recognise: accounts::traefik_name,
    },
    ReferenceForm {
        name: "the Service of a full address",
        example: "url: <db>.$(POD_NAMESPACE).svc",
        recognise: addresses::service_in_full_address,
    },
    // Fields, flags and variables whose name shows what their value is.
    ReferenceForm {
        name: "an image",
        example: r#"args: ["--image=<redis>:7"]"#,
        recognise: non_references::image,
    },
    ReferenceForm {
        name: "the pod-name label",
        example: "selector: {statefulset.kubernetes.io/pod-name: <db>-0}",
        recognise: settings::pod_name_label,
    },
    ReferenceForm {
        name: "a setting for a namespace",
        example: r#"args: ["--watch-namespaces=a,<shop>"]"#,
        recognise: settings::namespace_setting,
    },
    ReferenceForm {
        name: "a namespace in a selector's expression",
        example: "namespaceSelector: projectcalico.org/name == '<shop>'",
        recognise: settings::selector_expression,
    },
    ReferenceForm {
        name: "a field or label about namespaces",
        example: "labels: {mesh.test/control-plane-ns: <shop>}",
        recognise: settings::namespace_related_field,
    },
    ReferenceForm {
        name: "a flag for NAMESPACE/NAME",
        example: r#"args: ["--publish=<shop>/edge"]"#,
        recognise: settings::qualified_flag,
    },
    ReferenceForm {
        name: "a namespace in a config file",
        example: r#"file: "namespaces:\n- <shop>""#,
        recognise: settings::embedded_namespace,
    },
    ReferenceForm {
        name: "a name in a Certificate",
        example: "spec: {dnsNames: [<hook>]}",
        recognise: addresses::certificate_name,
    },
    ReferenceForm {
        name: "a setting for a host",
        example: "data: {DATABASE_HOST: <db>}",
        recognise: addresses::host_setting,
    },
    ReferenceForm {
        name: "a name or a label",
        example: "containers: [{name: <web>}]",
        recognise: non_references::naming_field,
    },
    // Shorter, more ambiguous forms. They come after the check for name and label fields, so that
    // they only apply to free text.
    ReferenceForm {
        name: "a pod of a StatefulSet",
        example: "seed: <db>-0.db-peers",
        recognise: addresses::stateful_set_pod,
    },
    ReferenceForm {
        name: "a Service before a namespace",
        example: "url: <db>.shop:5432",
        recognise: addresses::service_in_short_address,
    },
    ReferenceForm {
        name: "a Service after a pod",
        example: "seed: db-0.<db-peers>",
        recognise: addresses::service_after_pod,
    },
    ReferenceForm {
        name: "the host of a URL, or before a port",
        example: "url: http://<cart>:8080/items",
        recognise: addresses::host_and_port,
    },
    ReferenceForm {
        name: "a variable that the kubelet sets for a Service",
        example: "url: $(<CACHE>_SERVICE_HOST)",
        recognise: settings::service_variable,
    },
    ReferenceForm {
        name: "a name after a variable for the namespace",
        example: r#"args: ["--publish=$(POD_NAMESPACE)/<edge>"]"#,
        recognise: settings::name_after_namespace,
    },
    ReferenceForm {
        name: "a name in a path of the API",
        example: "url: /api/v1/namespaces/shop/secrets/<login>",
        recognise: settings::name_in_api_path,
    },
    ReferenceForm {
        name: "a name after a kind and its group",
        example: "run: kubectl rollout restart deployment.apps/<web>",
        recognise: settings::name_after_kind,
    },
    ReferenceForm {
        name: "a folder in which an operator mounts a Secret",
        example: "caFile: /etc/prometheus/secrets/<etcd>/ca.crt",
        recognise: settings::mounted_name,
    },
    // Text in which a name probably matches by coincidence.
    ReferenceForm {
        name: "a file path or a domain",
        example: "file: /etc/<shop>/main.conf",
        recognise: non_references::path_or_domain,
    },
    ReferenceForm {
        name: "a comment, a URL's path, or a name in a config file",
        example: "url: http://proxy/<shop>/health",
        recognise: non_references::incidental,
    },
];

/// The possible meanings of a name in a string, with the best guess first.
pub fn meanings<'a>(site: &Site<'a>) -> impl Iterator<Item = Meaning<'a>> {
    FORMS.iter().filter_map(|form| (form.recognise)(site))
}

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::{FORMS, Meaning, ReferenceForm, Site};
    use crate::Identity;
    use crate::forms::Evidence;
    use crate::mentions::Mention;

    /// The names of the forms that match an example. It stops at the first match, except that it
    /// continues past a namespace form that only applies if some resource exists.
    fn matching_forms(example: &str) -> Vec<&'static str> {
        let header = "apiVersion: cert-manager.io/v1\nkind: Certificate\n";
        let source = SourceText::new("example", format!("{header}{example}"));
        let documents = krm_yaml::parse(&source).unwrap();
        let root = documents[0].root();
        let identity = Identity::of(root);
        let mut names = Vec::new();
        root.walk_scalars(|trail, value| {
            let parts: Vec<_> = value.raw_text().split(['<', '>']).collect();
            let [before, word, after] = parts[..] else {
                return;
            };
            let site = Site {
                identity: &identity,
                trail,
                mention: Mention {
                    before,
                    word,
                    after,
                },
            };
            for form in FORMS {
                let Some(meaning) = (form.recognise)(&site) else {
                    continue;
                };
                names.push(form.name);
                if !matches!(
                    meaning,
                    Meaning::Namespace {
                        evidence: Evidence::IfPresent,
                        ..
                    }
                ) {
                    break;
                }
            }
        });
        names
    }

    #[test]
    fn each_example_has_its_form_and_no_earlier_one_hides_it() {
        for ReferenceForm { name, example, .. } in FORMS {
            let matching_forms = matching_forms(example);
            assert!(
                matching_forms.contains(name),
                "{example} is {matching_forms:?}"
            );
        }
    }

    #[test]
    fn a_word_alone_has_no_form() {
        assert!(matching_forms("data: {QUEUE: <shop>}").is_empty());
    }
}
