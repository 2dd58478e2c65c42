//! `mount`.

use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{Files, Writing, lines_of, text_of};
use super::object::{HostObject, look, perform, reach};
use super::program::{Program, check_line, check_word};
use crate::modules::host::Attributes;
use crate::modules::resource::yes;
use crate::modules::{Failure, Mode, ModuleCall, Result};

/// Mounts or unmounts a file system, and keeps its line in /etc/fstab.
#[derive(Deserialize, JsonSchema)]
pub struct Mount {
    #[serde(alias = "name")]
    path: String,
    /// The device, share or folder.
    src: Option<String>,
    fstype: Option<String>,
    /// Default `defaults`.
    opts: Option<String>,
    /// Hide `opts` in all output.
    #[serde(default)]
    opts_no_log: bool,
    /// Default 0.
    dump: Option<String>,
    /// Default 0.
    passno: Option<String>,
    state: State,
    /// Default /etc/fstab.
    fstab: Option<String>,
    /// `false` adds `noauto` to `opts`.
    #[serde(default = "yes")]
    boot: bool,
    #[serde(default)]
    backup: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Absent,
    AbsentFromFstab,
    Mounted,
    Present,
    Unmounted,
    Remounted,
    Ephemeral,
}

/// A line of fstab, with the defaults filled in. `src` and `fstype` are empty where the state needs none.
struct Entry {
    src: String,
    path: String,
    fstype: String,
    opts: String,
    dump: String,
    passno: String,
}

struct MountPoint<'a> {
    entry: &'a Entry,
    is_wanted: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Mounted {
    mounted: bool,
}

pub fn mount(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Mount = call.parse()?;
    let files = Files::new(call);
    let entry = wanted.entry(&files)?;
    let fstab_name = wanted.fstab.as_deref().unwrap_or("/etc/fstab");
    let fstab = files.locate(fstab_name)?;
    let old = lines_of(&files.read(&fstab)?.unwrap_or_default());
    let new = match wanted.state {
        State::Present | State::Mounted => entry.added_to(&old),
        State::Absent | State::AbsentFromFstab => old.iter().filter(|line| !entry.is_for(line)).cloned().collect(),
        State::Unmounted | State::Remounted | State::Ephemeral => old.clone(),
    };
    // The kernel goes first: a line that does not mount must not be kept for the next boot.
    wanted.change_kernel(call, &entry, &fstab, new != old)?;
    let mut backup = None;
    if new != old {
        files.make_room_for(&fstab)?;
        let writing = Writing { backup: wanted.backup, is_secret: wanted.opts_no_log, ..Writing::default() };
        backup = files.write_as(&fstab, text_of(&new), &writing)?;
        if wanted.state == State::Absent && entry.path.starts_with('/') && call.mode == Mode::Apply {
            let remove = Program::script(r#"[ ! -e "$1" ] || exec rmdir -- "$1""#).arg(&entry.path);
            remove.run(call).map_err(|failure| entry.failure("rmdir", failure))?;
        }
    }
    Ok(wanted.result(entry, fstab_name, backup))
}

impl Mount {
    fn entry(&self, files: &Files<'_>) -> Result<Entry> {
        let or = |given: &Option<String>, default: &str| {
            given.clone().filter(|given| !given.is_empty()).unwrap_or(default.into())
        };
        let mut entry = Entry {
            src: or(&self.src, ""),
            path: files.filesystem.expand(&self.path)?,
            fstype: or(&self.fstype, ""),
            opts: or(&self.opts, "defaults"),
            dump: or(&self.dump, "0"),
            passno: or(&self.passno, "0"),
        };
        if self.opts_no_log {
            secret::remember(&entry.opts);
        }
        if !self.boot && !entry.opts.split(',').any(|option| option == "noauto") {
            entry.opts.push_str(",noauto");
        }
        let needs_source = matches!(self.state, State::Mounted | State::Present | State::Ephemeral);
        if needs_source && (entry.src.is_empty() || entry.fstype.is_empty()) {
            return Err("this `state` needs `src` and `fstype`".into());
        }
        check_word("path", &entry.path)?;
        let names = ["src", "path", "fstype", "opts", "dump", "passno"];
        names.into_iter().zip(entry.fields()).try_for_each(|(name, field)| check_line(name, &field))?;
        Ok(entry)
    }

    fn change_kernel(&self, call: &ModuleCall<'_>, entry: &Entry, fstab: &str, is_edited: bool) -> Result<()> {
        let unmount = || reach(call, &MountPoint { entry, is_wanted: false }).map(drop);
        let is_mounted = || Ok::<_, Failure>(look(call, &MountPoint { entry, is_wanted: true })?.is_some());
        let remount = |act: &dyn Fn() -> Result<()>| perform(call, &format!("remount {}", entry.path), act).map(drop);
        match self.state {
            State::Unmounted => unmount(),
            State::Absent if is_edited => unmount(),
            State::Absent | State::AbsentFromFstab | State::Present => Ok(()),
            State::Mounted | State::Ephemeral if !is_mounted()? => entry.mount_anew(call),
            State::Mounted if !is_edited => Ok(()),
            State::Mounted => remount(&|| entry.remount(call)),
            State::Ephemeral if call.mode != Mode::Plan && !entry.is_what_is_mounted(call)? => {
                Err("Ephemeral mount point is already mounted with a different source than the specified one".into())
            }
            State::Ephemeral => remount(&|| entry.remount(call)),
            State::Remounted => remount(&|| entry.remount_as_listed(call, fstab)),
        }
    }

    fn result(&self, entry: Entry, fstab: &str, backup: Option<Value>) -> Map {
        let mut result = map! {
            "name" => entry.path,
            "opts" => entry.opts,
            "dump" => entry.dump,
            "passno" => entry.passno,
            "fstab" => fstab,
            "boot" => if self.boot { "yes" } else { "no" },
            "backup_file" => backup.unwrap_or("".into()),
        };
        for (name, given) in [("src", &self.src), ("fstype", &self.fstype)] {
            if let Some(given) = given {
                result.set(name, given);
            }
        }
        result
    }
}

/// As fstab and the kernel write a field.
fn escaped(field: &str) -> String {
    field.replace('\\', r"\134").replace(' ', r"\040").replace('\t', r"\011")
}

fn fields_of(line: &str) -> Vec<&str> {
    line.split_whitespace().take_while(|field| !field.starts_with('#')).collect()
}

impl Entry {
    fn fields(&self) -> [String; 6] {
        let fields = [&self.src, &self.path, &self.fstype, &self.opts, &self.dump, &self.passno];
        fields.map(|field| escaped(field).replace('&', r"\046"))
    }

    /// Swap areas share the path `none`, so their source tells them apart.
    fn is_for(&self, line: &str) -> bool {
        let [own_src, own_path, ..] = self.fields();
        match fields_of(line)[..] {
            [src, "none", "swap", _, ..] if !own_src.is_empty() => own_path == "none" && src == own_src,
            [_, path, _, _, ..] => path == own_path,
            _ => false,
        }
    }

    fn added_to(&self, old: &[String]) -> Vec<String> {
        let own = self.fields();
        let mut lines = old.to_vec();
        if !old.iter().any(|line| self.is_for(line)) {
            lines.push(own.join(" "));
        }
        for line in lines.iter_mut().filter(|line| self.is_for(line) && fields_of(line) != own) {
            *line = own.join(" ");
        }
        lines
    }

    fn failure(&self, verb: &str, failure: Failure) -> Failure {
        Failure { message: format!("Error {verb} {}: {}", self.path, failure.message), ..failure }
    }

    /// The source of what is mounted at the path, as the kernel writes it.
    fn mounted_source(&self, call: &ModuleCall<'_>) -> Result<Option<String>> {
        const LIST: &str = r#"readlink -f -- "$1" || echo; exec cat /proc/self/mounts"#;
        let listing = Program::script(LIST).arg(&self.path).text(call)?;
        let mut lines = listing.lines();
        let real_path = escaped(lines.next().unwrap_or_default());
        let topmost = lines.rfind(|line| line.split(' ').nth(1) == Some(&real_path));
        Ok(topmost.and_then(|line| line.split(' ').next()).map(str::to_owned))
    }

    fn is_what_is_mounted(&self, call: &ModuleCall<'_>) -> Result<bool> {
        // The source may be a bound folder, a file, or another name of the device.
        const IS_SAME: &str = r#"[ "$1" -ef "$2" ] || [ "$1" -ef "$3" ] || [ "$(findfs "$1")" -ef "$3" ] ||
[ "$1" -ef "$(cat "/sys/block/${3##*/}/loop/backing_file")" ]"#;
        let source = self.mounted_source(call)?.unwrap_or_default();
        if source.trim_end_matches('/') == escaped(&self.src).trim_end_matches('/') {
            return Ok(true);
        }
        Program::script(IS_SAME).args([&self.src, &self.path, &source]).succeeds(call)
    }

    /// The options may hold a password.
    fn mount_with(&self, options: String) -> Program {
        let program = Program::new("mount").args(["-t", &self.fstype, "--source", &self.src, "--target", &self.path]);
        program.secret_option("-o", Some(options))
    }

    fn mount(&self, call: &ModuleCall<'_>) -> Result<()> {
        let outcome = self.mount_with(self.opts.clone()).run(call);
        outcome.map(drop).map_err(|failure| self.failure("mounting", failure))
    }

    /// Makes the folder if there is none, and takes it back if the mount fails.
    fn mount_anew(&self, call: &ModuleCall<'_>) -> Result<()> {
        let files = Files::new(call);
        let needs_folder = !files.exists(&self.path)?;
        if needs_folder {
            files.make_folder(&self.path, &Attributes::default())?;
        }
        let Err(mut failure) = reach(call, &MountPoint { entry: self, is_wanted: true }) else { return Ok(()) };
        let remove_folder = Program::new("rmdir").arg(&self.path);
        if needs_folder && call.mode == Mode::Apply && remove_folder.succeeds(call).unwrap_or(false) {
            failure.result.set("changed", false);
        }
        Err(failure)
    }

    fn unmount(&self, call: &ModuleCall<'_>) -> Result<()> {
        let outcome = Program::new("umount").arg(&self.path).run(call);
        outcome.map(drop).map_err(|failure| self.failure("unmounting", failure))
    }

    /// Not every change can be made in place.
    fn remount(&self, call: &ModuleCall<'_>) -> Result<()> {
        if !self.mount_with(format!("remount,{}", self.opts)).succeeds(call)? {
            self.unmount(call)?;
            return self.mount(call);
        }
        if !self.is_what_is_mounted(call)? {
            call.journal.warn(format!("{} keeps its old source until it is unmounted", self.path));
        }
        Ok(())
    }

    fn remount_as_listed(&self, call: &ModuleCall<'_>, fstab: &str) -> Result<()> {
        let mount = Program::new("mount").option("-T", (fstab != "/etc/fstab").then_some(fstab)).arg(&self.path);
        let outcome = if self.opts != "defaults" {
            mount.secret_option("-o", Some(format!("remount,{}", self.opts))).run(call)
        } else if mount.clone().args(["-o", "remount"]).succeeds(call)? {
            return Ok(());
        } else {
            self.unmount(call).and_then(|()| mount.run(call))
        };
        outcome.map(drop).map_err(|failure| self.failure("remounting", failure))
    }
}

impl HostObject for MountPoint<'_> {
    type State = Mounted;
    const KIND: &'static str = "mount";

    fn name(&self) -> String {
        self.entry.path.clone()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Mounted>> {
        Ok(self.entry.mounted_source(call)?.map(|_| Mounted { mounted: true }))
    }

    fn wanted(&self, _: Option<&Mounted>) -> Option<Mounted> {
        self.is_wanted.then_some(Mounted { mounted: true })
    }

    fn change(&self, call: &ModuleCall<'_>, _: Option<&Mounted>, _: Option<&Mounted>) -> Result<()> {
        if self.is_wanted { self.entry.mount(call) } else { self.entry.unmount(call) }
    }
}
