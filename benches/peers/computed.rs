//! What an expression costs: each step with a value computed for each resource, beside the same step
//! with a constant.

use serde_json::{Value, json};

use super::timing::fastest;
use super::{RUN, job, prepare};

const SIZE: usize = 10_000;
const NAME: &str = "${{ object.metadata.name }}";

/// A step with a constant, and the same step with an expression.
struct StepPair {
    name: &'static str,
    constant: Value,
    computed: Value,
}

fn pair(name: &'static str, step: fn(&str) -> Value, constant: &str, computed: &str) -> StepPair {
    StepPair {
        name,
        constant: step(constant),
        computed: step(computed),
    }
}

fn pairs() -> Vec<StepPair> {
    let env = |value: &str| {
        let merge = json!({"env": [{"name": "SERVICE", "value": value}]});
        json!({"patch": {"at": "container", "merge": merge}})
    };
    let set = |value: &str| json!({"set": {"path": "$.metadata.annotations.id", "value": value}});
    let request = json!({"at": "container", "path": "$.resources.requests.cpu", "value": "10m"});
    let mut request_where = request.clone();
    request_where["where"] = "!has(object.lifecycle) && resource.metadata.name != 'db'".into();
    let label = json!({"set": {"tier": "web"}});
    vec![
        pair(
            "`labels`",
            |value| json!({"labels": {"set": {"id": value}}}),
            "a",
            NAME,
        ),
        pair(
            "`set`",
            set,
            "a",
            "${{ object.kind.lowerAscii() + '/' + object.metadata.name }}",
        ),
        pair(
            "`patch` at each container",
            env,
            "a",
            "${{ resource.metadata.name }}-${{ object.name }}",
        ),
        pair(
            "`rename`",
            |value| json!({"rename": {"suffix": value}}),
            "-blue",
            "-${{ object.metadata.name.substring(4) }}",
        ),
        StepPair {
            name: "`set` with `where`",
            constant: json!({"set": request}),
            computed: json!({"set": request_where}),
        },
        StepPair {
            name: "`select` with `cel`",
            constant: json!({"select": {"kind": "Service"}, "labels": label}),
            computed: json!({"select": {"cel": "object.spec.ports.exists(p, p.port == 80)"}, "labels": label}),
        },
    ]
}

fn time(step: &Value, size: usize, runs: usize) -> f64 {
    let folder = prepare(&job("", json!([step])), size);
    fastest(RUN, folder.path(), runs)
}

pub fn print_table() {
    println!(
        "\n| Step, on {SIZE} resources | With a constant | With an expression | At 10× the input |\
        \n|---|---|---|---|"
    );
    for pair in pairs() {
        let constant = time(&pair.constant, SIZE, 10);
        let computed = time(&pair.computed, SIZE, 10);
        let growth = time(&pair.computed, 10 * SIZE, 3) / computed;
        println!(
            "| {} | {constant:.0} ms | {:.2}× | {growth:.1}× |",
            pair.name,
            computed / constant
        );
    }
}
