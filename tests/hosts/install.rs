//! Tests that the program installs from a packaged crate and from a git URL, and checks the files
//! that a release is made from.

use crate::common::{Sandbox, project, values};

#[test]
fn the_packed_crate_and_a_git_url_both_install() {
    let sandbox = Sandbox::new();
    let page = std::fs::read_to_string(project().join("docs/install.md")).unwrap();
    // A debug build in a folder that is kept shows the same, in a fraction of the time.
    let install = |source: &str| {
        let mut lines = page.lines();
        let line = lines.find(|line| line.starts_with("cargo install") && line.contains(source));
        line.unwrap().replace("--profile dist", "--quiet --debug")
    };
    // Sharing the build folder of the tests saves compiling most dependencies again.
    // The two inner crates are not published, so the packed ones stand in for them.
    let script = format!(
        "export CARGO_TARGET_DIR='{kept}/install' CARGO_BUILD_BUILD_DIR='{kept}/..'
        export PROJECT='{project}'
        cargo package --quiet --workspace --no-verify --allow-dirty --manifest-path \"$PROJECT/Cargo.toml\"
        for crate in krm-overlay krm-kube krm-yaml; do
          tar -xzf \"$CARGO_TARGET_DIR/package/$crate-{version}.crate\"
        done
        (cd krm-overlay-{version} && {from_folder} --root ../packed \
          --config \"patch.crates-io.krm-kube.path='$PWD/../krm-kube-{version}'\" \
          --config \"patch.crates-io.krm-yaml.path='$PWD/../krm-yaml-{version}'\")
        {from_url} --root cloned
        for root in packed cloned; do
          $root/bin/kubectl-overlay run krm-overlay-{version}/testdata/shop/overlay.yaml \
          -f krm-overlay-{version}/testdata/shop/vendor.yaml -o $root/out
          grep -h -e replicas -e namespace: $root/out/deployment-web.yaml
        done",
        from_folder = install("--path"),
        from_url = install("--git").replace("URL", "\"file://$PROJECT\""),
        kept = env!("CARGO_TARGET_TMPDIR"),
        project = project().display(),
        version = env!("CARGO_PKG_VERSION"),
    );
    assert_eq!(
        sandbox.output_of(&script),
        "  namespace: prod\n  replicas: 3  # enough for a demo\n".repeat(2)
    );
}

#[test]
fn the_workflows_are_valid_and_build_what_krew_lists() {
    let sandbox = Sandbox::new();
    sandbox
        .copy(".github/workflows", "")
        .copy("integrations/ci", "")
        .output_of("actionlint ci.yaml release.yaml render.yaml diff.yaml");
    let builds = values(&sandbox.read("release.yaml"))[0]["jobs"]["program"]["strategy"]["matrix"]
        ["include"]
        .clone();
    let archives: Vec<_> = builds
        .as_sequence()
        .unwrap()
        .iter()
        .map(|build| {
            format!(
                "kubectl-overlay-{}.tar.gz",
                build["platform"].as_str().unwrap()
            )
        })
        .collect();
    for archive in &archives {
        sandbox.write(archive, archive);
    }
    sandbox.output_of(&format!(
        "'{}/scripts/fill-release-files' . v1.2.3 https://example.com/p example.com/i:v1.2.3",
        project().display()
    ));

    let platforms = values(&sandbox.read("overlay.yaml"))[0]["spec"]["platforms"].clone();
    assert_eq!(platforms.as_sequence().unwrap().len(), archives.len());
    for (platform, archive) in platforms.as_sequence().unwrap().iter().zip(&archives) {
        assert_eq!(
            platform["uri"],
            format!("https://example.com/p/releases/download/v1.2.3/{archive}")
        );
        assert_eq!(
            platform["sha256"],
            sandbox.output_of(&format!("sha256sum {archive}"))[..64]
        );
    }
    assert_eq!(
        values(&sandbox.read("kpt-metadata.yaml"))[0]["image"],
        "example.com/i:v1.2.3"
    );
}
