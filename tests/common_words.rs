//! A property test for `rename`. In seeded random manifests, Services have names that are also
//! everyday words. Renaming them must update their DNS addresses, and must not change an image,
//! user name, path or label that has the same word.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

use fastrand::Rng;
use krm_overlay::Overlay;

const SERVICES: [(&str, &str); 3] = [("redis", "6379"), ("web", "80"), ("db", "5432")];

/// A setting and its value. `WORD` is a Service's name that must stay, and `HOST` one that must
/// follow.
const SETTINGS: &[(&str, &str)] = &[
    ("IMAGE", "WORD"),
    ("IMAGE", "WORD:PORT"),
    ("SIDECAR_IMAGE", "WORD:7-alpine"),
    ("SIDECAR_IMAGE", "registry.example.com/WORD:PORT"),
    ("RELATED_IMAGE_CACHE", "WORD:PORT"),
    ("BASE", "library/WORD:PORT"),
    ("BASE", "docker://WORD:7"),
    ("USER", "WORD"),
    ("USERNAME", "WORD@example.com"),
    ("OWNER", "WORD:WORD"),
    ("VHOST", "WORD"),
    ("HOME", "/home/WORD"),
    ("CONFIG", "/etc/WORD/WORD.conf"),
    ("CONFIG", "WORD.yaml"),
    ("SOCKET", "unix:///run/WORD/WORD.sock"),
    ("FILES", "/data/shard-0.WORD"),
    ("FILES", "shard-0.WORD"),
    ("FILES", "*.WORD"),
    ("FILES", "${NAME}.WORD"),
    ("CONFIG", "/etc/WORD.$(POD_NAMESPACE).conf"),
    ("SITE", "https://WORD.$(NAMESPACE).apps.example.com/"),
    ("SITE", "https://www.WORD.shop/"),
    ("MAIL", "admin@WORD.shop"),
    ("GHOST", "WORD"),
    ("URL", "$(POD).HOST:PORT"),
    ("SELECTOR", "app=WORD,tier=WORD"),
    ("SITE", "https://WORD.example.com/WORD"),
    ("SITE", "https://example.com/WORD:PORT"),
    ("URL", "WORD://localhost:PORT"),
    ("URL", "postgres://WORD:PORT@example.com/WORD"),
    ("URL", "WORD.other.svc:PORT"),
    ("URL", "WORD://WORD:WORD@HOST:PORT/WORD"),
    ("URL", "tcp://HOST.shop.svc.cluster.local/WORD"),
    ("URL", "HOST.$(POD_NAMESPACE):PORT"),
    ("ADDRESS", "HOST:PORT"),
    ("ADDRESS", "HOST.shop"),
    ("CACHE_HOST", "HOST"),
];

fn filled(template: &str, rng: &mut Rng) -> String {
    let (name, port) = rng.choice(SERVICES).unwrap();
    let value = template.replace("WORD", name).replace("PORT", port);
    value.replace("HOST", &format!("PREFIX{name}"))
}

/// `PREFIX` marks each place that must get the prefix.
fn manifests(rng: &mut Rng) -> String {
    let mut text = String::new();
    for (name, port) in SERVICES {
        text += &format!(
            "---\napiVersion: v1\nkind: Service\n\
             metadata: {{name: PREFIX{name}, namespace: shop, labels: {{app: {name}}}}}\n\
             spec: {{selector: {{app: {name}}}, ports: [{{name: {name}, port: {port}}}]}}\n"
        );
    }
    text += &filled(
        "---\napiVersion: v1\nkind: Pod\n\
         metadata: {name: WORD, namespace: shop, labels: {app: WORD, example.com/host: WORD}}\n\
         spec:\n  containers:\n  - name: WORD\n    image: WORD:PORT\n    workingDir: /srv/WORD\n\
         \x20   volumeMounts: [{name: WORD, mountPath: /WORD, subPath: WORD}]\n",
        rng,
    );
    let [mut args, mut env, mut file] = [const { String::new() }; 3];
    for _ in 0..12 {
        let (setting, template) = rng.choice(SETTINGS).unwrap();
        let flag = setting.to_lowercase().replace('_', "-");
        let value = filled(template, rng);
        match rng.u8(..5) {
            0 => args += &format!("    - '--{flag}={value}'\n"),
            1 => args += &format!("    - --{flag}\n    - '{value}'\n"),
            2 => env += &format!("    - {{name: {setting}, value: '{value}'}}\n"),
            3 => file += &format!("    {flag}: {value}\n"),
            _ => file += &format!("    export {setting}=\"{value}\"\n"),
        }
    }
    text + &format!(
        "    args:\n{args}    env:\n{env}---\napiVersion: v1\nkind: ConfigMap\n\
         metadata: {{name: settings, namespace: shop}}\ndata:\n  file: |\n    # Settings\n{file}"
    )
}

#[test]
fn only_addresses_follow_a_service_with_a_common_name() {
    let overlay = Overlay::parse(
        "{apiVersion: krm-overlay.dev/v1, kind: Overlay, spec: {steps: \
         [{select: {kind: Service}, rename: {prefix: blue-, addresses: true}}]}}",
    )
    .unwrap();
    for seed in 0..200 {
        let marked = manifests(&mut Rng::with_seed(seed));
        let outcome = overlay.apply(marked.replace("PREFIX", "")).unwrap();
        let wanted = marked.replace("PREFIX", "blue-");
        for (got, wanted) in outcome.text().lines().zip(wanted.lines()) {
            assert_eq!(got, wanted, "seed {seed}");
        }
        assert_eq!(outcome.text(), wanted);
    }
}
