//! Every form of mention. Of those that fit a word, an earlier one is the better guess.

use super::meaning::{Meaning, Site};
use super::{accounts, addresses, non_references, settings};

#[cfg_attr(
    not(test),
    expect(dead_code, reason = "the test reads the name and example")
)]
struct ReferenceForm {
    name: &'static str,
    /// YAML, with the word in angle brackets.
    example: &'static str,
    /// None if the text around the word does not have this form.
    read: for<'a> fn(&Site<'a>) -> Option<Meaning<'a>>,
}

const FORMS: &[ReferenceForm] = &[
    // Words that belong to other systems.
    ReferenceForm {
        name: "the API server's address",
        example: "url: https://kubernetes.<default>.svc",
        read: non_references::api_server,
    },
    ReferenceForm {
        name: "a scrape job for the API server",
        example: r#"job: "namespaces:\n- <default>\nregex: kubernetes""#,
        read: non_references::api_server_job,
    },
    ReferenceForm {
        name: "the prefix of metric names",
        example: "data: {METRIC_NAMESPACE: <shop>}",
        read: non_references::metric_prefix,
    },
    // Addresses and accounts, which hold in any field.
    ReferenceForm {
        name: "the namespace of a full address",
        example: "url: db.<shop>.svc",
        read: addresses::namespace_of_full,
    },
    ReferenceForm {
        name: "the namespace of a short address",
        example: "url: db.<shop>:5432",
        read: addresses::namespace_of_short,
    },
    ReferenceForm {
        name: "the namespace of an account",
        example: "user: system:serviceaccount:<shop>:web",
        read: accounts::namespace,
    },
    ReferenceForm {
        name: "an account",
        example: "principal: cluster.local/ns/shop/sa/<web>",
        read: accounts::name,
    },
    ReferenceForm {
        name: "the namespace in a Traefik name",
        example: "middlewares: <shop>-auth@kubernetescrd",
        read: accounts::traefik_namespace,
    },
    ReferenceForm {
        name: "a Traefik name",
        example: "middlewares: shop-<auth>@kubernetescrd",
        read: accounts::traefik_name,
    },
    ReferenceForm {
        name: "the Service of a full address",
        example: "url: <db>.$(POD_NAMESPACE).svc",
        read: addresses::service_of_full,
    },
    // Fields and settings that are for one thing.
    ReferenceForm {
        name: "an image",
        example: r#"args: ["--image=<redis>:7"]"#,
        read: non_references::image,
    },
    ReferenceForm {
        name: "the pod-name label",
        example: "selector: {statefulset.kubernetes.io/pod-name: <db>-0}",
        read: settings::pod_name_label,
    },
    ReferenceForm {
        name: "a setting for a namespace",
        example: r#"args: ["--watch-namespaces=a,<shop>"]"#,
        read: settings::namespace,
    },
    ReferenceForm {
        name: "a namespace in a selector's expression",
        example: "namespaceSelector: projectcalico.org/name == '<shop>'",
        read: settings::selector_expression,
    },
    ReferenceForm {
        name: "a field or label about namespaces",
        example: "labels: {mesh.test/control-plane-ns: <shop>}",
        read: settings::about_namespaces,
    },
    ReferenceForm {
        name: "a flag for NAMESPACE/NAME",
        example: r#"args: ["--publish=<shop>/edge"]"#,
        read: settings::qualified_flag,
    },
    ReferenceForm {
        name: "a namespace in a config file",
        example: r#"file: "namespaces:\n- <shop>""#,
        read: settings::embedded_namespace,
    },
    ReferenceForm {
        name: "a name in a Certificate",
        example: "spec: {dnsNames: [<hook>]}",
        read: addresses::certificate_name,
    },
    ReferenceForm {
        name: "a setting for a host",
        example: "data: {DATABASE_HOST: <db>}",
        read: addresses::host_setting,
    },
    ReferenceForm {
        name: "a name or a label",
        example: "containers: [{name: <web>}]",
        read: non_references::naming,
    },
    // Shorter forms, which only free text can have.
    ReferenceForm {
        name: "a pod of a StatefulSet",
        example: "seed: <db>-0.db-peers",
        read: addresses::pod,
    },
    ReferenceForm {
        name: "a Service before a namespace",
        example: "url: <db>.shop:5432",
        read: addresses::service_of_short,
    },
    ReferenceForm {
        name: "a Service after a pod",
        example: "seed: db-0.<db-peers>",
        read: addresses::service_after_pod,
    },
    ReferenceForm {
        name: "the host of a URL, or before a port",
        example: "url: http://<cart>:8080/items",
        read: addresses::host_and_port,
    },
    ReferenceForm {
        name: "a variable that the kubelet sets for a Service",
        example: "url: $(<CACHE>_SERVICE_HOST)",
        read: settings::service_variable,
    },
    ReferenceForm {
        name: "a name after a variable for the namespace",
        example: r#"args: ["--publish=$(POD_NAMESPACE)/<edge>"]"#,
        read: settings::name_after_namespace,
    },
    ReferenceForm {
        name: "a name in a path of the API",
        example: "url: /api/v1/namespaces/shop/secrets/<login>",
        read: settings::name_in_api_path,
    },
    ReferenceForm {
        name: "a name after a kind and its group",
        example: "run: kubectl rollout restart deployment.apps/<web>",
        read: settings::name_after_kind,
    },
    ReferenceForm {
        name: "a folder in which an operator mounts a Secret",
        example: "caFile: /etc/prometheus/secrets/<etcd>/ca.crt",
        read: settings::mounted_name,
    },
    // Where words are chosen for other reasons.
    ReferenceForm {
        name: "a file path or a domain",
        example: "file: /etc/<shop>/main.conf",
        read: non_references::path_or_domain,
    },
    ReferenceForm {
        name: "a comment, a URL's path, or a name in a config file",
        example: "url: http://proxy/<shop>/health",
        read: non_references::incidental,
    },
];

/// What the word may be, the best guess first.
pub fn meanings<'a>(site: &Site<'a>) -> impl Iterator<Item = Meaning<'a>> {
    FORMS.iter().filter_map(|form| (form.read)(site))
}

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::{FORMS, Meaning, ReferenceForm, Site};
    use crate::Identity;
    use crate::forms::Evidence;
    use crate::mentions::Mention;

    /// The forms that fit an example, up to the first that does not depend on the stream.
    fn fitting(example: &str) -> Vec<&'static str> {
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
                let Some(meaning) = (form.read)(&site) else {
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
            let fitting = fitting(example);
            assert!(fitting.contains(name), "{example} is {fitting:?}");
        }
    }

    #[test]
    fn a_word_alone_has_no_form() {
        assert!(fitting("data: {QUEUE: <shop>}").is_empty());
    }
}
