//! Kubernetes' named string formats in CEL, as in `format.dns1123Label().validate(self)`.

use super::library::Library;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure};
use crate::cel::value::CelValue::{self, Format, Str};
use crate::open_api_formats::has_format;
use crate::{KubeVersion, names};

pub const LIBRARY: Library = Library {
    functions: &[
        "format.named",
        "format.dns1123Label",
        "format.dns1123Subdomain",
        "format.dns1035Label",
        "format.qualifiedName",
        "format.dns1123LabelPrefix",
        "format.dns1123SubdomainPrefix",
        "format.dns1035LabelPrefix",
        "format.labelValue",
        "format.uri",
        "format.uuid",
        "format.byte",
        "format.date",
        "format.datetime",
    ],
    methods: &["validate"],
    call,
};

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let value = match (name, arguments) {
        ("format.named", [Str(name)]) => meter.optional(format_named(name)),
        // The result is an empty optional if the text has the format, or else a list of what is wrong.
        ("validate", &[Format(format), Str(text)]) => {
            meter.charge_bytes(text.len())?;
            let complaints = complaint(format, text).map(|why| meter.list(&[Str(why)]));
            meter.optional(complaints.transpose()?)
        }
        (_, []) => format_named(name.trim_start_matches("format.")).ok_or(Failure::NoOverload)?,
        _ => return Err(Failure::NoOverload),
    };
    meter.count(1);
    Ok(value)
}

fn format_named(name: &str) -> Option<CelValue<'static>> {
    let functions = LIBRARY.functions.iter();
    let mut formats = functions.filter_map(|function| function.strip_prefix("format."));
    formats
        .find(|format| *format == name && name != "named")
        .map(Format)
}

/// What is wrong with `text`, if it does not have the format.
fn complaint(format: &str, text: &str) -> Option<&'static str> {
    // A prefix, such as a `generateName`, may end with `-`.
    if let Some(of_whole_name) = format.strip_suffix("Prefix") {
        return match text.strip_suffix('-') {
            Some(start) if !start.is_empty() => complaint(of_whole_name, &format!("{start}a")),
            _ => complaint(of_whole_name, text),
        };
    }
    let rule = match format {
        "dns1123Label" => &names::DNS_LABEL,
        "dns1123Subdomain" => &names::RESOURCE_NAME,
        "dns1035Label" => &names::DNS_1035_LABEL,
        "qualifiedName" => &names::METADATA_KEY,
        "labelValue" => &names::LABEL_VALUE,
        _ => {
            let is_valid = has_format(text, format, KubeVersion::NEWEST);
            return (!is_valid).then_some("the string does not have this format");
        }
    };
    (!(rule.is_valid)(text)).then_some(rule.advice)
}
