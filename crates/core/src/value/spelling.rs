//! Hints for misspelt names.

/// ". Did you mean `x`?" for the known name closest to a misspelt one, or nothing.
pub fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let most_mistakes = (name.len() / 3).clamp(1, 3);
    let scored = known.into_iter().map(|known| (strsim::osa_distance(name, known.as_ref()), known));
    let close = scored.filter(|(distance, _)| (1..=most_mistakes).contains(distance));
    match close.min_by_key(|(distance, _)| *distance) {
        Some((_, closest)) => format!(". Did you mean `{}`?", closest.as_ref()),
        None => String::new(),
    }
}
