//! [`Validator`], the entry point of validation. The `validate` command and step use it, as does
//! the check after every run.
//!
//! It decides what to check a resource against: the schema and rules of a built-in kind, the CRD of
//! a custom kind, or, if there is no schema, just the rules for `metadata`.

use std::collections::BTreeSet;
use std::sync::Mutex;

use krm_yaml::Value;
use krm_yaml::parallel::lock;

use super::built_in::{BuiltInChecker, Checks, check_metadata_types};
use super::cursor::{Cursor, ErrorCollector, Sensitivity};
use super::custom::{self, CelRuleCache};
use super::error::ValidationError;
use super::{api_versions, rules};
use crate::kinds::{self, BuiltInKind};
use crate::schema::Schema;
use crate::{Catalog, Identity, Object};

/// Validates any number of resources, and keeps track of what it could not check.
pub struct Validator<'a> {
    /// The known CRDs and the target Kubernetes version.
    catalog: &'a Catalog,
    cel_rules: CelRuleCache,
    /// The kinds seen so far that have no schema, each as `Kind.group`.
    kinds_without_schema: Mutex<BTreeSet<String>>,
}

impl<'a> Validator<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            catalog,
            cel_rules: CelRuleCache::default(),
            kinds_without_schema: Mutex::default(),
        }
    }

    /// The kinds, as `Kind.group`, for which only `metadata` was checked because no schema is
    /// known.
    pub fn kinds_without_schema(&self) -> Vec<String> {
        lock(&self.kinds_without_schema).iter().cloned().collect()
    }

    /// How many distinct CEL rules and patterns of CRDs were skipped because we cannot evaluate
    /// them.
    pub fn rules_passed_over(&self) -> usize {
        self.cel_rules.skipped_count()
    }

    /// All errors and warnings for a resource, as if it were being created.
    pub fn errors(&self, object: Object<'_>) -> Vec<ValidationError> {
        self.validate(object, None)
    }

    /// Whether an edit may have introduced an error. This checks only what differs from `before`,
    /// and so is far quicker than [`Self::errors`].
    pub fn may_have_new_errors(&self, object: Object<'_>, before: Value<'_>) -> bool {
        let mut has_new_type = false;
        krm_yaml::for_each_edited_entry(before, object.root, |key, _, _| {
            has_new_type |= matches!(key, "apiVersion" | "kind");
        });
        has_new_type || !self.validate(object, Some(before)).is_empty()
    }

    /// With `before`, the resource before an edit, unchanged parts may be skipped.
    fn validate(&self, object: Object<'_>, before: Option<Value<'_>>) -> Vec<ValidationError> {
        let identity = object.identity;
        let sensitivity = if identity.is_secret() {
            Sensitivity::Secret
        } else {
            Sensitivity::Public
        };
        let collector = ErrorCollector::new(self.catalog.kube_version, sensitivity);
        let root = collector.cursor(object.root, before);
        let mut crd_errors = Vec::new();
        let versions = kinds::versions(identity);
        let scope = if let Some(preferred) = versions.first() {
            self.validate_built_in(root, identity, versions);
            preferred.scope
        } else {
            crd_errors = self.validate_custom(root, identity);
            self.catalog.scope(identity)
        };
        rules::check_metadata(root, object, scope);
        let mut errors = collector.take();
        errors.append(&mut crd_errors);
        errors
    }

    /// `versions` lists the known API versions of the resource's kind.
    fn validate_built_in(
        &self,
        root: Cursor<'_>,
        identity: &Identity,
        versions: &'static [BuiltInKind],
    ) {
        let Some(kind) = api_versions::served_built_in(root, identity, versions) else {
            return check_metadata_types(root);
        };
        let Some(root_type) = kind.root_type() else {
            return self.validate_without_schema(root, identity);
        };
        BuiltInChecker {
            root: Schema::of_type(root_type),
        }
        .check_object(root, root_type, Checks::SchemaAndRules);
        if identity.is_crd() {
            custom::check_definition(root, &self.cel_rules);
        }
    }

    /// Validates a resource that is not built in. Errors in `apiVersion`, `kind` and `metadata` are
    /// reported through `root`. Those that the CRD's schema and rules find are returned instead, as
    /// they come from a copy of the resource with the defaults filled in.
    fn validate_custom(&self, root: Cursor<'_>, identity: &Identity) -> Vec<ValidationError> {
        let Some(crd_spec) = self.catalog.crd_spec(identity) else {
            if api_versions::can_be_custom(identity) {
                api_versions::warn_about_misspelt_group(root, identity);
                self.validate_without_schema(root, identity);
            } else {
                api_versions::report_unknown_kind(root, identity);
            }
            return Vec::new();
        };
        // Only a `v1beta1` CRD, or a broken one, has no version with a schema.
        let has_schema = |version: Value<'_>| version.get("schema").get("openAPIV3Schema").is_map();
        if !crd_spec.get("versions").items().any(has_schema) {
            self.validate_without_schema(root, identity);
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

    /// Checks only the types in `metadata`, and records that the kind has no schema.
    fn validate_without_schema(&self, root: Cursor<'_>, identity: &Identity) {
        check_metadata_types(root);
        let name = format!("{}.{}", identity.kind(), identity.group());
        lock(&self.kinds_without_schema).insert(name);
    }
}
