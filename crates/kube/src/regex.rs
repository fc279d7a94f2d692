//! Regular expressions in Go's syntax (RE2), as CRD patterns, CEL rules and kustomize use them.
//!
//! A pattern is checked by Go's rules and translated for the `regex` crate, whose own syntax
//! differs in many details. In that crate, `\w` matches more than ASCII, `&&` in a class is an
//! operator, and `a{2000}` is allowed. [`GoRegex`] is the entry point; `Translator` does the
//! parsing.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use super::mentions::split_digits;

/// Go's limit on a count such as `{1,64}`, and on the product of nested counts.
const MAX_COUNT: usize = 1000;
/// Go's limit on how deeply repetitions may be nested.
const MAX_NESTING: usize = 1000;

/// Character classes in the syntax of the `regex` crate.
const ASCII: &str = r"[\x00-\x7f]";
const NO_CHARACTER: &str = r"[^\x00-\x{10ffff}]";

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// The reason why Go rejects a pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct RegexError(&'static str);

impl fmt::Display for RegexError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for RegexError {}

type RegexResult<T> = Result<T, RegexError>;

/// A pattern that Go accepts. It is compiled only when it is first used.
pub struct GoRegex {
    pattern: String,
    /// Roughly how many copies of sub-patterns the compiler makes to expand counts such as `{900}`.
    /// It measures the cost of compiling.
    copies: usize,
    /// The regex for ASCII-only text. Here and below, `None` means too large to compile.
    for_ascii: OnceCell<Option<Regex>>,
    for_unicode: OnceCell<Option<Regex>>,
}

impl GoRegex {
    pub fn new(pattern: &str) -> RegexResult<Self> {
        Ok(Self {
            pattern: pattern.to_owned(),
            copies: Translator::run(pattern, None)?.total_copies,
            for_ascii: OnceCell::new(),
            for_unicode: OnceCell::new(),
        })
    }

    /// Like [`Self::new`], with a cache per thread, as one pattern is usually tried on many values.
    pub fn cached(pattern: &str) -> RegexResult<Rc<Self>> {
        const CACHE_SIZE: usize = 512;
        thread_local! {
            static CACHE: RefCell<HashMap<String, RegexResult<Rc<GoRegex>>>> = RefCell::default();
        }
        CACHE.with_borrow_mut(|cache| {
            if let Some(known) = cache.get(pattern) {
                return known.clone();
            }
            if cache.len() == CACHE_SIZE {
                cache.clear();
            }
            let parsed = Self::new(pattern).map(Rc::new);
            cache.insert(pattern.to_owned(), parsed.clone());
            parsed
        })
    }

    /// A regex that behaves like Go's on `text`, though not necessarily on other text. `None` if it
    /// is too large to compile.
    ///
    /// `\p{L}{1,253}` would take megabytes, because each copy of the class lists every Unicode
    /// letter. So classes are restricted to ASCII or, if need be, to the characters of `text`.
    pub fn for_text(&self, text: &str) -> Option<Cow<'_, Regex>> {
        const SIZE_LIMIT: usize = 10 << 20;
        let compile = |alphabet| self.compile(alphabet, SIZE_LIMIT);
        if text.is_ascii() {
            let regex = self.for_ascii.get_or_init(|| compile(Some(ASCII)));
            return regex.as_ref().map(Cow::Borrowed);
        }
        if let Some(regex) = self.for_unicode.get_or_init(|| compile(None)) {
            return Some(Cow::Borrowed(regex));
        }
        let characters: BTreeSet<char> = text.chars().collect();
        let members: String = characters.into_iter().map(escaped).collect();
        compile(Some(&format!("[{members}]"))).map(Cow::Owned)
    }

    /// An estimate of the compilation work that [`Self::for_text`] would do: about 900 for
    /// `a{900}`, or 0 if the regex is already compiled.
    pub fn copies_to_compile(&self, text: &str) -> usize {
        let compiled = if text.is_ascii() {
            &self.for_ascii
        } else {
            &self.for_unicode
        };
        match compiled.get() {
            Some(Some(_)) => 0,
            _ => self.copies,
        }
    }

    /// A regex that behaves like Go's on any text. `None` if it is too large to compile.
    pub fn for_any_text(&self) -> Option<Regex> {
        const SIZE_LIMIT: usize = 100 << 20;
        self.compile(None, SIZE_LIMIT)
    }

    /// `alphabet`, if given, is a class to which all classes in the pattern are restricted.
    fn compile(&self, alphabet: Option<&str>, size_limit: usize) -> Option<Regex> {
        let translated = Translator::run(&self.pattern, alphabet).ok()?.output;
        let mut builder = RegexBuilder::new(&translated);
        builder.size_limit(size_limit).build().ok()
    }
}

/// The flags that `(?i)`, `(?m)`, `(?s)` and `(?U)` set.
#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_matches_newline: bool,
    lazy: bool,
}

/// An operand: a character, class or group, which `*`, `+`, `?` or a count may follow.
#[derive(Clone, Copy)]
struct Repeatable {
    /// The operand's byte offset in the translated pattern.
    start: usize,
    /// The largest product of nested counts in the operand: 6 for `(a{2}){3}`.
    copies: usize,
    /// How many repetition operators have been applied to the operand.
    repetitions: usize,
}

/// A group whose `)` has not been read yet.
struct OpenGroup {
    operand: Repeatable,
    /// The flags to restore when the group closes.
    flags_outside: Flags,
}

/// Parses a pattern as Go does, and writes the equivalent for the `regex` crate. Flags are applied
/// to each operand rather than copied to the output. Groups lose their names, because no caller
/// reads captures.
struct Translator<'a> {
    /// The part of the pattern that has not been read yet.
    rest: &'a str,
    output: String,
    /// If given, a class of all the characters that the text to be matched may contain.
    alphabet: Option<&'a str>,
    flags: Flags,
    groups: Vec<OpenGroup>,
    /// The operand to which a following repetition would apply.
    last_operand: Option<Repeatable>,
    total_copies: usize,
    /// Set to false once a search finds no `:]`, so that the pattern is not searched again.
    may_have_posix_class: bool,
}

impl<'a> Translator<'a> {
    fn run(pattern: &'a str, alphabet: Option<&'a str>) -> RegexResult<Self> {
        let mut translator = Self {
            rest: pattern,
            output: String::new(),
            alphabet,
            flags: Flags::default(),
            groups: Vec::new(),
            last_operand: None,
            total_copies: 0,
            may_have_posix_class: true,
        };
        let mut follows_repetition = false;
        while !translator.rest.is_empty() {
            let count = translator.take_repetition()?;
            match count {
                Some(_) if follows_repetition => {
                    return Err(RegexError(
                        "one repetition cannot follow another, as in `a++` or `a{2}{3}`",
                    ));
                }
                Some(count) => translator.repeat(count)?,
                None => translator.translate_token()?,
            }
            follows_repetition = count.is_some();
        }
        if !translator.groups.is_empty() {
            return Err(RegexError("a `(` is not closed"));
        }
        Ok(translator)
    }

    /// Consumes `prefix` if the rest of the pattern starts with it, and returns whether it did.
    fn take(&mut self, prefix: &str) -> bool {
        let after = self.rest.strip_prefix(prefix);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn take_character(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let first = characters.next();
        self.rest = characters.as_str();
        first
    }

    /// Consumes everything up to and including `end`, and returns the text before `end`.
    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(taken)
    }

    fn push_operand(&mut self, text: &str) {
        self.finish_operand();
        self.last_operand = Some(Repeatable {
            start: self.output.len(),
            copies: 1,
            repetitions: 0,
        });
        if self.flags.ignore_case {
            self.output.extend(["(?i:", text, ")"]);
        } else {
            self.output.push_str(text);
        }
    }

    fn push_class(&mut self, class: &str) {
        match self.alphabet {
            Some(alphabet) => self.push_operand(&format!("[{class}&&{alphabet}]")),
            None => self.push_operand(class),
        }
    }

    fn translate_token(&mut self) -> RegexResult<()> {
        if let Some(class) = self.take_class_escape()? {
            self.push_class(&class);
            return Ok(());
        }
        match self.take_character() {
            Some('(') => self.open_group()?,
            Some(')') => self.close_group()?,
            Some('|') => {
                self.output.push('|');
                self.finish_operand();
            }
            Some('^') if self.flags.multi_line => self.push_operand("(?m:^)"),
            Some('$') if self.flags.multi_line => self.push_operand("(?m:$)"),
            Some('^') => self.push_operand("^"),
            Some('$') => self.push_operand("$"),
            Some('.') if self.flags.dot_matches_newline => self.push_class(r"[\s\S]"),
            Some('.') => self.push_class(r"[^\n]"),
            Some('[') => {
                let class = self.take_bracket_class()?;
                self.push_class(&class);
            }
            Some('\\') => self.translate_escape()?,
            Some(character) => self.push_operand(&escaped(character)),
            None => {}
        }
        Ok(())
    }

    /// Translates the text after a backslash, outside a class.
    fn translate_escape(&mut self) -> RegexResult<()> {
        let assertions = [
            ("A", "^"),
            ("z", "$"),
            ("b", r"(?-u:\b)"),
            ("B", r"(?-u:\B)"),
        ];
        if let Some((_, assertion)) = assertions.iter().find(|(letter, _)| self.take(letter)) {
            self.push_operand(assertion);
        } else if self.take("Q") {
            let quoted = self.take_until(r"\E");
            let quoted = quoted.unwrap_or_else(|| std::mem::take(&mut self.rest));
            for character in quoted.chars() {
                self.push_operand(&escaped(character));
            }
        } else {
            let code = self.take_escaped_code()?;
            self.push_operand(&format!("[{}]", class_range(code, code)));
        }
        Ok(())
    }
}

/// How often an operand may occur. `*` is a count from 0 with no maximum.
#[derive(Clone, Copy)]
struct Count {
    min: usize,
    max: Option<usize>,
}

/// Repetitions and groups.
impl Translator<'_> {
    /// Consumes `*`, `+`, `?` or a count such as `{2,5}`, if one comes next.
    fn take_repetition(&mut self) -> RegexResult<Option<Count>> {
        for (operator, min, max) in [("*", 0, None), ("+", 1, None), ("?", 0, Some(1))] {
            if self.take(operator) {
                return Ok(Some(Count { min, max }));
            }
        }
        // A brace that does not start a valid count is an ordinary character.
        let Some((count, rest)) = split_count(self.rest) else {
            return Ok(None);
        };
        self.rest = rest;
        if count.max.is_some_and(|max| max < count.min) {
            return Err(RegexError("a count's minimum is above its maximum"));
        }
        Ok(Some(count))
    }

    /// Applies a repetition to the last operand.
    fn repeat(&mut self, Count { min, max }: Count) -> RegexResult<()> {
        let Some(operand) = &mut self.last_operand else {
            return Err(RegexError("`*`, `+`, `?` or a count has nothing to repeat"));
        };
        operand.copies = match max {
            Some(0) => 1,
            _ => operand.copies.saturating_mul(max.unwrap_or(min).max(1)),
        };
        if operand.copies > MAX_COUNT {
            return Err(RegexError(
                "a count, or the product of nested counts, is over 1000",
            ));
        }
        self.total_copies += operand.copies - 1;
        // Group an operand that is repeated twice. This happens in `a+(?i)?`, where the flags
        // between the two operators produce no output.
        if operand.repetitions > 0 {
            self.output.insert_str(operand.start, "(?:");
            self.output.push(')');
        }
        operand.repetitions += 1;
        if operand.repetitions > MAX_NESTING {
            return Err(RegexError("it is nested too deeply"));
        }
        let max = max.map(|max| max.to_string()).unwrap_or_default();
        self.output.push_str(&format!("{{{min},{max}}}"));
        if self.take("?") != self.flags.lazy {
            self.output.push('?');
        }
        Ok(())
    }

    /// Translates the text after a `(`, which opens a group or, as in `(?i)`, only sets flags.
    fn open_group(&mut self) -> RegexResult<()> {
        let flags_outside = self.flags;
        if ["?=", "?!", "?<=", "?<!"]
            .iter()
            .any(|look| self.take(look))
        {
            return Err(RegexError("lookahead and lookbehind are not supported"));
        } else if self.take("?P<") || self.take("?<") {
            let name = self.take_until(">").unwrap_or_default();
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
            if name.is_empty() || !name.bytes().all(is_allowed) {
                return Err(RegexError("a group's name takes letters, digits and `_`"));
            }
        } else if self.take("?") && self.take_flags()? == ')' {
            return Ok(());
        }
        self.finish_operand();
        self.groups.push(OpenGroup {
            operand: Repeatable {
                start: self.output.len(),
                copies: 1,
                repetitions: 0,
            },
            flags_outside,
        });
        self.output.push_str("(?:");
        Ok(())
    }

    /// Applies the flags after `(?`, and returns the `:` or `)` that ends them.
    fn take_flags(&mut self) -> RegexResult<char> {
        let mut is_on = true;
        let mut is_after_dash = false;
        loop {
            let character = self.take_character();
            match character {
                Some('i') => self.flags.ignore_case = is_on,
                Some('m') => self.flags.multi_line = is_on,
                Some('s') => self.flags.dot_matches_newline = is_on,
                Some('U') => self.flags.lazy = is_on,
                Some('-') if is_on => is_on = false,
                Some(end @ (':' | ')')) if !is_after_dash => return Ok(end),
                _ => return Err(RegexError("the only flags after `(?` are i, m, s and U")),
            }
            is_after_dash = character == Some('-');
        }
    }

    /// Ends the last operand once no repetition can follow it, and records its number of copies in
    /// the enclosing group.
    fn finish_operand(&mut self) {
        if let (Some(last), Some(group)) = (self.last_operand.take(), self.groups.last_mut()) {
            group.operand.copies = group.operand.copies.max(last.copies);
        }
    }

    fn close_group(&mut self) -> RegexResult<()> {
        self.finish_operand();
        let group = self.groups.pop().ok_or(RegexError("a `)` has no `(`"))?;
        self.output.push(')');
        self.flags = group.flags_outside;
        self.last_operand = Some(group.operand);
        Ok(())
    }
}

/// Characters and classes.
impl Translator<'_> {
    /// Consumes and translates a class, after its `[`. In Go, classes do not nest.
    fn take_bracket_class(&mut self) -> RegexResult<String> {
        let opening = if self.take("^") { "[^" } else { "[" };
        let mut members = String::new();
        // A `]` that comes first is a member.
        while members.is_empty() || !self.take("]") {
            if let Some(class) = self.take_posix_class()? {
                members.push_str(&class);
            } else if let Some(class) = self.take_class_escape()? {
                members.push_str(&class);
            } else {
                let first = self.take_member_code()?;
                let is_range = !self.rest.starts_with("-]") && self.take("-");
                let last = if is_range {
                    self.take_member_code()?
                } else {
                    first
                };
                if last < first {
                    return Err(RegexError("a range in a class runs backwards"));
                }
                members.push_str(&class_range(first, last));
            }
        }
        Ok(format!("{opening}{members}]"))
    }

    /// Consumes one character of a class, which may be escaped, and returns its code point.
    fn take_member_code(&mut self) -> RegexResult<u32> {
        match self.take_character() {
            Some('\\') => self.take_escaped_code(),
            Some(character) => Ok(character.into()),
            None => Err(RegexError("a `[` is not closed")),
        }
    }

    /// Consumes `[:alpha:]`, `[:^space:]` or the like inside a class, if one comes next.
    fn take_posix_class(&mut self) -> RegexResult<Option<String>> {
        let Some(inside) = self
            .rest
            .strip_prefix("[:")
            .filter(|_| self.may_have_posix_class)
        else {
            return Ok(None);
        };
        let Some((name, rest)) = inside.split_once(":]") else {
            self.may_have_posix_class = false;
            return Ok(None);
        };
        if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return Err(RegexError(
                "a class such as `[:alpha:]` has an unknown name",
            ));
        }
        self.rest = rest;
        Ok(Some(format!("[[:{name}:]]")))
    }

    /// Consumes an escape for a class, such as `\d`, `\pL` or `\P{Greek}`, if one comes next.
    fn take_class_escape(&mut self) -> RegexResult<Option<String>> {
        let Some(&[b'\\', letter]) = self.rest.as_bytes().first_chunk() else {
            return Ok(None);
        };
        let mut is_negated = letter.is_ascii_uppercase();
        let ascii_members = match letter.to_ascii_lowercase() {
            b'd' => Some("0-9"),
            b'w' => Some("0-9A-Za-z_"),
            b's' => Some(r"\t\n\f\r "),
            b'p' => None,
            _ => return Ok(None),
        };
        self.rest = &self.rest[2..];
        let members = match ascii_members {
            Some(members) => members.to_owned(),
            None => {
                let name = if self.take("{") {
                    is_negated ^= self.take("^");
                    self.take_until("}").map(str::to_owned)
                } else {
                    self.take_character().map(String::from)
                };
                name.as_deref().and_then(unicode_class).ok_or(RegexError(
                    r"`\p` takes a Unicode category or script, as in `\p{Lu}` or `\p{Greek}`",
                ))?
            }
        };
        let opening = if is_negated { "[^" } else { "[" };
        Ok(Some(format!("{opening}{members}]")))
    }

    /// Consumes the escape after a backslash, and returns its code point. That may be a surrogate,
    /// which a `char` cannot hold.
    fn take_escaped_code(&mut self) -> RegexResult<u32> {
        let is_octal = |byte: &u8| matches!(byte, b'0'..=b'7');
        let digits = self.rest.bytes().take(3).take_while(is_octal).count();
        // `\1` alone would be a backreference.
        if digits > 1 || self.rest.starts_with('0') {
            let (octal, rest) = self.rest.split_at(digits);
            self.rest = rest;
            return Ok(u32::from_str_radix(octal, 8).unwrap_or_default());
        }
        Ok(match self.take_character() {
            Some('a') => 0x07,
            Some('t') => 0x09,
            Some('n') => 0x0a,
            Some('v') => 0x0b,
            Some('f') => 0x0c,
            Some('r') => 0x0d,
            Some('x') => self.take_hex_code().ok_or(RegexError(
                r"`\x` takes two hex digits, or a code point in braces",
            ))?,
            Some('u' | 'U') => return Err(RegexError(r"write `\u0041` as `\x{0041}`")),
            Some('1'..='9') => return Err(RegexError("backreferences are not supported")),
            Some(sign) if sign.is_ascii() && !sign.is_ascii_alphanumeric() => sign.into(),
            _ => return Err(RegexError("a backslash starts no known escape")),
        })
    }

    fn take_hex_code(&mut self) -> Option<u32> {
        let digits = if self.take("{") {
            self.take_until("}")?
        } else {
            let (digits, rest) = self.rest.split_at_checked(2)?;
            self.rest = rest;
            digits
        };
        let code = u32::from_str_radix(digits, 16).ok()?;
        (!digits.starts_with('+') && code <= char::MAX.into()).then_some(code)
    }
}

/// Splits `{3}`, `{3,}` or `{3,5}` from the start of a text.
fn split_count(text: &str) -> Option<(Count, &str)> {
    let (min, rest) = split_number(text.strip_prefix('{')?)?;
    let (max, rest) = match rest.strip_prefix(',') {
        None => (Some(min), rest),
        Some(rest) if rest.starts_with('}') => (None, rest),
        Some(rest) => split_number(rest).map(|(max, rest)| (Some(max), rest))?,
    };
    Some((Count { min, max }, rest.strip_prefix('}')?))
}

/// Splits a number from the start of a text. Go does not allow leading zeros in a count.
fn split_number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = split_digits(text);
    let is_number = digits == "0" || !(digits.is_empty() || digits.starts_with('0'));
    is_number.then(|| (digits.parse().unwrap_or(usize::MAX), rest))
}

fn escaped(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}

/// Formats a range of code points for use inside a class. Surrogates are left out, because a Rust
/// string cannot contain them.
fn class_range(first: u32, last: u32) -> String {
    let first = char::from_u32(first).unwrap_or('\u{e000}');
    let last = char::from_u32(last).unwrap_or('\u{d7ff}');
    if first > last {
        NO_CHARACTER.to_owned()
    } else {
        format!("{}-{}", escaped(first), escaped(last))
    }
}

/// Translates the name in `\p{Name}`. `None` if Go does not know the name.
///
/// Go knows general categories and scripts, but not the `regex` crate's other properties, such as
/// `Alpha`, nor its prefix `Is`. Since Go 1.25 it ignores the case of these names.
fn unicode_class(name: &str) -> Option<String> {
    let name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    if matches!(name.as_str(), "cs" | "surrogate") {
        return Some(NO_CHARACTER.to_owned());
    }
    // `{0}` checks the name without the work of compiling the class.
    let is_known = |class: &String| Regex::new(&format!("{class}{{0}}")).is_ok();
    let candidates = ["gc", "sc"].map(|property| format!(r"\p{{{property}={name}}}"));
    candidates.into_iter().find(is_known)
}

#[cfg(test)]
mod tests {
    use super::GoRegex;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, matching, not_matching) in [
            (r"^\w+$", "a_1", "é"),
            (r"^[\w-.]+$", "a-.", "a/"),
            (r"^{a}{,2}x{2}y{01}$", "{a}{,2}xxy{01}", "{a}xxy"),
            (r"^\<a\>$", "<a>", "a"),
            (r"^[a&&b[]+$", "a&[", "c"),
            (r"^[]+--]$", ",", "a"),
            (r"^[^\s[:digit:]]$", "a", "1"),
            (r"^\Qa.b\E+\p{Lu}$", "a.bbC", "axbC"),
            (r"^[^\000]$", "0", "\0"),
            (r"^\101[\040-\176]$", "A~", "Aé"),
            (r"^\p{^Lu}\P{^Lu}$", "éÉ", "Éé"),
            (r"^[\pL\pN-_]+$", "é1-_", "."),
            (r"^[^\x{D800}-\x{DFFF}\p{Cs}]\x{D800}?$", "é", "ab"),
            (r"^(?P<a>x)(?P<a>y)(?<1st>z)$", "xyz", "xy"),
            (r"^(?)(?ii)a(?-i)b$", "Ab", "AB"),
            (r"^((?i)a)b$", "Ab", "AB"),
            (r"^a+(?i)?$", "", "A"),
            (r"(?ms)^a.b$", "x\na\nb\ny", "xa\nb"),
            (r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$", "a b", "a!"),
            (r"^[\p{L}\p{N} ]{1,1000}$", "Über 9000", "Über?"),
        ] {
            let regex = GoRegex::new(pattern).expect(pattern);
            let matches = |text| regex.for_text(text).expect(pattern).is_match(text);
            assert!(matches(matching) && !matches(not_matching), "{pattern}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        let patterns = r"( ) [a a\ (?=a) (?<!a) [z-a] [a- *a (|+) ^.{1,1024}$ (a{40}b){30}
            (a{40}|b){30} a{3,2} \u0041 a++ a{2}{3} (?x) (?i-) (?P<>a) \p{Alpha} \p{IsLatin}
            \p{sc=Greek} [[:foo:]] \1 \Z \é [\b] [a-\d] \x4 \x{110000}";
        for pattern in patterns.split_whitespace() {
            assert!(GoRegex::new(pattern).is_err(), "{pattern}");
        }
        assert!(GoRegex::new(&format!("a{}", "+(?i)".repeat(1001))).is_err());
    }
}
