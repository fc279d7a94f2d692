//! The API server's rules for the content of ConfigMaps and Secrets: the size limit, and the keys
//! that each `type` of Secret requires. `by_type.rs` registers each function for its kind.

use crate::base64;
use crate::validation::cursor::Cursor;

/// Refuses values that together exceed 1 MiB. `plain` and `encoded` name the fields that hold plain
/// text and base64; base64 counts with its decoded size.
fn check_size(resource: Cursor<'_>, plain: &str, encoded: &str) {
    const MAX_BYTES: usize = 1 << 20;
    let texts_in = |field| {
        resource
            .value
            .get(field)
            .entries()
            .map(|(_, value)| value.raw_text())
    };
    let digits = |text: &str| text.bytes().filter(|byte| !b"=\r\n".contains(byte)).count();
    let plain_bytes: usize = texts_in(plain).map(str::len).sum();
    let encoded_bytes: usize = texts_in(encoded).map(|text| digits(text) * 3 / 4).sum();
    if plain_bytes + encoded_bytes > MAX_BYTES {
        resource
            .get("data")
            .refuse("the values together are over the limit of 1 MiB");
    }
}

/// Refuses a ConfigMap that is too large, or has the same key in `data` and `binaryData`.
pub fn check_config_map(config_map: Cursor<'_>) {
    let (data, binary) = (config_map.get("data"), config_map.get("binaryData"));
    if data.is_unchanged() && binary.is_unchanged() {
        return;
    }
    check_size(config_map, "data", "binaryData");
    for (key, value) in binary.entries() {
        if data.get(key).exists() {
            value.refuse("`data` has this key too");
        }
    }
}

/// Refuses a Secret that is too large, or lacks what its `type` requires, such as `tls.crt` and
/// `tls.key` for `kubernetes.io/tls`.
pub fn check_secret(secret: Cursor<'_>) {
    let (secret_type, data, plain) = (
        secret.get("type"),
        secret.get("data"),
        secret.get("stringData"),
    );
    if !(data.is_unchanged() && plain.is_unchanged()) {
        check_size(secret, "stringData", "data");
    }
    // A key in `stringData` overrides the same key in `data`.
    let entry = |key| {
        if plain.get(key).exists() {
            plain.get(key)
        } else {
            data.get(key)
        }
    };
    let require = |key| {
        if !entry(key).exists() {
            data.get(key).refuse(format!(
                "a Secret of the type {} needs this key",
                secret_type.string()
            ));
        }
    };
    let require_json = |key| {
        require(key);
        let bytes = match plain.get(key).text() {
            Some(text) => Some(text.as_bytes().to_vec()),
            None => data.get(key).text().and_then(base64::server_bytes),
        };
        let is_object = |bytes: &[u8]| {
            serde_json::from_slice::<serde_json::Value>(bytes).is_ok_and(|json| json.is_object())
        };
        if bytes.is_some_and(|bytes| !is_object(&bytes)) {
            entry(key).invalid("does not hold a JSON object");
        }
    };
    match secret_type.string() {
        "kubernetes.io/tls" => {
            require("tls.crt");
            require("tls.key");
        }
        "kubernetes.io/ssh-auth" if !entry("ssh-privatekey").is_given() => {
            entry("ssh-privatekey")
                .refuse("a Secret of the type kubernetes.io/ssh-auth needs a value for this key");
        }
        "kubernetes.io/basic-auth" if !entry("username").exists() => require("password"),
        "kubernetes.io/dockercfg" => require_json(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => require_json(".dockerconfigjson"),
        "kubernetes.io/service-account-token" => {
            let account = secret
                .get("metadata")
                .get("annotations")
                .get("kubernetes.io/service-account.name");
            if !account.is_given() {
                account.refuse("a service account token needs this annotation");
            }
        }
        _ => {}
    }
}
