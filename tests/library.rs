//! Tests the public Rust API, using only what another crate could use.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]

mod common;

use common::{Sandbox, overlay};
use krm_overlay::{Error, Overlay, Resource, Severity, Source, SourceContext, Step, StepContext};
use serde::Deserialize;

fn resource(kind: &str, name: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata:\n  name: {name}\n")
}

/// A resource whose second line mentions its namespace in a way that may or may not be a reference,
/// so that the `namespace` step warns.
const UNCERTAIN_MENTION: &str = "\
apiVersion: v1
data: {QUEUE: old}
kind: ConfigMap
metadata: {name: app, namespace: old}
";

#[test]
fn a_warning_says_where() {
    let outcome = Overlay::parse(overlay("- namespace: {name: new}"))
        .unwrap()
        .apply(UNCERTAIN_MENTION)
        .unwrap();
    assert_eq!(
        outcome.text(),
        UNCERTAIN_MENTION.replace("namespace: old", "namespace: new")
    );
    let [warning] = outcome.diagnostics() else {
        panic!("{outcome:?}")
    };
    assert_eq!(warning.severity(), Severity::Warning);
    assert_eq!((warning.file(), warning.line()), (Some("input"), Some(2)));
    assert_eq!(warning.field().as_deref(), Some("data.QUEUE"));
    let resource = warning.resource().unwrap();
    assert_eq!((resource.kind(), resource.name()), ("ConfigMap", "app"));
}

#[test]
fn strict_makes_a_warning_an_error() {
    let strict = Overlay::builder()
        .strict()
        .parse(overlay("- namespace: {name: new}"))
        .unwrap();
    let error = strict.apply(UNCERTAIN_MENTION).unwrap_err();
    assert_eq!(error.diagnostics()[0].severity(), Severity::Error);
    assert!(error.to_string().starts_with("input:2:"), "{error}");
}

#[test]
fn errors_in_the_overlay_and_in_the_input_say_where() {
    let error = Overlay::parse(overlay("- namespac: {name: a}")).unwrap_err();
    let [typo] = error.diagnostics() else {
        panic!("{error:?}")
    };
    assert_eq!((typo.file(), typo.line()), (Some("overlay"), Some(7)));
    assert!(typo.message().contains("`namespace`"), "{typo}");

    let error = Overlay::parse(overlay("- sort: {}"))
        .unwrap()
        .apply("a: 1\nb: [\n")
        .unwrap_err();
    assert_eq!(error.diagnostics()[0].file(), Some("input"));
}

#[test]
fn a_loaded_overlay_takes_parameters_and_finds_files_beside_it() {
    let sandbox = Sandbox::new();
    let steps =
        overlay("- add: {files: [extra.yaml]}\n- labels: {set: {team: '${{ params.team }}'}}");
    sandbox.write(
        "overlay.yaml",
        &format!("{steps}  params:\n    team: {{type: string}}\n"),
    );
    sandbox.write("extra.yaml", &resource("Service", "extra"));
    let path = sandbox.path("overlay.yaml");

    assert!(
        Overlay::load(&path)
            .unwrap_err()
            .to_string()
            .contains("team")
    );
    let outcome = Overlay::builder()
        .param("team", "1.10")
        .load(&path)
        .unwrap()
        .apply("")
        .unwrap();
    assert_eq!(
        outcome.text(),
        format!(
            "{}  labels:\n    team: \"1.10\"\n",
            resource("Service", "extra")
        )
    );
}

#[test]
fn a_program_runs_only_with_permission() {
    let text = overlay("- exec: {command: [cat]}");
    assert!(
        Overlay::parse(&text)
            .unwrap_err()
            .to_string()
            .contains("--allow-exec")
    );
    let input = resource("Service", "web");
    assert_eq!(
        Overlay::builder()
            .allow_exec()
            .parse(&text)
            .unwrap()
            .apply(&input)
            .unwrap()
            .text(),
        input
    );
}

#[test]
fn one_overlay_serves_several_threads() {
    let shared = Overlay::parse(overlay("- namespace: {name: shop}")).unwrap();
    std::thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            let shared = &shared;
            scope.spawn(move || {
                let input = resource("Service", name);
                assert_eq!(
                    shared.apply(&input).unwrap().into_text(),
                    format!("{input}  namespace: shop\n")
                );
            });
        }
    });
}

#[derive(Deserialize)]
struct Leak {}

impl Step for Leak {
    fn apply(&self, selected: &mut [Resource<'_>], _: &mut StepContext<'_>) -> Result<(), Error> {
        let password: String = selected[0].get(&["stringData", "password"])?.unwrap();
        Err(Error::new(format!("{password} is too weak")))
    }
}

#[test]
fn a_custom_step_cannot_print_a_secret() {
    let leaking = Overlay::builder()
        .step::<Leak>("leak")
        .parse(overlay("- leak: {}"))
        .unwrap();
    let error = leaking
        .apply(resource("Secret", "db") + "stringData: {password: hunter2hunter2}\n")
        .unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(
        shown.contains("(masked) is too weak") && !shown.contains("hunter2"),
        "{shown}"
    );
}

/// Replaces each selected resource whose name another kind also uses with the resources of a
/// file.
#[derive(Deserialize)]
struct Swap {
    file: String,
    declared: bool,
}

impl Step for Swap {
    fn apply(
        &self,
        selected: &mut [Resource<'_>],
        context: &mut StepContext<'_>,
    ) -> Result<(), Error> {
        for resource in selected {
            let is_namesake = |other: &Resource<'_>| {
                other.name() == resource.name() && other.kind() != resource.kind()
            };
            if context.resources().iter().any(is_namesake) {
                resource.discard();
                context.add(context.read(&self.file)?)?;
            }
        }
        Ok(())
    }

    fn files(&self) -> Vec<String> {
        if self.declared {
            vec![self.file.clone()]
        } else {
            Vec::new()
        }
    }
}

#[test]
fn a_step_sees_the_stream_adds_drops_and_reads_its_declared_files() {
    let sandbox = Sandbox::new();
    sandbox.write("new.yaml", &resource("Service", "new"));
    let input = [
        resource("Service", "a"),
        resource("Service", "b"),
        resource("Pod", "a"),
    ];
    let apply = |declared: bool| {
        let step = format!(
            "- swap: {{file: new.yaml, declared: {declared}}}\n  select: {{kind: Service}}"
        );
        sandbox.write("overlay.yaml", &overlay(&step));
        Overlay::builder()
            .step::<Swap>("swap")
            .load(sandbox.path("overlay.yaml"))?
            .apply(input.join("---\n"))
    };
    let expected = [
        resource("Service", "b"),
        resource("Pod", "a"),
        resource("Service", "new"),
    ];
    assert_eq!(
        common::values(apply(true).unwrap().text()),
        common::values(&expected.join("---\n"))
    );
    assert!(
        apply(false)
            .unwrap_err()
            .to_string()
            .contains("new.yaml is not declared")
    );
}

#[derive(Deserialize)]
struct Fixed(String);

impl Source for Fixed {
    fn load(&self, _: &mut SourceContext<'_>) -> Result<String, Error> {
        Ok(resource("Service", &self.0))
    }
}

#[derive(Deserialize)]
struct NameInFile(String);

impl Source for NameInFile {
    fn load(&self, context: &mut SourceContext<'_>) -> Result<String, Error> {
        context.warn("this source is old");
        Ok(resource("Service", context.read(&self.0)?.trim()))
    }

    fn files(&self) -> Vec<String> {
        vec![self.0.clone()]
    }
}

#[test]
fn a_source_reads_its_declared_files_and_warns() {
    let sandbox = Sandbox::new();
    sandbox.write("name.txt", "b\n").write(
        "overlay.yaml",
        &overlay("- add: {fixed: a}\n- add: {named: name.txt}"),
    );
    let builder = Overlay::builder()
        .source::<Fixed>("fixed")
        .source::<NameInFile>("named");
    let outcome = builder
        .load(sandbox.path("overlay.yaml"))
        .unwrap()
        .apply("")
        .unwrap();
    assert_eq!(
        outcome.text(),
        [resource("Service", "a"), resource("Service", "b")].join("---\n")
    );
    assert_eq!(outcome.diagnostics()[0].message(), "this source is old");
}
