//! INI text as Python's `configparser` reads it: `ansible.cfg`, AWS's credentials file, the `ini` lookup.

pub struct Entry {
    pub section: String,
    pub key: String,
    pub value: String,
    /// False for a key that stands alone on its line.
    pub has_value: bool,
    pub line: usize,
}

#[derive(Default)]
pub struct Document {
    /// Each heading, also one without entries.
    pub sections: Vec<String>,
    pub entries: Vec<Entry>,
}

/// Refuses a key without a value.
pub fn parse(text: &str) -> Result<Vec<Entry>, String> {
    let entries = Document::parse(text).entries;
    match entries.iter().find(|entry| !entry.has_value) {
        Some(entry) => Err(format!("line {}: expected `key = value`", entry.line)),
        None => Ok(entries),
    }
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let mut document = Self::default();
        // A line that is indented further than the last key goes on with its value.
        let mut last_indent = None;
        let mut blank_lines = 0;
        for (index, raw) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let line = raw.trim();
            let indent = raw.len() - raw.trim_start().len();
            if line.is_empty() || line.starts_with(['#', ';']) {
                blank_lines += usize::from(line.is_empty());
                continue;
            }
            if last_indent.is_some_and(|last| indent > last)
                && let Some(last) = document.entries.last_mut()
            {
                last.value += &format!("{}{line}", "\n".repeat(blank_lines + 1));
            } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                document.sections.push(name.into());
                last_indent = None;
            } else {
                let pair = line.split_once(['=', ':']);
                let (key, value) = pair.unwrap_or((line, ""));
                document.entries.push(Entry {
                    section: document.sections.last().cloned().unwrap_or_default(),
                    key: key.trim().into(),
                    value: value.trim().into(),
                    has_value: pair.is_some(),
                    line: index + 1,
                });
                last_indent = Some(indent);
            }
            blank_lines = 0;
        }
        document
    }
}
