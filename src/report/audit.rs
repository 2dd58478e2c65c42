//! An audit for a terminal, or for a ticket. Both lead with a summary.

use anstyle::Style;
use rackwright_osac::audit::{Finding, Kind, Pool, Report};

use super::plan_markdown::fenced;
use super::style::{CYAN, GREEN, MAGENTA, RED, YELLOW, paint, printable};

const BAR_WIDTH: u128 = 20;
const NEARLY_FULL_PERCENT: u128 = 90;
/// So that the summary fits a screen, and one kind does not bury the others.
const MOST_POOLS: usize = 10;
const MOST_OF_A_KIND: usize = 20;

fn meaning(kind: Kind) -> (&'static str, Style) {
    match kind {
        Kind::Unread => ("could not be read, so more may be wrong", RED),
        Kind::Shared => ("an address that two owners use", RED),
        Kind::Drift => ("differs from what its resource asks for", YELLOW),
        Kind::Orphan => ("left behind by a resource that is gone", MAGENTA),
        Kind::Unclaimed => ("an address in use that is not claimed yet", CYAN),
        Kind::InProgress => ("a job is at work on it, so it was not compared", Style::new()),
    }
}

fn counted<'a>(counts: impl Iterator<Item = (&'a str, &'a usize)>) -> String {
    counts.map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>().join(", ")
}

fn verdict(report: &Report) -> String {
    let resources: usize = report.resources.values().sum();
    match report.findings.len() {
        0 => format!("Nothing is wrong with {resources} resource(s)."),
        count if report.complete => format!("{count} finding(s) on {resources} resource(s)."),
        count => format!("INCOMPLETE audit: {count} finding(s) on {resources} resource(s)."),
    }
}

fn summary_lines(report: &Report, most_pools: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for kind in Kind::ALL {
        let count = report.of_kind(kind).count();
        let (meaning, style) = meaning(kind);
        if count > 0 {
            lines.push(format!("{} {meaning}", paint(style, &format!("{count:>6} {:<12}", kind.word()))));
        }
    }
    lines.extend(pool_lines(&report.pools, most_pools));
    lines.push(String::new());
    let tallies = [
        ("Compared", counted(report.resources.iter().map(|(kind, count)| (kind.as_str(), count)))),
        ("Not compared", counted(report.not_compared.iter().map(|(kind, count)| (kind.as_str(), count)))),
        ("Never OSAC's", counted(report.foreign.iter().map(|(kind, count)| (*kind, count)))),
    ];
    lines.extend(
        tallies.iter().filter(|(_, tally)| !tally.is_empty()).map(|(title, tally)| format!("{title}: {tally}")),
    );
    lines
}

fn percent_used(pool: &Pool) -> u128 {
    (u128::from(pool.used) * 100).checked_div(pool.size.into()).unwrap_or(100)
}

/// The fullest first.
fn pool_lines(pools: &[Pool], most: usize) -> Vec<String> {
    let mut shown: Vec<&Pool> = pools.iter().collect();
    shown.sort_by_key(|pool| std::cmp::Reverse(percent_used(pool)));
    shown.truncate(most);
    let width = shown.iter().map(|pool| pool.name.chars().count()).max().unwrap_or_default();
    let mut lines = vec![String::new(); usize::from(!pools.is_empty())];
    for pool in &shown {
        let Pool { name, used, size, free, .. } = pool;
        let cidrs = pool.cidrs.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
        lines.push(format!("  {:<width$} {} {used} of {size} used, {free} free  {cidrs}", printable(name), bar(pool)));
    }
    lines.extend((pools.len() > most).then(|| format!("  and {} emptier pool(s)", pools.len() - most)));
    lines
}

/// Only an empty pool looks empty, and only a full one full.
fn bar(pool: &Pool) -> String {
    let exact = (u128::from(pool.used) * BAR_WIDTH).checked_div(pool.size.into()).unwrap_or(BAR_WIDTH);
    let filled = exact.max(u128::from(pool.used > 0)) as usize;
    let style = if percent_used(pool) >= NEARLY_FULL_PERCENT { RED } else { GREEN };
    format!("[{}{}]", paint(style, &"#".repeat(filled)), ".".repeat(BAR_WIDTH as usize - filled))
}

/// Findings that one command puts right name it once, after the last of them.
fn finding_lines(findings: &[&Finding]) -> Vec<String> {
    let mut lines = Vec::new();
    let command = |command: &str| paint(Style::new().dimmed(), &format!("$ {}", printable(command)));
    for alike in findings.chunk_by(|a, b| a.command == b.command) {
        for of_resource in alike.chunk_by(|a, b| a.resource == b.resource) {
            if matches!(alike[0].kind, Kind::Drift | Kind::Orphan) {
                lines.push(format!("  {}", printable(&of_resource[0].resource)));
                lines.extend(of_resource.iter().map(|finding| format!("    {}", printable(&finding.detail))));
            } else {
                lines.extend(of_resource.iter().map(|finding| format!("  {}", printable(&finding.detail))));
            }
        }
        for choice in &alike[0].choices {
            lines.push(format!("    either {}:", printable(&choice.what)));
            lines.push(format!("      {}", command(&choice.command)));
        }
        if alike[0].choices.is_empty() {
            lines.push(format!("    {}", command(&alike[0].command)));
        }
    }
    lines
}

pub fn audit_as_text(report: &Report, shows_all: bool) -> String {
    let limit = |most| if shows_all { usize::MAX } else { most };
    let mut lines = vec![paint(Style::new().bold(), &verdict(report))];
    lines.extend(summary_lines(report, limit(MOST_POOLS)));
    for kind in Kind::ALL {
        let shown: Vec<&Finding> = report.of_kind(kind).take(limit(MOST_OF_A_KIND)).collect();
        if !shown.is_empty() {
            lines.push(format!("\n{}", paint(meaning(kind).1.bold(), kind.word())));
            lines.extend(finding_lines(&shown));
        }
        let hidden = report.of_kind(kind).count() - shown.len();
        lines.extend((hidden > 0).then(|| format!("  and {hidden} more: -v shows all")));
    }
    lines.join("\n")
}

/// Whatever a user or a server wrote stands inside code, where it is only text.
pub fn audit_as_markdown(report: &Report) -> String {
    let block = |lines: Vec<String>| {
        let plain: Vec<String> = lines.iter().map(|line| anstream::adapter::strip_str(line).to_string()).collect();
        fenced("text", &plain)
    };
    let mut parts = vec![format!("### {}", verdict(report)), block(summary_lines(report, usize::MAX))];
    for kind in Kind::ALL {
        let findings: Vec<&Finding> = report.of_kind(kind).collect();
        if !findings.is_empty() {
            parts.push(format!("**{}**: {}", kind.word(), meaning(kind).0));
            parts.push(block(finding_lines(&findings)));
        }
    }
    parts.join("\n\n")
}
