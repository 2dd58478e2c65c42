//! The commands and links of the README and the docs.
//!
//! A page's `sh` blocks run in order, in one shell. So do the commands of its `console` blocks, which must print what
//! is shown. A `bash` block needs a cluster or a checkout, so only the flags that it gives the binary are checked.

use std::path::{Path, PathBuf};

use fancy_regex::Regex;

use crate::support::{BINARY, Folder, Ran, project};

/// What a page that does not start a lab itself asks its reader to have.
const WITH_A_LAB: &str = "rackwright lab > lab.env 2> lab.log &
    until grep -qs 'The lab is up' lab.env; do sleep 0.1; done
    . ./lab.env";

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([project("README.md")]).map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The groups of each match.
fn matches(pattern: &str, text: &str) -> Vec<Vec<String>> {
    let pattern = Regex::new(pattern).unwrap();
    let found = pattern.captures_iter(text).map(Result::unwrap);
    found.map(|groups| groups.iter().skip(1).map(|group| group.unwrap().as_str().to_owned()).collect()).collect()
}

/// Each with its language.
fn blocks(page: &str) -> Vec<(String, String)> {
    let found = matches(r"(?ms)^ *```(\w+)\n(.*?)^ *```$", page);
    found.iter().map(|groups| (groups[0].clone(), textwrap::dedent(&groups[1]))).collect()
}

fn without_ports(text: &str) -> String {
    Regex::new(r"127\.0\.0\.1:\d+").unwrap().replace_all(text, "127.0.0.1").into_owned()
}

/// In a network of its own, so that a page can name a port, and with processes of its own, so that none is left.
fn run_script(script: &str) -> String {
    let folder = Folder::new();
    std::os::unix::fs::symlink(project("inventories"), folder.path("inventories")).unwrap();
    let binaries = Path::new(BINARY).parent().unwrap().display();
    folder.write("page.sh", format!("ip link set lo up\nPATH={binaries}:$PATH\n{script}\n"));
    let shell =
        ["300", "unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-ex", "page.sh"];
    Ran::of(&mut folder.command("timeout", &shell)).succeeds().stdout
}

#[test]
fn the_commands_run_and_print_what_is_shown() {
    let mut commands_run = 0;
    for (path, page) in pages() {
        let mut script = Vec::new();
        let mut shown = Vec::new();
        for (language, block) in blocks(&page) {
            for line in block.lines() {
                match (language.as_str(), line.strip_prefix("$ ")) {
                    ("sh", _) => script.push(line.to_owned()),
                    ("console", Some(command)) => script.push(command.to_owned()),
                    ("console", None) if line != "..." => shown.push(without_ports(line)),
                    _ => {}
                }
            }
        }
        if script.is_empty() {
            continue;
        }
        commands_run += script.iter().filter(|line| line.starts_with("rackwright ")).count();
        if !script.iter().any(|line| line.starts_with("rackwright lab >")) {
            script.insert(0, WITH_A_LAB.to_owned());
        }
        let printed = without_ports(&run_script(&script.join("\n")));
        let mut lines = printed.lines();
        for line in shown {
            assert!(lines.any(|printed| printed == line), "{} shows {line:?}, but got:\n{printed}", path.display());
        }
    }
    assert!(commands_run > 30, "{commands_run}");
}

#[test]
fn the_commands_that_cannot_run_here_have_known_flags() {
    let folder = Folder::new();
    let blocks = pages().into_iter().flat_map(|(_, page)| blocks(&page)).filter(|(language, _)| language == "bash");
    let calls: Vec<_> = blocks.flat_map(|(_, block)| matches(r"(?m)^rackwright ([^#<>|\n]*)", &block)).collect();
    assert!(!calls.is_empty());
    for call in calls {
        let words = shlex::split(&format!("{} --help", call[0])).unwrap();
        folder.rackwright(&words.iter().map(String::as_str).collect::<Vec<_>>()).succeeds();
    }
}

/// As GitHub makes it of a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for link in matches(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", &page) {
            let target = if link[0].is_empty() { path.clone() } else { path.with_file_name(&link[0]) };
            let headings = || matches(r"(?m)^#+ (.*)$", &std::fs::read_to_string(&target).unwrap());
            let has_anchor = || link[1].is_empty() || headings().iter().any(|heading| anchor(&heading[0]) == link[1]);
            if !target.exists() || !has_anchor() {
                broken.push(format!("{}: {}", path.display(), link.join("#")));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
