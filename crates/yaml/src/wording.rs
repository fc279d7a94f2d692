//! Phrases that many messages share.

/// The few candidates most like `wanted`, best first.
pub fn nearest<S: AsRef<str>>(
    wanted: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Vec<String> {
    // Comparing costs the product of the lengths.
    const LONGEST: usize = 400;
    let wanted = wanted[..wanted.floor_char_boundary(LONGEST)].to_lowercase();
    let mut scored = Vec::new();
    for candidate in candidates {
        let candidate = candidate.as_ref();
        if candidate.len() < LONGEST {
            scored.push((
                likeness(&wanted, &candidate.to_lowercase()),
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

fn likeness(wanted: &str, candidate: &str) -> f64 {
    let is_part = candidate.contains(wanted) || (candidate.len() > 2 && wanted.contains(candidate));
    strsim::normalized_damerau_levenshtein(wanted, candidate) + if is_part { 0.5 } else { 0.0 }
}

/// The known name that `unknown` is likely a slip for.
pub fn close_match<S: AsRef<str>>(
    unknown: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<String> {
    let best = nearest(unknown, known).into_iter().next()?;
    let similarity =
        strsim::normalized_damerau_levenshtein(&unknown.to_lowercase(), &best.to_lowercase());
    (similarity >= 0.5).then_some(best)
}

/// The end of a message about an unknown name: the likely one, or else all that are known.
pub fn suggestion<S: AsRef<str>>(unknown: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 24;
    let known: Vec<String> = known
        .into_iter()
        .map(|name| name.as_ref().to_owned())
        .collect();
    match close_match(unknown, &known) {
        Some(best) => format!("did you mean `{best}`?"),
        _ if known.is_empty() => "there are none".to_owned(),
        _ if known.len() > MOST_LISTED => {
            format!("the nearest are: {}", nearest(unknown, &known).join(", "))
        }
        _ => format!("expected one of: {}", known.join(", ")),
    }
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The system's words for an error, without its number.
pub fn io_reason(error: &std::io::Error) -> String {
    let text = error.to_string();
    match text.split_once(" (os error") {
        Some((reason, _)) => reason.to_lowercase(),
        None => text,
    }
}
