//! The `slice` step, which assigns each resource to an output file.
//!
//! `step.rs` is the step itself. `template.rs` makes a file name from a Go template such as
//! `{{.kind | lower}}-{{.metadata.name}}.yaml`, and `template_functions.rs` has the functions that
//! a template can call. The `slice` command uses the same [`Template`].

mod step;
mod template;
mod template_functions;

pub use step::Slice;
pub use template::{Template, render_go_template};
pub use template_functions::normalized_name;
