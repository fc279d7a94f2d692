//! Converts a manifest to the CEL value of the object that an API server would store for it.

use krm_yaml::{Number, Value, ValueKind};

use super::computed;
use super::fields::Fields;
use super::type_rules::{EmptyValue, FieldRule, TypeRules};
use crate::admission::namespaces::{MISSING_CRD, namespace_of, scope_of};
use crate::cel::CelValue::{self, Bool, Double, Int, List, Null, Str, Unknown};
use crate::cel::{Arena, CelMap};
use crate::types::{ApiType, ScalarType, Shape};
use crate::{
    Catalog, KubeVersion, Object, Scope, annotations, crd_defaults, kinds, quantity, secrets,
};

/// Which strings of a manifest stand for a value that a controller puts in before the API server
/// sees it.
#[derive(Clone, Copy, Default)]
pub struct HiddenValues {
    /// Strings with `${NAME}`, which Flux replaces.
    pub has_placeholders: bool,
    /// Strings that SOPS has encrypted.
    pub is_encrypted: bool,
}

/// What an expression needs if it reads a string for which [`has_placeholder`] is true.
pub const PLACEHOLDER: &str = "a value with a placeholder";

pub fn has_placeholder(text: &str) -> bool {
    text.contains("${")
}

/// Values that the cluster chooses, such as the `uid`, are `CelValue::Unknown`.
pub fn stored_form<'a>(
    object: Object<'_>,
    hidden: HiddenValues,
    catalog: &Catalog,
    arena: &'a Arena,
) -> CelValue<'a> {
    let converter = Converter {
        arena,
        hidden,
        version: catalog.kube_version,
    };
    let identity = object.identity;
    let mut fields = match kinds::nearest_type(identity) {
        Some(root_type) => converter.built_in(object.root, root_type),
        None => converter.custom(object, catalog),
    };
    // An item of a typed list, such as a PodList, need not have these itself.
    fields.set("apiVersion", converter.string(identity.api_version()));
    fields.set("kind", converter.string(identity.kind()));
    fields.edit("metadata", |metadata| {
        match scope_of(identity, catalog) {
            Some(Scope::Namespaced) => {
                metadata.set("namespace", converter.string(namespace_of(identity)));
            }
            Some(Scope::Cluster) => metadata.remove("namespace"),
            None => metadata.set("namespace", Unknown(MISSING_CRD)),
        }
        add_server_metadata(metadata);
        if !has_generation(object) {
            metadata.remove("generation");
        }
    });
    computed::on_create(identity, &mut fields);
    fields.finish()
}

/// Whether the API server counts the changes to a resource in `metadata.generation`.
fn has_generation(object: Object<'_>) -> bool {
    match (object.identity.group(), object.identity.kind()) {
        ("", kind) => matches!(kind, "Pod" | "PodTemplate" | "ReplicationController"),
        (group, _) => !["rbac.authorization.k8s.io", "storage.k8s.io"].contains(&group),
    }
}

fn add_server_metadata(metadata: &mut Fields<'_>) {
    const CHOSEN_BY_SERVER: CelValue<'_> = Unknown("metadata that the API server chooses");
    metadata.set_default("name", CHOSEN_BY_SERVER);
    metadata.remove("resourceVersion");
    for name in ["uid", "creationTimestamp", "generation", "managedFields"] {
        metadata.set(name, CHOSEN_BY_SERVER);
    }
    // kustomize and kpt add annotations of their own while they run a function.
    let all = metadata.get("annotations").entries();
    let is_own = |key: CelValue<'_>| !key.text().is_some_and(annotations::is_tracking);
    if !all.iter().all(|&(key, _)| is_own(key)) {
        metadata.remove("annotations");
        let own = all.iter().copied().filter(|&(key, _)| is_own(key));
        let own = CelValue::Map(CelMap::new(metadata.arena, own));
        metadata.fill_from("annotations", own);
    }
}

#[derive(Clone, Copy)]
struct Converter<'a> {
    arena: &'a Arena,
    hidden: HiddenValues,
    version: KubeVersion,
}

impl<'a> Converter<'a> {
    /// The API server ignores the `status` of a new resource.
    fn built_in(self, root: Value<'_>, root_type: &'static ApiType) -> Fields<'a> {
        let entries = root.entries().filter(|(name, _)| *name != "status");
        self.object(entries, root_type)
    }

    /// A custom resource has its CRD's defaults, and only its `metadata` goes through Go types.
    fn custom(self, object: Object<'_>, catalog: &Catalog) -> Fields<'a> {
        let version = catalog.crd_version(object.identity);
        let schema = version.get("schema").get("openAPIV3Schema");
        // Validation reports defaults that grow too large.
        let filled = crd_defaults::with_crd_defaults(object.root, schema).ok();
        let root = filled.as_ref().map_or(object.root, |filled| filled.value());
        let mut fields = Fields::of(self.arena, self.value(root, Shape::Any));
        if version.get("subresources").get("status").is_map() {
            fields.remove("status");
        }
        if self.hidden.is_encrypted {
            fields.remove("sops");
        }
        if let Some(metadata) = ApiType::named(ApiType::METADATA) {
            let value = self.value(root.get("metadata"), Shape::Object(metadata));
            fields.set("metadata", value);
        }
        fields
    }

    fn object<'v>(
        self,
        entries: impl Iterator<Item = (&'v str, Value<'v>)>,
        api_type: &'static ApiType,
    ) -> Fields<'a> {
        let rules = TypeRules::of(api_type);
        let mut fields = Fields::new(self.arena);
        for (name, value) in entries.filter(|(_, value)| !value.is_unset()) {
            if let Some(rule) = rules.fields.iter().find(|rule| rule.field.name == name) {
                self.add_field(&mut fields, rule, value);
            }
        }
        for rule in rules.always_present.iter().map(|&at| &rules.fields[at]) {
            let is_known = rule.field.since.is_none_or(|since| since <= self.version);
            if !is_known || fields.has(rule.field.name) {
                continue;
            }
            match rule.empty_value {
                _ if rule.default.exists() => self.add_field(&mut fields, rule, rule.default),
                EmptyValue::Zero => fields.push(rule.field.name, self.zero(rule.field.shape)),
                _ => fields.push(rule.field.name, Null),
            }
        }
        computed::add_defaults(api_type.name(), &mut fields);
        fields
    }

    /// Adds a field, unless Go cannot tell its value from a missing one.
    fn add_field(self, fields: &mut Fields<'a>, rule: &FieldRule, value: Value<'_>) {
        let converted = self.value(value, rule.field.shape);
        let is_missing = match (rule.empty_value, rule.field.shape) {
            (EmptyValue::Omit, _) => matches!(converted, Bool(false) | Int(0) | Str("")),
            (EmptyValue::Zero, _) => {
                matches!(converted, Str("")) && !rule.default.raw_text().is_empty()
            }
            // This stands for an object without fields, such as a CRD's `subresources.status`.
            (_, Shape::Map(Shape::Any)) => false,
            (EmptyValue::Other, Shape::List(_) | Shape::Map(_)) => {
                value.is_collection() && !value.has_children()
            }
            (EmptyValue::Other, Shape::Scalar(ScalarType::Bytes)) => matches!(converted, Str("")),
            _ => false,
        };
        if !is_missing {
            fields.push(rule.field.name, converted);
        }
    }

    /// The value that Go has for a missing field of this type.
    fn zero(self, shape: Shape) -> CelValue<'a> {
        match shape {
            Shape::Object(api_type) => self.object(std::iter::empty(), api_type).finish(),
            Shape::Scalar(ScalarType::String | ScalarType::Bytes) => Str(""),
            Shape::Scalar(ScalarType::Quantity) => Str("0"),
            Shape::Scalar(ScalarType::Boolean) => Bool(false),
            Shape::Scalar(ScalarType::Time) | Shape::Any | Shape::List(_) | Shape::Map(_) => Null,
            Shape::Scalar(_) => Int(0),
        }
    }

    /// A value of the wrong type is converted as it is. Validation reports it.
    fn value(self, value: Value<'_>, shape: Shape) -> CelValue<'a> {
        let inner = match shape {
            Shape::List(inner) | Shape::Map(inner) => *inner,
            _ => Shape::Any,
        };
        match (value.kind(), shape) {
            (ValueKind::Map, Shape::Object(api_type)) => {
                self.object(value.entries(), api_type).finish()
            }
            (ValueKind::Map, _) => {
                let mut fields = Fields::new(self.arena);
                for (key, child) in value.entries() {
                    let converted = match inner {
                        // Limits and requests are rounded up to thousandths.
                        Shape::Scalar(ScalarType::Quantity) if quantity::is_below_milli(child) => {
                            Str("1m")
                        }
                        _ => self.value(child, inner),
                    };
                    fields.push(self.arena.alloc_str(key), converted);
                }
                fields.finish()
            }
            (ValueKind::Seq, _) => {
                let items = Vec::from_iter(value.items().map(|item| self.value(item, inner)));
                List(self.arena.alloc_slice_copy(&items))
            }
            (_, Shape::Scalar(ScalarType::Quantity))
                if let Some(text) = quantity::canonical_text(value) =>
            {
                self.string(&text)
            }
            // The API server accepts line breaks in base64, and writes none.
            (ValueKind::String, Shape::Scalar(ScalarType::Bytes)) => {
                self.string(&value.raw_text().replace(['\r', '\n'], ""))
            }
            (ValueKind::String, _) => self.string(value.raw_text()),
            (ValueKind::Bool, _) => Bool(value.as_bool() == Some(true)),
            _ => value.as_number().map_or_else(|| self.zero(shape), number),
        }
    }

    fn string(self, text: &str) -> CelValue<'a> {
        if self.hidden.has_placeholders && has_placeholder(text) {
            Unknown(PLACEHOLDER)
        } else if self.hidden.is_encrypted && secrets::is_sops_ciphertext(text) {
            Unknown("an encrypted value")
        } else {
            Str(self.arena.alloc_str(text))
        }
    }
}

/// `2.0` reaches the API server as the JSON `2`, and so is an integer.
fn number<'a>(number: Number) -> CelValue<'a> {
    number.as_i64().map_or(Double(number.as_f64()), Int)
}
