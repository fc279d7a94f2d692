//! [`Policy`] and [`Binding`]: a ValidatingAdmissionPolicy with its expressions compiled, and a
//! ValidatingAdmissionPolicyBinding.
//!
//! Reading them reports nothing. Validate the resources first, and read only those that pass.

use std::collections::{BTreeSet, HashMap};

use krm_yaml::{Path, Segment, Value};

use super::matching::MatchResources;
use crate::Identity;
use crate::cel::{CelParseError, Expression, FieldNames};
use crate::label_query::LabelQuery;

const GROUP: &str = "admissionregistration.k8s.io";

pub struct Policy {
    pub name: String,
    pub(super) constraints: MatchResources,
    /// With `failurePolicy: Ignore`, an expression that fails lets the resource pass.
    pub(super) ignores_failures: bool,
    /// It has only a kind and an API version.
    pub(super) param_kind: Option<Identity>,
    pub(super) variables: Vec<(String, Expression)>,
    pub(super) match_conditions: Vec<PolicyExpression>,
    pub(super) validations: Vec<PolicyValidation>,
    pub(super) audit_annotations: Vec<PolicyExpression>,
}

pub(super) struct PolicyExpression {
    /// Where it is in the policy's `spec`, such as `validations[2]`.
    pub place: String,
    pub expression: Expression,
    pub reads: PolicyReads,
}

/// What an expression reads, itself or through the policy's variables.
#[derive(Clone, Default)]
pub(super) struct PolicyReads {
    /// The fields of `object`.
    pub fields: BTreeSet<Vec<String>>,
    pub has_params: bool,
}

pub(super) struct PolicyValidation {
    pub condition: PolicyExpression,
    pub message_expression: Option<PolicyExpression>,
    /// The `message`, or else one that quotes the expression.
    pub message: String,
}

impl Policy {
    pub fn is_kind_of(identity: &Identity) -> bool {
        identity.is("ValidatingAdmissionPolicy", GROUP)
    }

    pub fn compile(root: Value<'_>) -> Result<Self, CelParseError> {
        let spec = root.get("spec");
        let mut compiler = PolicyCompiler::default();
        let mut variables = Vec::new();
        for variable in spec.get("variables").items() {
            let name = variable.get("name").raw_text();
            let compiled = compiler.compile(variable.get("expression"), String::new())?;
            compiler.reads_of_variables.insert(name, compiled.reads);
            variables.push((name.to_owned(), compiled.expression));
        }
        let compile_list = |list, key| -> Result<Vec<_>, CelParseError> {
            let items = spec.get(list).items().enumerate();
            items
                .map(|(index, item)| compiler.compile(item.get(key), format!("{list}[{index}]")))
                .collect()
        };
        let conditions = compile_list("validations", "expression")?;
        let validations = conditions.into_iter().zip(spec.get("validations").items());
        let param_kind = spec.get("paramKind");
        Ok(Self {
            name: root.get("metadata").get("name").raw_text().to_owned(),
            constraints: MatchResources::read(spec.get("matchConstraints")),
            ignores_failures: spec.get("failurePolicy").raw_text() == "Ignore",
            param_kind: param_kind.is_map().then(|| Identity::of(param_kind)),
            variables,
            match_conditions: compile_list("matchConditions", "expression")?,
            validations: validations
                .map(|(condition, item)| compiler.validation(condition, item))
                .collect::<Result<_, _>>()?,
            audit_annotations: compile_list("auditAnnotations", "valueExpression")?,
        })
    }
}

#[derive(Default)]
struct PolicyCompiler<'a> {
    reads_of_variables: HashMap<&'a str, PolicyReads>,
}

impl PolicyCompiler<'_> {
    fn compile(&self, text: Value<'_>, place: String) -> Result<PolicyExpression, CelParseError> {
        let expression = Expression::parse(text.raw_text(), FieldNames::Plain)?;
        let mut reads = PolicyReads {
            fields: expression.uses_of("object").map(<[_]>::to_vec).collect(),
            has_params: expression.uses_of("params").next().is_some(),
        };
        let names = expression.uses_of("variables").filter_map(<[_]>::first);
        for name in BTreeSet::from_iter(names) {
            if let Some(of_variable) = self.reads_of_variables.get(name.as_str()) {
                reads.fields.extend(of_variable.fields.iter().cloned());
                reads.has_params |= of_variable.has_params;
            }
        }
        Ok(PolicyExpression {
            place,
            expression,
            reads,
        })
    }

    fn validation(
        &self,
        condition: PolicyExpression,
        item: Value<'_>,
    ) -> Result<PolicyValidation, CelParseError> {
        let message = match item.get("message").raw_text().trim() {
            "" => {
                let words = item.get("expression").raw_text().split_whitespace();
                format!("fails `{}`", Vec::from_iter(words).join(" "))
            }
            message => message.to_owned(),
        };
        let text = Some(item.get("messageExpression")).filter(|text| !text.raw_text().is_empty());
        let compile = |text| self.compile(text, condition.place.clone());
        Ok(PolicyValidation {
            message_expression: text.map(compile).transpose()?,
            condition,
            message,
        })
    }
}

impl PolicyReads {
    /// The field of the resource `root` to report a failure at: the one that holds all the fields
    /// that are read and exist. Nearly every policy tests `kind`, so that does not count.
    pub fn common_field(&self, root: Value<'_>) -> Path {
        let mut common: Option<&[String]> = None;
        let mut previous: &[String] = &[];
        // In this order, a field comes directly after those inside it.
        for field in self.fields.iter().rev() {
            let value = field.iter().fold(root, |value, key| value.get(key));
            if !value.exists() || *field == ["kind"] || previous.starts_with(field) {
                continue;
            }
            let shared = common.unwrap_or(field).iter().zip(field);
            let length = shared.take_while(|(left, right)| left == right).count();
            (common, previous) = (Some(&field[..length]), field);
        }
        let keys = common.unwrap_or_default().iter().cloned();
        keys.map(Segment::from).collect()
    }
}

pub struct Binding {
    pub name: String,
    pub policy_name: String,
    pub(super) action: BindingAction,
    pub(super) resources: MatchResources,
    pub(super) param_ref: Option<ParamRef>,
}

/// What `validationActions` does with a resource that fails.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BindingAction {
    Deny,
    Warn,
    /// Only the cluster's audit log shows it.
    Audit,
}

pub(super) struct ParamRef {
    /// Empty if `selector` chooses the parameters.
    pub name: String,
    /// Empty for the namespace of the resource that is checked.
    pub namespace: String,
    pub selector: LabelQuery,
    /// `parameterNotFoundAction: Deny`
    pub is_required: bool,
}

impl Binding {
    pub fn is_kind_of(identity: &Identity) -> bool {
        identity.is("ValidatingAdmissionPolicyBinding", GROUP)
    }

    pub fn read(root: Value<'_>) -> Self {
        let spec = root.get("spec");
        let has_action = |wanted| {
            let mut actions = spec.get("validationActions").items();
            actions.any(|action| action.raw_text() == wanted)
        };
        let param_ref = spec.get("paramRef");
        Self {
            name: root.get("metadata").get("name").raw_text().to_owned(),
            policy_name: spec.get("policyName").raw_text().to_owned(),
            action: if has_action("Deny") {
                BindingAction::Deny
            } else if has_action("Warn") {
                BindingAction::Warn
            } else {
                BindingAction::Audit
            },
            resources: MatchResources::read(spec.get("matchResources")),
            param_ref: param_ref.is_map().then(|| ParamRef {
                name: param_ref.get("name").raw_text().to_owned(),
                namespace: param_ref.get("namespace").raw_text().to_owned(),
                selector: LabelQuery::of_selector(param_ref.get("selector")),
                is_required: param_ref.get("parameterNotFoundAction").raw_text() == "Deny",
            }),
        }
    }
}

/// Whether the API server applies no policy to this kind, so that a broken policy cannot stand in
/// the way of its own repair.
pub(super) fn is_exempt(identity: &Identity) -> bool {
    identity.group() == GROUP && identity.kind().contains("AdmissionPolicy")
}
