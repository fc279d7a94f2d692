//! Phrases that many error messages share, such as "did you mean" suggestions and plurals.
//!
//! They are not specific to YAML. They are in this crate because JSONPath's messages need them, and
//! the other crates depend on this one.

/// Up to three candidates that are most similar to `wanted`, best first. Case is ignored.
pub fn nearest<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Vec<String> {
    // The time to compare two strings grows with the product of their lengths.
    const MAX_LENGTH: usize = 400;
    let wanted = wanted[..wanted.floor_char_boundary(MAX_LENGTH)].to_lowercase();
    let mut scored = Vec::new();
    for candidate in candidates {
        let candidate = candidate.as_ref();
        if candidate.len() < MAX_LENGTH {
            scored.push((
                match_score(&wanted, &candidate.to_lowercase()),
                candidate.to_owned(),
            ));
        }
    }
    scored.sort_by(|(a_score, a), (b_score, b)| b_score.total_cmp(a_score).then_with(|| a.cmp(b)));
    scored.dedup();
    scored
        .into_iter()
        .take(3)
        .map(|(_, candidate)| candidate)
        .collect()
}

/// Similarity by edit distance, from 0 to 1, plus a bonus if one string contains the other.
fn match_score(wanted: &str, candidate: &str) -> f64 {
    let is_part = candidate.contains(wanted) || (candidate.len() > 2 && wanted.contains(candidate));
    strsim::normalized_damerau_levenshtein(wanted, candidate) + if is_part { 0.5 } else { 0.0 }
}

/// The known name that `unknown` is probably a typo of, if any is similar enough.
pub fn close_match<S: AsRef<str>>(
    unknown: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<String> {
    let best = nearest(unknown, known).into_iter().next()?;
    let similarity =
        strsim::normalized_damerau_levenshtein(&unknown.to_lowercase(), &best.to_lowercase());
    (similarity >= 0.5).then_some(best)
}

/// The hint that ends a message about an unknown name. It is "did you mean" if a known name is
/// close. Otherwise it lists the known names, or only the nearest if there are many.
pub fn suggestion<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> String {
    const MAX_LISTED: usize = 24;
    let known: Vec<String> = known
        .into_iter()
        .map(|name| name.as_ref().to_owned())
        .collect();
    match close_match(unknown, &known) {
        Some(best) => format!("did you mean `{best}`?"),
        _ if known.is_empty() => "there are none".to_owned(),
        _ if known.len() > MAX_LISTED => {
            format!("the nearest are: {}", nearest(unknown, &known).join(", "))
        }
        _ => format!("expected one of: {}", known.join(", ")),
    }
}

/// A count with its noun in the singular or plural: `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == 1 => format!("1 {noun}"),
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

/// The operating system's description of an error, in lower case and without `(os error 2)`.
pub fn io_reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    match text.split_once(" (os error") {
        Some((reason, _)) => reason.to_lowercase(),
        None => text,
    }
}

/// Lists the first few names, as in `a, b, c, d, e and 3 more`.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    let (shown, others) = names.split_at(names.len().min(5));
    let shown = Vec::from_iter(shown.iter().map(AsRef::as_ref)).join(", ");
    match others.len() {
        0 => shown,
        count => format!("{shown} and {count} more"),
    }
}
