//! The fast scanner's entry point, which `read::parse` tries first for every document.
//!
//! It checks that the text has no unusual characters, so that the rest of the scanner need not
//! handle them. It then skips any `---` and reads the root, which must be a map or a list.

use std::ops::Range;

use foldhash::HashMap;

use super::cursor::Scanner;
use crate::read::builder::TreeBuilder;

/// Reads the document in `range` into `builder`. `None` means that the full parser must read it
/// instead, after the builder has been reset.
pub fn scan(text: &str, range: Range<usize>, builder: &mut TreeBuilder<'_>) -> Option<()> {
    if !is_ordinary_text(&text[range.clone()]) {
        return None;
    }
    let text = &text[..range.end];
    let start = range.start;
    let mut scanner = Scanner {
        text,
        bytes: text.as_bytes(),
        builder,
        at: start,
        end: start,
        indent: None,
        anchors: HashMap::default(),
    };
    if text[start..].starts_with("---") && scanner.is_blank(start + 3) {
        scanner.at += 3;
        scanner.finish_line()?;
    } else {
        scanner.find_content(start)?;
    }
    let Some(column) = scanner.indent else {
        return Some(());
    };
    if matches!(scanner.peek(), b'{' | b'[') {
        scanner.flow(0)?;
        scanner.finish_line()?;
    } else if !scanner.collection(column)? {
        return None;
    }
    let is_at_end = scanner.indent.is_none();
    is_at_end.then_some(())
}

/// Whether `text` is free of control characters, Unicode line breaks, byte order marks and CRs that
/// are not part of a CRLF.
fn is_ordinary_text(text: &str) -> bool {
    let bytes = text.as_bytes();
    // The loops have no early exit or short-circuit operator, so that the compiler vectorises them.
    let mut is_printable_ascii = true;
    for &byte in bytes {
        is_printable_ascii &= (b' '..=b'~').contains(&byte) | (byte == b'\n');
    }
    if is_printable_ascii {
        return true;
    }
    let (mut is_unusual, mut has_return) = (false, false);
    for &byte in bytes {
        let is_space = (byte == b'\n') | (byte == b'\r') | (byte == b'\t');
        is_unusual |= (byte > 0x7e) | ((byte < 0x20) & !is_space);
        has_return |= byte == b'\r';
    }
    if has_return && has_lone_return(bytes) {
        return false;
    }
    !is_unusual || text.chars().all(is_ordinary_character)
}

fn has_lone_return(bytes: &[u8]) -> bool {
    let mut is_found = bytes.ends_with(b"\r");
    for &[byte, next] in bytes.array_windows() {
        is_found |= (byte == b'\r') & (next != b'\n');
    }
    is_found
}

fn is_ordinary_character(character: char) -> bool {
    matches!(
        character,
        '\n' | '\r' | '\t' | ' '..='~' | '\u{a0}'..='\u{2027}' | '\u{202a}'..='\u{fefe}' | '\u{10000}'..
    )
}
