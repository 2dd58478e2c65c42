//! Editing lines and blocks of a text file.

use rackwright_core::files;
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filesystem::{Filesystem, Operation};
use super::goal::{Attributes, Content, Goal, write_file};
use crate::modules::resource::Presence;
use crate::modules::{Failure, ModuleCall, Result};
use crate::template::regex::{self, Pattern};

#[derive(Deserialize, JsonSchema)]
pub struct Edited {
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    #[serde(default)]
    backup: bool,
    /// A command that must accept the new file, with `%s` for its path.
    validate: Option<String>,
}

enum IfMissing {
    Fail,
    Create,
    Leave,
}

impl IfMissing {
    fn of(state: Presence, create: bool) -> Self {
        match state {
            Presence::Absent => Self::Leave,
            Presence::Present if create => Self::Create,
            Presence::Present => Self::Fail,
        }
    }
}

/// `change` gives the new text and the module's own part of the result.
fn edit(
    call: &ModuleCall<'_>,
    if_missing: IfMissing,
    change: impl FnOnce(&str) -> Result<(String, Map)>,
) -> Result<Map> {
    let (edited, filesystem): (Edited, _) = (call.parse()?, Filesystem::new(call));
    let path = filesystem.resolve(&filesystem.expand(&edited.path)?)?;
    let old = match (filesystem.read(&path)?, if_missing) {
        (Some(old), _) => String::from_utf8(old).map_err(|_| format!("{path} is not UTF-8 text"))?,
        (None, IfMissing::Leave) => return Ok(map! { "msg" => "file not present" }),
        (None, IfMissing::Fail) => {
            return Err(Failure::with(format!("Destination {path} does not exist !"), map! { "rc" => 257 }));
        }
        (None, IfMissing::Create) => {
            let folder = filesystem.resolve(&files::normalize(files::parent(path.as_ref())).to_string_lossy())?;
            Goal::new(call, &filesystem, &folder, Operation::MakeDirectory, &Attributes::default()).reach()?;
            String::new()
        }
    };
    let (new, mut result) = change(&old)?;
    let content = Content { bytes: new.into(), validate: edited.validate, backup: edited.backup, is_secret: false };
    let written = write_file(call, &filesystem, &path, content, &call.parse()?)?;
    result.extend(
        written.get("backup_file").into_iter().flat_map(|backup| map! { "backup" => backup, "backup_file" => backup }),
    );
    Ok(result)
}

fn lines_of(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(str::to_owned).collect()
}

fn matching(lines: &[String], pattern: &str) -> Result<Vec<usize>> {
    let pattern = Pattern::new(pattern)?;
    let verdicts = lines.iter().map(|line| pattern.is_found_in(line)).collect::<std::result::Result<Vec<_>, _>>()?;
    Ok((0..lines.len()).filter(|at| verdicts[*at]).collect())
}

/// Where new lines go: by the last line that matches, else at the end.
fn insertion_point(
    lines: &[String],
    after: &Option<String>,
    before: &Option<String>,
    (first_match, spans_lines): (bool, bool),
) -> Result<usize> {
    // The lines where the match starts and ends. With `(?m)`, blockinfile's pattern can span several.
    let found = |pattern: &str| -> Result<Option<(usize, usize)>> {
        if !(spans_lines && pattern.starts_with("(?m")) {
            let found = matching(lines, pattern)?;
            return Ok(if first_match { found.first() } else { found.last() }.map(|at| (*at, *at)));
        }
        let text = lines.concat();
        let line_of = |offset: usize| text[..offset].matches('\n').count().min(lines.len().saturating_sub(1));
        let first = Pattern::new(pattern)?.find_all(&text)?.first().and_then(|found| found.get(0));
        Ok(first.map(|found| (line_of(found.start()), line_of(found.end()))))
    };
    Ok(match (after.as_deref(), before.as_deref()) {
        (Some(_), Some(_)) => return Err("give `insertafter` or `insertbefore`, not both".into()),
        (Some("BOF"), _) | (_, Some("BOF")) => Some(0),
        (None | Some("EOF"), None) => None,
        (Some(after), _) => found(after)?.map(|(_, end)| (end + 1).min(lines.len())),
        (_, Some(before)) => found(before)?.map(|(start, _)| start),
    }
    .unwrap_or(lines.len()))
}

fn insert(lines: &mut Vec<String>, at: usize, new: Vec<String>) {
    if let Some(previous) = lines[..at].last_mut().filter(|previous| !previous.ends_with('\n') && !new.is_empty()) {
        previous.push('\n');
    }
    lines.splice(at..at, new);
}

/// Makes sure that one line is in a file, or that matching lines are not.
#[derive(Deserialize, JsonSchema)]
pub struct Line {
    #[serde(default)]
    state: Presence,
    #[serde(alias = "value")]
    line: Option<String>,
    /// The last line that matches is replaced.
    #[serde(alias = "regex")]
    regexp: Option<String>,
    search_string: Option<String>,
    /// Fill the groups of `regexp` into `line`, and change nothing if it does not match.
    #[serde(default)]
    backrefs: bool,
    insertafter: Option<String>,
    insertbefore: Option<String>,
    #[serde(default)]
    firstmatch: bool,
    #[serde(default)]
    create: bool,
}

pub fn lineinfile(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Line = call.parse()?;
    if (wanted.backrefs && wanted.regexp.is_none()) || (wanted.regexp.is_some() && wanted.search_string.is_some()) {
        return Err("`backrefs` needs `regexp`, and `regexp` excludes `search_string`".into());
    }
    edit(call, IfMissing::of(wanted.state, wanted.create), |old| {
        let mut lines = lines_of(old);
        let indices =
            |holds: &dyn Fn(&str) -> bool| (0..lines.len()).filter(|at| holds(&lines[*at])).collect::<Vec<_>>();
        let equal = indices(&|line| Some(line.trim_end_matches(['\r', '\n'])) == wanted.line.as_deref());
        let searched = wanted.search_string.as_ref().map(|text| Ok(indices(&|line| line.contains(text))));
        let searched = wanted.regexp.as_ref().map(|pattern| matching(&lines, pattern)).or(searched).transpose()?;
        if wanted.state == Presence::Absent {
            let doomed = searched
                .or(wanted.line.as_ref().map(|_| equal))
                .ok_or("one of line, search_string, or regexp is required with state=absent")?;
            let kept = lines
                .iter()
                .enumerate()
                .filter(|(at, _)| !doomed.contains(at))
                .map(|(_, line)| line.as_str())
                .collect();
            return Ok((
                kept,
                map! { "found" => doomed.len(), "msg" => if doomed.is_empty() { String::new() } else { format!("{} line(s) removed", doomed.len()) } },
            ));
        }
        let line = wanted.line.clone().ok_or("line is required with state=present")?;
        let ended = |line: String| if line.ends_with('\n') { line } else { line + "\n" };
        let by_search =
            searched.and_then(|found| if wanted.firstmatch { found.first() } else { found.last() }.copied());
        let message = match (by_search, wanted.regexp.as_deref().filter(|_| wanted.backrefs)) {
            (Some(at), Some(pattern)) => {
                let pattern = Pattern::new(pattern)?;
                lines[at] =
                    ended(pattern.search(&lines[at])?.map_or(Ok(line.clone()), |found| pattern.expand(&found, &line))?);
                "line replaced"
            }
            (None, Some(_)) => "",
            (_, None) => match by_search.or(equal.last().copied()) {
                Some(at) => {
                    lines[at] = ended(line);
                    "line replaced"
                }
                None => {
                    let at =
                        insertion_point(&lines, &wanted.insertafter, &wanted.insertbefore, (wanted.firstmatch, false))?;
                    insert(&mut lines, at, vec![ended(line)]);
                    "line added"
                }
            },
        };
        Ok((lines.concat(), map! { "msg" => if lines.concat() == old { "" } else { message }, "backup" => "" }))
    })
}

/// Keeps a block of lines between two marker lines.
#[derive(Deserialize, JsonSchema)]
pub struct Block {
    #[serde(default)]
    state: Presence,
    #[serde(default, alias = "content")]
    block: String,
    /// Default `# {mark} ANSIBLE MANAGED BLOCK`.
    marker: Option<String>,
    marker_begin: Option<String>,
    marker_end: Option<String>,
    insertafter: Option<String>,
    insertbefore: Option<String>,
    #[serde(default)]
    create: bool,
    /// Keep a blank line after the block.
    #[serde(default)]
    append_newline: bool,
    /// Keep a blank line before the block.
    #[serde(default)]
    prepend_newline: bool,
}

pub fn blockinfile(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Block = call.parse()?;
    let marker = |given: &Option<String>, default| {
        wanted
            .marker
            .as_deref()
            .unwrap_or("# {mark} ANSIBLE MANAGED BLOCK")
            .replace("{mark}", given.as_deref().unwrap_or(default))
            + "\n"
    };
    let (begin, end) = (marker(&wanted.marker_begin, "BEGIN"), marker(&wanted.marker_end, "END"));
    let is_wanted = wanted.state == Presence::Present && !wanted.block.is_empty();
    edit(call, IfMissing::of(wanted.state, wanted.create), |old| {
        let mut lines = lines_of(old);
        let found = |marker: &str| lines.iter().rposition(|line| line == marker);
        let at = match found(&begin).zip(found(&end)) {
            Some((begin, end)) => {
                lines.drain(begin.min(end)..=begin.max(end));
                begin.min(end)
            }
            None => insertion_point(&lines, &wanted.insertafter, &wanted.insertbefore, (false, true))?,
        };
        if is_wanted {
            let blank = |is_asked: bool, neighbour: Option<&String>| {
                if is_asked && neighbour.is_some_and(|line| line != "\n") { "\n" } else { "" }
            };
            let (above, below) =
                (blank(wanted.prepend_newline, lines[..at].last()), blank(wanted.append_newline, lines.get(at)));
            let body = wanted.block.strip_suffix('\n').unwrap_or(&wanted.block);
            insert(&mut lines, at, vec![format!("{above}{begin}{body}\n{end}{below}")]);
        }
        let message = if lines.concat() == old {
            ""
        } else if is_wanted {
            "Block inserted"
        } else {
            "Block removed"
        };
        Ok((lines.concat(), map! { "msg" => message }))
    })
}

/// Replaces every match of a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct Replace {
    regexp: String,
    #[serde(default)]
    replace: String,
    /// Only in what follows a match of this.
    after: Option<String>,
    /// Only in what precedes a match of this.
    before: Option<String>,
}

pub fn replace(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Replace = call.parse()?;
    let (after, before) = (wanted.after.unwrap_or_default(), wanted.before.unwrap_or_default());
    let lazily = if after.is_empty() || before.is_empty() { "" } else { "?" };
    let section = Pattern::with_flags(&format!("{after}(?P<subsection>.*{lazily}){before}"), "s")?;
    edit(call, IfMissing::Fail, |old| {
        let Some(span) =
            section.search(old)?.map(|found| found.name("subsection").map_or(regex::span(&found), |part| part.range()))
        else {
            return Ok((
                old.to_owned(),
                map! { "msg" => "Pattern for before/after params did not match the given file", "rc" => 0 },
            ));
        };
        let (replaced, count) =
            Pattern::with_flags(&wanted.regexp, "m")?.replace(&old[span.clone()], &wanted.replace, 0)?;
        let message = if replaced == old[span.clone()] { String::new() } else { format!("{count} replacements made") };
        Ok(([&old[..span.start], &replaced, &old[span.end..]].concat(), map! { "msg" => message, "rc" => 0 }))
    })
}
