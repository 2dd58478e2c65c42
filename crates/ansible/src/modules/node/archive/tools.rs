//! Listing, comparing and extracting an archive that is on the host.

use crate::connection::Output;
use crate::modules::node::program::{Program, failure_of};
use crate::modules::node::scratch::Scratch;
use crate::modules::{Failure, ModuleCall, Result};

/// Ansible's names for the formats, by a file's first bytes in hexadecimal. All the rest are `TarArchive`.
const FORMATS: [(&str, &str); 2] = [("504b", ZIP), ("1f8b", "TgzArchive")];
const ZIP: &str = "ZipArchive";

/// Compares the files below `$1` that the input names with those below `$2`.
const COMPARE_FOLDERS: &str = r#"tar -c -C "$1" --no-recursion --null --verbatim-files-from -T - -f - |
tar --diff --quoting-style=literal -C "$2" -f -"#;

/// Which members to take, and how.
pub struct Choice<'a> {
    pub include: &'a [String],
    pub exclude: &'a [String],
    pub extra_opts: &'a [String],
    pub keep_newer: bool,
}

pub struct Archive<'a> {
    call: &'a ModuleCall<'a>,
    path: &'a str,
    choice: Choice<'a>,
    pub format: &'static str,
    pub members: Vec<String>,
}

/// How a file differs from its member of the archive.
pub struct Difference {
    pub name: String,
    pub aspect: Aspect,
}

#[derive(PartialEq)]
pub enum Aspect {
    Content,
    Mode,
    Owner,
    Group,
}

impl<'a> Archive<'a> {
    pub fn open(call: &'a ModuleCall<'a>, path: &'a str, choice: Choice<'a>) -> Result<Self> {
        let start = Program::new("od").args(["-An", "-N4", "-tx1", "--", path]).text(call)?.replace(' ', "");
        if start.is_empty() {
            return Err("Invalid archive: the file is 0 bytes".into());
        }
        let format = FORMATS.iter().find(|(magic, _)| start.starts_with(magic)).map_or("TarArchive", |(_, name)| name);
        let mut archive = Self { call, path, choice, format, members: Vec::new() };
        let list =
            if format == ZIP { archive.unzip(Program::new("unzip").arg("-Z1")) } else { archive.tar("--list", None) };
        let unreadable = |failure: Failure| format!("Failed to find handler for the archive: {}", failure.message);
        let listing = list.text(call).map_err(unreadable)?;
        archive.members = listing.lines().map(|name| name.trim_start_matches('/').to_owned()).collect();
        if archive.members.is_empty() {
            return Err("found no files in the archive".into());
        }
        if let Some(name) = archive.members.iter().find(|name| name.split('/').any(|part| part == "..")) {
            return Err(format!("the archive's member {name:?} would lead out of `dest`").into());
        }
        Ok(archive)
    }

    /// tar finds the compression by itself.
    fn tar(&self, verb: &str, folder: Option<&str>) -> Program {
        Program::new("tar")
            .args([verb, "--force-local", "--quoting-style=literal", "--show-transformed-names", "-f", self.path])
            .option("-C", folder)
            .args(self.choice.extra_opts)
            .flag("--keep-newer-files", self.choice.keep_newer && verb == "--extract")
            .args(self.choice.exclude.iter().map(|pattern| format!("--exclude={}", pattern.trim_end_matches('/'))))
            .arg("--")
            .args(self.choice.include)
    }

    /// Adds the archive and the choice of members.
    fn unzip(&self, program: Program) -> Program {
        let Choice { include, exclude, .. } = self.choice;
        program.arg(self.path).args(include).flag("-x", !exclude.is_empty()).args(exclude)
    }

    pub fn extract(&self, folder: &str) -> Result<Output> {
        if self.format != ZIP {
            return self.tar("--extract", Some(folder)).run(self.call);
        }
        let unzip = Program::new("unzip").arg("-o").flag("-u", self.choice.keep_newer).args(self.choice.extra_opts);
        self.unzip(unzip).args(["-d", folder]).run(self.call)
    }

    /// unzip cannot compare, so a zip file is first unpacked into the scratch folder.
    fn compare_zip(&self, folder: &str, scratch: &Scratch<'_>) -> Result<Output> {
        let unpacked = scratch.folder("unpacked")?;
        self.extract(&unpacked)?;
        let list = Program::script(r#"cd -- "$1" && exec find . ! -type d -printf '%P\0'"#).arg(&unpacked);
        let mut names = list.text(self.call)?;
        // A folder that the archive only implies has no mode to compare, and `-j` makes no folders.
        let makes_folders = !self.choice.extra_opts.iter().any(|option| option == "-j");
        let folders = self.members.iter().filter(|name| makes_folders && name.ends_with('/'));
        names.extend(folders.flat_map(|name| [name, "\0"]));
        Program::script(COMPARE_FOLDERS).args([&unpacked, folder]).input(names).output(self.call)
    }

    pub fn differences(&self, folder: &str, scratch: &Scratch<'_>) -> Result<Vec<Difference>> {
        let output = if self.format == ZIP {
            self.compare_zip(folder, scratch)?
        } else {
            self.tar("--diff", Some(folder)).output(self.call)?
        };
        let said = output.stdout_text() + &output.stderr_text();
        let mut differences: Vec<_> = said.lines().filter_map(difference_in).collect();
        if output.status > 1 && differences.is_empty() {
            return Err(failure_of(&output));
        }
        if self.choice.keep_newer && !differences.is_empty() {
            let outdated = self.outdated(folder, scratch, &differences)?;
            differences.retain(|difference| outdated.lines().any(|name| name == difference.name));
        }
        Ok(differences)
    }

    /// The names, one on each line, of the files that are missing or older than their member.
    fn outdated(&self, folder: &str, scratch: &Scratch<'_>, among: &[Difference]) -> Result<String> {
        const OUTDATED: &str = r#"while IFS= read -r name; do
[ -e "$2/$name" ] && [ ! "$1/$name" -nt "$2/$name" ] || printf '%s\n' "$name"; done"#;
        let unpacked = scratch.folder("dated")?;
        self.extract(&unpacked)?;
        let names: String = among.iter().flat_map(|difference| [&difference.name, "\n"]).collect();
        Program::script(OUTDATED).args([&unpacked, folder]).input(names).text(self.call)
    }
}

/// From a line of `tar --diff`.
fn difference_in(line: &str) -> Option<Difference> {
    let (name, aspect) = match line.strip_prefix("tar: ") {
        Some(complaint) => {
            let (name, _) = complaint.split_once(": Warning: Cannot ").or(complaint.split_once(": Cannot "))?;
            (name, Aspect::Content)
        }
        None => match line.rsplit_once(": ")? {
            (name, "Mode differs") => (name, Aspect::Mode),
            (name, "Uid differs") => (name, Aspect::Owner),
            (name, "Gid differs") => (name, Aspect::Group),
            (name, _) => (name, Aspect::Content),
        },
    };
    // `--strip-components` leaves the top folder without a name.
    (!name.is_empty()).then(|| Difference { name: name.into(), aspect })
}
