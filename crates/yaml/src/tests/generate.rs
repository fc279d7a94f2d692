//! Generates random YAML text for the property tests in `random.rs`.
//!
//! The text mixes block and flow style, JSON, every kind of scalar, comments, anchors, merge keys
//! and line endings. Most of it is valid, but not all. In the methods, `indent` is the current
//! column and `depth` is how many more levels may be nested.

use fastrand::Rng;

struct Anchor {
    name: String,
    /// Whether the anchored node is a block map, and so can be used in a `<<`.
    is_map: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum OutputSyntax {
    Yaml,
    Json,
}

#[derive(Clone, Copy, PartialEq)]
enum ParentKind {
    Map,
    Seq,
}

struct RandomYaml<'r> {
    rng: &'r mut Rng,
    out: String,
    /// The anchors that an alias may refer to: those whose nodes are complete.
    anchors: Vec<Anchor>,
    has_anchors: bool,
    /// Whether to use syntax that only the full parser reads, such as tags and `?` keys.
    uses_rare_syntax: bool,
}

/// Generates an input of one or two documents.
pub fn stream(rng: &mut Rng) -> String {
    let (has_anchors, uses_rare_syntax) = (rng.bool(), rng.bool());
    let mut generator = RandomYaml {
        rng,
        out: String::new(),
        anchors: Vec::new(),
        has_anchors,
        uses_rare_syntax,
    };
    for number in 0..generator.rng.usize(1..3) {
        generator.anchors.clear();
        if number > 0 || generator.rng.bool() {
            generator.put(&["---\n", "--- # note\n", "---\n# head\n\n"]);
        }
        match generator.rng.u8(..8) {
            0 => generator.flow_collection(0, 3, OutputSyntax::Json),
            1 => generator.flow_collection(0, 3, OutputSyntax::Yaml),
            2 => generator.seq(0, 3),
            _ => generator.map(0, 3),
        }
        generator.put(if uses_rare_syntax {
            &["\n", "\n...\n", "\n# tail\n"]
        } else {
            &["\n", "\n\n", "\n# tail\n"]
        });
    }
    let text = generator.out;
    match rng.u8(..12) {
        0..3 => text.replace('\n', "\r\n"),
        3 => text.trim_end_matches('\n').to_owned(),
        _ => text,
    }
}

impl RandomYaml<'_> {
    /// Appends one of `choices`, at random. Repeating a choice makes it more likely.
    fn put(&mut self, choices: &[&str]) {
        self.out.push_str(choices[self.rng.usize(..choices.len())]);
    }

    fn sometimes(&mut self, one_in: u8) -> bool {
        self.rng.u8(..one_in) == 0
    }

    fn line(&mut self, indent: usize) {
        self.out.push('\n');
        self.out.push_str(&" ".repeat(indent));
    }

    /// Starts the line of the next entry, sometimes after blank lines and comments.
    fn next_entry(&mut self, indent: usize) {
        while self.sometimes(5) {
            let column = self.rng.usize(..=indent);
            self.line(column);
            self.put(&["", "# comment", "# key: value"]);
        }
        self.line(indent);
    }

    /// Sometimes appends a comment or a trailing space.
    fn comment(&mut self) {
        self.put(&["", "", "", " # why", "   # a: [b", " "]);
    }

    fn key(&mut self, number: usize) {
        let key = [
            format!("k{number}"),
            format!("\"k{number}\""),
            format!("'k {number}'"),
            format!("a.b/c-{number}"),
            format!(r#""k:{{\"n\":{number}}}""#),
        ];
        self.put(&[
            &key[0], &key[0], &key[0], &key[1], &key[2], &key[3], &key[4],
        ]);
    }

    fn map(&mut self, indent: usize, depth: usize) {
        let maps: Vec<_> = self
            .anchors
            .iter()
            .filter(|anchor| anchor.is_map)
            .map(|anchor| format!("*{}", anchor.name))
            .collect();
        if !maps.is_empty() && self.sometimes(3) {
            self.put(&[
                &format!("<<: {}", maps[0]),
                &format!("<<: [{}]", maps.join(", ")),
            ]);
            self.next_entry(indent);
        }
        for number in 0..self.rng.usize(1..5) {
            if number > 0 {
                self.next_entry(indent);
            }
            if self.uses_rare_syntax && self.sometimes(15) {
                self.out.push_str("? ");
                self.key(number);
                if self.sometimes(3) {
                    continue;
                }
                self.line(indent);
            } else {
                self.key(number);
            }
            self.out.push(':');
            self.value(indent, depth, ParentKind::Map);
        }
    }

    fn seq(&mut self, indent: usize, depth: usize) {
        for number in 0..self.rng.usize(1..4) {
            if number > 0 {
                self.next_entry(indent);
            }
            self.out.push('-');
            self.value(indent, depth, ParentKind::Seq);
        }
    }

    /// Appends a random value after the `:` or `-` of a block entry.
    fn value(&mut self, indent: usize, depth: usize, parent: ParentKind) {
        if !self.anchors.is_empty() && self.sometimes(6) {
            let alias = format!(
                " *{}",
                self.anchors[self.rng.usize(..self.anchors.len())].name
            );
            self.out.push_str(&alias);
            return self.comment();
        }
        let anchor =
            (self.has_anchors && self.sometimes(4)).then(|| format!("a{}", self.out.len()));
        if let Some(name) = &anchor {
            self.out.extend([" &", name]);
        }
        let choice = self.rng.u8(..if depth == 0 { 6 } else { 12 });
        match choice {
            0 => self.comment(),
            1 => self.block_scalar(indent),
            2 => self.folded_scalar(indent),
            3..=6 => {
                self.put(&[" ", " ", "   "]);
                if choice == 6 {
                    self.flow_collection(indent + 1, depth, OutputSyntax::Yaml);
                } else if self.uses_rare_syntax && self.sometimes(10) {
                    self.put(&["!!str 12", "!!str word"]);
                } else {
                    self.scalar(OutputSyntax::Yaml);
                }
                self.comment();
            }
            _ => {
                let is_map = choice < 10;
                let inner = indent
                    + self
                        .rng
                        .usize(usize::from(is_map || parent == ParentKind::Seq)..5);
                let is_compact = parent == ParentKind::Seq
                    && anchor.is_none()
                    && inner > indent + 1
                    && !self.sometimes(4);
                if is_compact {
                    self.out.push_str(&" ".repeat(inner - indent - 1));
                } else {
                    self.comment();
                    self.next_entry(inner);
                }
                if is_map {
                    self.map(inner, depth - 1);
                } else {
                    self.seq(inner, depth - 1);
                }
            }
        }
        if let Some(name) = anchor {
            self.anchors.push(Anchor {
                name,
                is_map: (7..10).contains(&choice),
            });
        }
    }

    /// Appends a plain or quoted scalar that spans several lines.
    fn folded_scalar(&mut self, indent: usize) {
        let pad = " ".repeat(indent + 2);
        let styles = [
            format!(" one two\n{pad}three\n\n{pad}four"),
            format!(" \"one \\\n{pad}two\\n\n{pad}three\""),
            format!("\n{pad}'below\n{pad}it'"),
        ];
        self.put(&[&styles[0], &styles[1], &styles[2]]);
        self.comment();
    }

    fn block_scalar(&mut self, indent: usize) {
        self.put(&[" |", " >"]);
        self.put(&["", "", "-", "+"]);
        let step = self.rng.usize(1..5);
        if self.uses_rare_syntax {
            self.put(&["", "", &step.to_string()]);
            self.comment();
        }
        self.line(indent + step);
        self.out.push_str("first line");
        for _ in 0..self.rng.u8(..4) {
            self.line(indent + step);
            self.put(&[
                "more text",
                "  deeper",
                "",
                "# no comment",
                "key: value",
                "trailing  ",
            ]);
        }
    }

    fn scalar(&mut self, syntax: OutputSyntax) {
        self.put(if syntax == OutputSyntax::Json {
            &[
                "\"a\"",
                "1",
                "-2.5",
                "true",
                "null",
                "\"x\\n\\u00e9\"",
                "\"\\b\\f\\/\"",
                "\"\"",
            ]
        } else {
            &[
                "word",
                "two words",
                "12",
                "-3",
                "true",
                "null",
                "~",
                "'single'",
                "'it''s'",
                "\"double\"",
                "\"a\\tb\"",
                "a:b",
                "é",
                "--flag=x",
                "a#b",
            ]
        });
    }

    fn flow_collection(&mut self, indent: usize, depth: usize, syntax: OutputSyntax) {
        let is_json = syntax == OutputSyntax::Json;
        let (is_map, is_multiline) = (self.rng.bool(), self.sometimes(3));
        self.out.push(if is_map { '{' } else { '[' });
        let count = self.rng.usize(..4);
        for number in 0..count {
            if is_multiline {
                self.line(indent + 2);
            } else {
                self.put(&["", " "]);
            }
            if is_map && is_json {
                self.put(&[&format!("\"k{number}\": "), &format!("\"k{number}\":")]);
            } else if is_map || (self.uses_rare_syntax && !is_json && self.sometimes(12)) {
                self.key(number);
                self.out.push_str(": ");
            }
            self.flow_value(indent + 2, depth, syntax);
            if number + 1 < count || (!is_json && self.sometimes(6)) {
                self.out.push(',');
            }
            if is_multiline && self.uses_rare_syntax && !is_json {
                self.comment();
            }
        }
        if is_multiline {
            self.line(indent);
        }
        self.out.push(if is_map { '}' } else { ']' });
    }

    fn flow_value(&mut self, indent: usize, depth: usize, syntax: OutputSyntax) {
        let may_use_anchors = self.has_anchors && syntax == OutputSyntax::Yaml;
        if may_use_anchors
            && self.sometimes(6)
            && let Some(anchor) = self.anchors.last()
        {
            return self.out.extend(["*", &anchor.name]);
        }
        let anchor = (may_use_anchors && self.sometimes(6)).then(|| format!("a{}", self.out.len()));
        if let Some(name) = &anchor {
            self.out.extend(["&", name, " "]);
        }
        if depth > 0 && self.sometimes(3) {
            self.flow_collection(indent, depth - 1, syntax);
        } else {
            self.scalar(syntax);
        }
        let is_map = false;
        self.anchors
            .extend(anchor.map(|name| Anchor { name, is_map }));
    }
}
