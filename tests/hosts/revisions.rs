//! `diff --rev` in repositories with symlinks, submodules, hooks and sparse checkouts.

use crate::common::{Sandbox, stderr};

/// Shell functions, and a repository whose one commit has `v1/a.yaml` and `v2/a.yaml`.
const SETUP: &str = r#"
    git() { command git -c user.name=test -c user.email=test@example.com -c protocol.file.allow=always "$@"; }
    commit() { git add . && git commit -qm "${1:-change}"; }
    settings() { mkdir -p "$(dirname "$1")"; echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {level: $2}}" > "$1"; }
    changes() { { kubectl-overlay diff --rev "$@" || test $? = 3; } | sed -n '/^[-+]/p' | xargs; }
    git init -q repository && cd repository
    settings v1/a.yaml one && settings v2/a.yaml two && commit first
"#;

/// Adds the submodule `vendor`, a kustomization and a symlink that use it, and then bumps it.
const SUBMODULE: &str = "
    (git init -q ../vendor && cd ../vendor && settings a.yaml old && echo 'resources: [a.yaml]' > kustomization.yaml && commit)
    git submodule add -q ../vendor vendor
    mkdir app linked && echo 'resources: [../vendor]' > app/kustomization.yaml
    ln -s ../vendor/a.yaml linked/a.yaml
    commit
    (cd vendor && settings a.yaml new && commit)
";

fn output_of(script: &str) -> String {
    Sandbox::new().output_of(&format!("{SETUP}{script}"))
}

fn error_of(script: &str) -> String {
    let output = Sandbox::new().bash(&format!("{SETUP}{script}"));
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    stderr(&output)
}

#[test]
fn a_symlink_leads_where_it_led_in_the_revision() {
    let output = output_of(
        "ln -s v1 current && ln -s v1/a.yaml file.yaml && ln -s $PWD/v1 absolute && ln -s v1 was-link
        commit
        ln -sfn v2 current && ln -sf v2/a.yaml file.yaml
        rm was-link && settings was-link/a.yaml two
        settings v1/a.yaml two
        ln -s repository ../way-in
        for path in current current/a.yaml file.yaml absolute was-link/a.yaml ../way-in/current; do
          changes HEAD $path
        done",
    );
    assert_eq!(output, "- one + two\n".repeat(6));
}

#[test]
fn a_symlink_out_of_the_repository_leads_to_todays_file() {
    let output = output_of(
        "settings ../outside/a.yaml one && mkdir app && ln -s ../../outside/a.yaml app/a.yaml && commit
        kubectl-overlay diff --rev HEAD app",
    );
    assert_eq!(output, "");
}

#[test]
fn the_variables_of_a_hook_do_not_move_the_top_of_the_work_tree() {
    let output = output_of(
        "git worktree add -q ../linked && cd ../linked
        printf '#!/bin/sh\\nkubectl-overlay diff --rev HEAD v1 >../log; cd v1; kubectl-overlay diff --rev HEAD . >>../../log; true' > ../repository/.git/hooks/pre-commit
        chmod +x ../repository/.git/hooks/pre-commit
        settings v1/a.yaml changed && commit
        grep '^[-+]' ../log | xargs",
    );
    assert_eq!(output, "- one + changed - one + changed\n");
}

#[test]
fn a_repository_that_only_git_dir_names_is_found() {
    let output = output_of(
        "settings v1/a.yaml changed
        GIT_DIR=.git GIT_WORK_TREE=. changes HEAD v1
        mv .git ../elsewhere
        GIT_DIR=../elsewhere changes HEAD v1",
    );
    assert_eq!(output, "- one + changed\n".repeat(2));
}

#[test]
fn a_submodule_is_read_at_the_commit_that_the_revision_gives_it() {
    let output = output_of(&format!(
        "{SUBMODULE} for path in app linked vendor vendor/a.yaml; do changes HEAD $path; done"
    ));
    assert_eq!(output, "- old + new\n".repeat(4));
}

#[test]
fn a_submodule_that_is_not_there_is_named_only_where_it_is_needed() {
    let without = format!("{SUBMODULE} git submodule deinit -q -f vendor && rm -rf .git/modules\n");
    for path in ["app", "linked", "vendor", "vendor/a.yaml"] {
        let error = error_of(&format!("{without} kubectl-overlay diff --rev HEAD {path}"));
        assert!(error.contains("vendor is a submodule"), "{path}: {error}");
    }
    output_of(&format!(
        "{without} ln -s v1 current && commit && kubectl-overlay diff --rev HEAD current"
    ));
}

#[test]
fn a_revision_may_be_a_search_but_no_path() {
    let output = output_of("settings v1/a.yaml changed && commit && changes :/first v1");
    assert_eq!(output, "- one + changed\n");
    assert!(error_of("kubectl-overlay diff --rev HEAD:v1 v1").contains("the revision alone"));
}

#[test]
fn a_folder_outside_a_sparse_checkout_is_not_called_removed() {
    let sparse = "git sparse-checkout set v1 && kubectl-overlay diff --rev HEAD";
    assert_eq!(output_of(&format!("{sparse} v1")), "");
    for path in ["v2", "v2/a.yaml", "."] {
        let error = error_of(&format!("{sparse} {path}"));
        assert!(error.contains("v2/a.yaml is outside the sparse"), "{error}");
    }
}
