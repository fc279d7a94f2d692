//! The step behind the `slice` command. Unlike the `slice` step, it also takes documents that are
//! no resources.

use super::filter::Filter;
use crate::diagnostic::{Result, Severity};
use crate::functions::slice::Template;
use crate::functions::{Run, StreamStep};
use crate::stream::{ResourceId, Stream};

pub struct SliceAll {
    pub filter: Filter,
    pub template: Template,
    pub says_where_each_goes: bool,
}

impl StreamStep for SliceAll {
    fn apply(&self, stream: &mut Stream, _: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        for id in stream.ids().collect::<Vec<_>>() {
            let resource = &stream[id];
            if resource.is_blank() || resource.is_empty_list() {
                continue;
            }
            let file = if self.filter.accepts(resource)? {
                Some(self.template.file_name(resource)?)
            } else {
                None
            };
            if self.says_where_each_goes {
                run.sink.report(resource.diagnostic(
                    Severity::Info,
                    &[],
                    file.as_deref().unwrap_or("left out"),
                ));
            }
            if let Some(file) = file {
                stream.assign_file(id, file);
            }
        }
        Ok(())
    }
}
