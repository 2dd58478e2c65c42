//! INI text as Python's `configparser` reads it: `ansible.cfg`, AWS's credentials file, the `ini` lookup.

pub struct Entry {
    pub section: String,
    pub key: String,
    pub value: String,
    pub line: usize,
}

pub fn parse(text: &str) -> Result<Vec<Entry>, String> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut section = "";
    // A line that is indented further than the last key goes on with its value.
    let mut last_indent = None;
    for (index, raw) in text.trim_start_matches('\u{feff}').lines().enumerate() {
        let line = raw.trim();
        let indent = raw.len() - raw.trim_start().len();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if last_indent.is_some_and(|last| indent > last)
            && let Some(last) = entries.last_mut()
        {
            last.value = format!("{}\n{line}", last.value);
        } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = name;
            last_indent = None;
        } else {
            let (key, value) =
                line.split_once(['=', ':']).ok_or_else(|| format!("line {}: expected `key = value`", index + 1))?;
            entries.push(Entry {
                section: section.into(),
                key: key.trim().into(),
                value: value.trim().into(),
                line: index + 1,
            });
            last_indent = Some(indent);
        }
    }
    Ok(entries)
}
