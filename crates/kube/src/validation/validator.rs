//! Judging a whole resource.

use std::collections::BTreeSet;
use std::sync::Mutex;

use krm_yaml::Value;
use krm_yaml::parallel::lock;

use super::built_in::{Depth, Walk, check_metadata_types};
use super::cursor::{Cursor, Findings, Sensitivity};
use super::custom::{self, CelRules};
use super::error::ValidationError;
use super::{api_versions, rules};
use crate::kinds::{self, BuiltInKind};
use crate::schema::Schema;
use crate::{Catalog, Identity, Object};

/// Judges any number of resources, and keeps count of what it cannot judge.
pub struct Validator<'a> {
    catalog: &'a Catalog,
    cel_rules: CelRules,
    /// Each as `Kind.group`.
    kinds_without_schema: Mutex<BTreeSet<String>>,
}

impl<'a> Validator<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            cel_rules: CelRules::default(),
            kinds_without_schema: Mutex::default(),
        }
    }

    /// The kinds of which only the metadata was judged.
    pub fn kinds_without_schema(&self) -> Vec<String> {
        lock(&self.kinds_without_schema).iter().cloned().collect()
    }

    /// How many rules and patterns of CRDs could not be evaluated.
    pub fn rules_passed_over(&self) -> usize {
        self.cel_rules.passed_over()
    }

    pub fn errors(&self, object: Object<'_>) -> Vec<ValidationError> {
        self.judge(object, None)
    }

    /// Whether an edit may have brought a fault. It looks only at what differs from `before`, and
    /// so is far quicker than `faults`.
    pub fn may_have_new_errors(&self, object: Object<'_>, before: Value<'_>) -> bool {
        let mut has_new_type = false;
        krm_yaml::for_each_edited_entry(before, object.root, |key, _, _| {
            has_new_type |= matches!(key, "apiVersion" | "kind");
        });
        has_new_type || !self.judge(object, Some(before)).is_empty()
    }

    fn judge(&self, object: Object<'_>, before: Option<Value<'_>>) -> Vec<ValidationError> {
        let identity = object.identity;
        let content = if identity.is_secret() {
            Sensitivity::Secret
        } else {
            Sensitivity::Public
        };
        let findings = Findings::new(self.catalog.kube_version, content);
        let root = findings.cursor(object.root, before);
        let mut of_crd = Vec::new();
        let versions = kinds::versions(identity);
        let scope = if let Some(preferred) = versions.first() {
            self.judge_built_in(root, identity, versions);
            preferred.scope
        } else {
            of_crd = self.judge_custom(root, identity);
            self.catalog.scope(identity)
        };
        rules::check_metadata(root, object, scope);
        let mut faults = findings.take();
        faults.append(&mut of_crd);
        faults
    }

    fn judge_built_in(
        &self,
        root: Cursor<'_>,
        identity: &Identity,
        versions: &'static [BuiltInKind],
    ) {
        let Some(kind) = api_versions::served_built_in(root, identity, versions) else {
            return check_metadata_types(root);
        };
        let Some(root_type) = kind.root_type() else {
            return self.judge_without_schema(root, identity);
        };
        Walk {
            root: Schema::of_type(root_type),
        }
        .object(root, root_type, Depth::RulesToo);
        if identity.is_crd() {
            custom::check_definition(root, &self.cel_rules);
        }
    }

    /// Returns what its CRD finds, which judges a copy with the defaults filled in.
    fn judge_custom(&self, root: Cursor<'_>, identity: &Identity) -> Vec<ValidationError> {
        let Some(crd_spec) = self.catalog.crd_spec(identity) else {
            if api_versions::can_be_custom(identity) {
                api_versions::warn_about_misspelt_group(root, identity);
                self.judge_without_schema(root, identity);
            } else {
                api_versions::report_unknown_kind(root, identity);
            }
            return Vec::new();
        };
        // Only a CRD of v1beta1, or a broken one, has no version with a schema.
        let has_schema = |version: Value<'_>| version.get("schema").get("openAPIV3Schema").is_map();
        if !crd_spec.get("versions").items().any(has_schema) {
            self.judge_without_schema(root, identity);
            return Vec::new();
        }
        check_metadata_types(root);
        match api_versions::served_custom(root, identity, crd_spec) {
            Some(version) if has_schema(version) => custom::errors(
                root,
                version,
                self.catalog.schema(identity),
                &self.cel_rules,
            ),
            _ => Vec::new(),
        }
    }

    fn judge_without_schema(&self, root: Cursor<'_>, identity: &Identity) {
        check_metadata_types(root);
        let name = format!("{}.{}", identity.kind(), identity.group());
        lock(&self.kinds_without_schema).insert(name);
    }
}
