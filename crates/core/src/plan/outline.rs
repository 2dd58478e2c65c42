//! Holding a command's line, once it is known, to the outline that the plan showed of it.

use crate::value::json::Json;
use crate::value::python::UNKNOWN;
use crate::value::secret::HIDDEN;

/// Whether `line` has the known parts of `outline`, in order, and nothing else but where the outline has a gap.
pub fn fits_line(outline: &Json, line: &str) -> bool {
    let text = match outline {
        Json::Array(words) => words.iter().filter_map(Json::as_str).collect(),
        other => other.as_str().unwrap_or(UNKNOWN).to_owned(),
    };
    // An outline does not evaluate statements, so all is open from the first.
    let text = match ["{%", "{#"].iter().filter_map(|opening| text.find(opening)).min() {
        Some(at) => format!("{}{UNKNOWN}", &text[..at]),
        None => text,
    };
    let mut parts = text.replace(HIDDEN, UNKNOWN).split(UNKNOWN).map(bare).collect::<Vec<_>>().into_iter();
    let line = bare(line);
    let Some(mut rest) = line.strip_prefix(&parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(&part) else { return false };
        rest = after;
    }
    rest.ends_with(&last)
}

/// `command` splits its line into words and quotes them anew, so spaces and quotes tell nothing.
fn bare(text: &str) -> String {
    text.chars().filter(|letter| !letter.is_whitespace() && !"'\"\\".contains(*letter)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `?` is a gap.
    fn fits(outline: &str, line: &str) -> bool {
        fits_line(&outline.replace('?', UNKNOWN).into(), line)
    }

    #[test]
    fn only_the_gaps_are_free() {
        assert!(fits("ls ?", "ls X Y"));
        assert!(!fits("ls ?", "rm -r ls"));
        assert!(fits("cp ? to ? -v", "cp a to b -v"));
        assert!(!fits("cp ? to ? -v", "cp a b -v"));
        assert!(!fits("cp ? to ? -v", "cp a to b -v; rm b"));
        assert!(!fits("? -v ? -v", "ls -v"));
        assert!(fits("ls X", "ls X"));
        assert!(!fits("ls X", "ls X Y"));
    }

    #[test]
    fn quoting_secrets_and_statements_refuse_nothing() {
        assert!(fits(r#"echo "a  b" ?"#, "echo 'a  b' c"));
        assert!(fits(&format!("login {HIDDEN} ?"), "login abc now"));
        assert!(fits("ls {% if a %}-l{% endif %} ?", "ls X"));
        assert!(!fits("ls {# why #} ?", "rm X"));
        assert!(fits_line(&json!(["ls", "a b", UNKNOWN]), "ls 'a b' X"));
        assert!(!fits_line(&json!(["ls", UNKNOWN]), "rm X"));
    }
}
