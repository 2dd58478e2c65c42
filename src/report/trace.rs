//! A trace for a terminal.

use anstyle::Style;
use rackwright_osac::trace::{Link, Path, State, Trace};

use super::style::{GREEN, RED, YELLOW, paint, printable};

pub fn trace_as_text(trace: &Trace) -> String {
    let mut parts: Vec<String> = trace.paths.iter().map(|path| path_lines(path).join("\n")).collect();
    parts.extend(trace.unread.iter().map(|unread| paint(RED, &printable(unread))));
    if trace.paths.is_empty() {
        let among = if trace.unread.is_empty() { "on this site" } else { "that could be read" };
        parts.push(format!("Nothing {among} is known as {:?}: no address, name, resource or host.", trace.query));
    }
    parts.join("\n\n")
}

fn path_lines(path: &Path) -> Vec<String> {
    let verdict = match (path.first_broken.and_then(|at| path.links.get(at)), path.state) {
        (Some(link), _) => format!("broken at the {}", link.kind),
        (None, State::Ok) => "every link holds".to_owned(),
        (None, _) => "no link is known to be broken".to_owned(),
    };
    let mut lines = vec![paint(Style::new().bold(), &format!("{}: {verdict}", printable(&path.title)))];
    let width = path.links.iter().map(|link| link.kind.len()).max().unwrap_or_default();
    for (at, link) in path.links.iter().enumerate() {
        let mark =
            if Some(at) == path.first_broken { paint(RED.bold(), "  <- first broken link") } else { String::new() };
        lines.push(format!("  {}{mark}", link_line(link, width)));
    }
    lines
}

fn link_line(link: &Link, width: usize) -> String {
    let state = match link.state {
        State::Ok => paint(GREEN, "ok     "),
        State::Unknown => paint(YELLOW, "unknown"),
        State::Broken => paint(RED, "BROKEN "),
    };
    let told = printable(format!("{} {}", link.name, link.detail).trim());
    let owner = link.owner.as_ref().map(|owner| paint(Style::new().dimmed(), &format!("  [{}]", printable(owner))));
    format!("{state} {:<width$}  {told}{}", link.kind, owner.unwrap_or_default())
}
