//! Fills the parameters of an ApplicationSet's generator into a template, in either of its syntaxes.
//!
//! With `goTemplate: true`, each string is a Go template over a nested map: `{{ .path.basename }}`.
//! Otherwise each `{{path.basename}}` is looked up in a flat map, and stays if it is not there.

use krm_yaml::{Node, Value};

use crate::functions::slice::render_go_template;
use crate::repo::recipe::Obstacle;

#[derive(Clone, Copy, PartialEq)]
pub enum TemplateSyntax {
    Go,
    Plain,
}

impl TemplateSyntax {
    /// Fills in every string and key of `template`.
    pub fn fill(self, template: Value<'_>, parameters: Value<'_>) -> Result<Node, Obstacle> {
        if template.is_map() {
            let entries = template.entries().map(|(key, child)| {
                Ok((
                    self.fill_text(key, parameters)?,
                    self.fill(child, parameters)?,
                ))
            });
            return Ok(
                Node::map(entries.collect::<Result<Vec<_>, Obstacle>>()?).in_place_of(template)
            );
        }
        if template.is_seq() {
            let items = template.items().map(|item| self.fill(item, parameters));
            return Ok(Node::seq(items.collect::<Result<Vec<_>, _>>()?).in_place_of(template));
        }
        Ok(match template.as_str().filter(|text| text.contains("{{")) {
            Some(text) => Node::string(self.fill_text(text, parameters)?).in_place_of(template),
            None => template.to_node(),
        })
    }

    pub fn fill_text(self, mut text: &str, parameters: Value<'_>) -> Result<String, Obstacle> {
        if self == Self::Go && text.contains("{{") {
            return render_go_template(text, parameters).map_err(|why| {
                Obstacle::not_followed(format!("its template cannot be filled in here: {why}"))
            });
        }
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once("{{")
            && let Some((tag, after)) = rest.split_once("}}")
        {
            filled += before;
            match parameters.get(tag.trim()).text() {
                Some(value) => filled += value,
                None => filled.extend(["{{", tag, "}}"]),
            }
            text = after;
        }
        Ok(filled + text)
    }

    /// Parameters in the shape that this syntax reads.
    pub fn shaped(self, nested: Value<'_>) -> Node {
        match self {
            Self::Go => nested.to_node(),
            Self::Plain => flattened(nested),
        }
    }
}

/// `{a: {b: [x]}}` as `{a.b.0: x}`.
pub fn flattened(nested: Value<'_>) -> Node {
    let mut flat = Node::empty_map();
    nested.walk_scalars(|trail, scalar| {
        let path = trail.path();
        let keys: Vec<_> = path
            .iter()
            .map(|segment| match segment {
                krm_yaml::Segment::Index(index) => index.to_string(),
                key => key.key().unwrap_or_default().to_owned(),
            })
            .collect();
        flat.insert(&keys.join("."), Node::string(scalar.raw_text()));
    });
    flat
}
