//! Regular expressions in Go's syntax (RE2), as CRD patterns, CEL rules and kustomize use them.
//!
//! A pattern is checked by Go's rules and translated for the `regex` crate, whose own syntax differs
//! in many details: there `\w` is more than ASCII, `&&` in a class is an operator, and `a{2000}` is
//! allowed.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use super::mentions::split_digits;

/// Go's limit on a count such as `{1,64}`, and on the product of nested counts.
const MAX_COUNT: usize = 1000;
/// Go's limit on repetitions inside each other.
const MAX_NESTING: usize = 1000;

/// Character classes in the syntax of the `regex` crate.
const ASCII: &str = r"[\x00-\x7f]";
const NO_CHARACTER: &str = r"[^\x00-\x{10ffff}]";

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// Why Go refuses a pattern.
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
    /// The sum of its counts, which is about how many copies of its parts the compiler makes.
    copies: usize,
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

    /// One pattern is usually tried on many values, so each thread keeps the recent ones.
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

    /// A regex that gives Go's results on `text`, though not on every other text. None if it is too
    /// large to compile.
    ///
    /// `\p{L}{1,253}` would take megabytes, as each copy of the class lists every letter there is.
    /// So classes are cut down to ASCII, or if need be to the characters of the text.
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

    /// How much work [`Self::for_text`] still has to do: 900 for an `a{900}` that was never used.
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

    /// A regex that gives Go's results on any text. None if it is too large to compile.
    pub fn for_any_text(&self) -> Option<Regex> {
        const SIZE_LIMIT: usize = 100 << 20;
        self.compile(None, SIZE_LIMIT)
    }

    fn compile(&self, alphabet: Option<&str>, size_limit: usize) -> Option<Regex> {
        let translated = Translator::run(&self.pattern, alphabet).ok()?.output;
        let mut builder = RegexBuilder::new(&translated);
        builder.size_limit(size_limit).build().ok()
    }
}

/// What `(?imsU)` switches on.
#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_matches_newline: bool,
    lazy: bool,
}

/// A character, class or group, which `*`, `+`, `?` or a count may follow.
#[derive(Clone, Copy)]
struct Repeatable {
    /// Where it starts in the output.
    start: usize,
    /// The largest product of nested counts in it: 6 for `(a{2}){3}`.
    copies: usize,
    /// How many repetitions have been applied to it.
    repetitions: usize,
}

struct OpenGroup {
    operand: Repeatable,
    flags_outside: Flags,
}

/// Reads a pattern as Go does. Flags are not copied to the output, but applied to each operand, and
/// groups lose their names, as nothing here reads captures.
struct Translator<'a> {
    rest: &'a str,
    output: String,
    /// If given, a class of all the characters that the text may hold.
    alphabet: Option<&'a str>,
    flags: Flags,
    groups: Vec<OpenGroup>,
    last_operand: Option<Repeatable>,
    total_copies: usize,
    /// False once a search has found no `:]`, so that no later one is made.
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

    /// Takes `end` too, and returns the text before it.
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

    /// What follows a backslash outside a class.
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
    fn take_repetition(&mut self) -> RegexResult<Option<Count>> {
        for (operator, min, max) in [("*", 0, None), ("+", 1, None), ("?", 0, Some(1))] {
            if self.take(operator) {
                return Ok(Some(Count { min, max }));
            }
        }
        // A brace that starts no count is an ordinary character.
        let Some((count, rest)) = split_count(self.rest) else {
            return Ok(None);
        };
        self.rest = rest;
        if count.max.is_some_and(|max| max < count.min) {
            return Err(RegexError("a count's minimum is above its maximum"));
        }
        Ok(Some(count))
    }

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
        // As in `a+(?i)?`, where the flags leave nothing in the output.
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

    /// What follows a `(`.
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

    /// Called when no count can follow the last operand any more.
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
    /// What follows a `[`. In Go, classes do not nest.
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

    fn take_member_code(&mut self) -> RegexResult<u32> {
        match self.take_character() {
            Some('\\') => self.take_escaped_code(),
            Some(character) => Ok(character.into()),
            None => Err(RegexError("a `[` is not closed")),
        }
    }

    /// Such as `[:alpha:]` or `[:^space:]`, inside a class.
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

    /// Such as `\d`, `\pL` or `\P{Greek}`.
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

    /// The code point that follows a backslash. It may be a surrogate, which is no `char`.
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

fn split_number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = split_digits(text);
    let is_number = digits == "0" || !(digits.is_empty() || digits.starts_with('0'));
    is_number.then(|| (digits.parse().unwrap_or(usize::MAX), rest))
}

fn escaped(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}

/// A member of a class. Surrogates are left out, as no text holds them.
fn class_range(first: u32, last: u32) -> String {
    let first = char::from_u32(first).unwrap_or('\u{e000}');
    let last = char::from_u32(last).unwrap_or('\u{d7ff}');
    if first > last {
        NO_CHARACTER.to_owned()
    } else {
        format!("{}-{}", escaped(first), escaped(last))
    }
}

/// Go knows general categories and scripts, but not the other properties of the `regex` crate, such
/// as `Alpha`, nor its prefix `Is`. Since Go 1.25 it ignores the case of these names.
fn unicode_class(name: &str) -> Option<String> {
    let name = name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    if name.starts_with("is") || !name.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    if matches!(name.as_str(), "cs" | "surrogate") {
        return Some(NO_CHARACTER.to_owned());
    }
    // The count of zero spares the work of compiling the class.
    let is_known = |class: &String| Regex::new(&format!("{class}{{0}}")).is_ok();
    let candidates = ["gc", "sc"].map(|property| format!(r"\p{{{property}={name}}}"));
    candidates.into_iter().find(is_known)
}

#[cfg(test)]
mod tests {
    use super::GoRegex;

    #[test]
    fn patterns_mean_what_they_mean_in_go() {
        for (pattern, fits, does_not) in [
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
            assert!(matches(fits) && !matches(does_not), "{pattern}");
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
