//! A report for other programs.

use krm_yaml::{Node, write};

use super::report::{DiffReport, ReportedChange};

impl DiffReport {
    pub fn json(&self) -> String {
        let changes = Node::seq(self.changes.iter().map(to_map));
        write::json(Node::map([("changes", changes)]).value())
    }
}

fn to_map(change: &ReportedChange) -> Node {
    let mut map = Node::map([("type", Node::string(change.change_type.name()))]);
    if let Some(path) = &change.path {
        map.insert("path", Node::string(path.as_str()));
    }
    if let Some(old) = &change.old {
        map.insert("old", old.clone());
    }
    if let Some(new) = &change.new {
        map.insert("new", new.clone());
    }
    if change.is_immutable {
        map.insert("immutable", Node::plain("true"));
    }
    let resources = change.resources.iter().map(String::as_str);
    map.insert("resources", Node::seq(resources.map(Node::string)));
    map
}
