//! `cron`.

use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{Files, lines_of, text_of};
use super::object::{HostObject, look, reach, to_value};
use super::program::{NOT_INSTALLED, Program, check_line, check_word, failure_of};
use crate::modules::resource::Presence;
use crate::modules::{Mode, ModuleCall, Result};

/// Starts the line that names the job on the next line. It is Ansible's, so that its entries stay ours.
const LABEL: &str = "#Ansible: ";

/// Keeps a job or a variable in a user's crontab, or in a file of /etc/cron.d.
#[derive(Deserialize, JsonSchema)]
pub struct Cron {
    /// What the job is known by, or the variable's name.
    name: String,
    /// Default: the one who connects.
    user: Option<String>,
    /// The command, or the variable's value.
    #[serde(alias = "value")]
    job: Option<String>,
    #[serde(default)]
    state: Presence,
    /// A file in /etc/cron.d, or an absolute path.
    cron_file: Option<String>,
    /// Keep the old table in a temporary file.
    #[serde(default)]
    backup: bool,
    /// Default `*`, as for the other times.
    minute: Option<String>,
    hour: Option<String>,
    #[serde(alias = "dom")]
    day: Option<String>,
    month: Option<String>,
    #[serde(alias = "dow")]
    weekday: Option<String>,
    special_time: Option<SpecialTime>,
    /// Write the job as a comment.
    #[serde(default)]
    disabled: bool,
    /// It is a variable.
    #[serde(default)]
    env: bool,
    /// The variable that a new one goes after.
    insertafter: Option<String>,
    insertbefore: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SpecialTime {
    Reboot,
    Yearly,
    Annually,
    Monthly,
    Weekly,
    Daily,
    Hourly,
}

pub fn cron(call: &ModuleCall<'_>) -> Result<Map> {
    let mut wanted: Cron = call.parse()?;
    wanted.cron_file.take_if(|name| name.is_empty());
    wanted.user.take_if(|name| name.is_empty());
    wanted.check()?;
    let table = Table::of(call, &wanted)?;
    let old = table.read(call)?;
    let mut lines = lines_of(&old);
    if wanted.env { wanted.edit_variable(&mut lines) } else { wanted.edit_job(&mut lines) }?;

    let jobs: Value = lines.iter().filter_map(|line| line.strip_prefix(LABEL)).collect();
    let variables: Value = lines.iter().filter_map(|line| variable_of(line)).collect();
    let mut result = map! { "jobs" => jobs, "envs" => variables };
    // cron ignores a last line without an end.
    let lacks_last_end = !old.is_empty() && !old.ends_with('\n');
    if lines != lines_of(&old) || lacks_last_end {
        if wanted.backup && call.mode == Mode::Apply {
            const KEEP: &str = r#"set -e; copy=$(mktemp "${TMPDIR:-/tmp}/crontabXXXXXX"); cat > "$copy"; echo "$copy""#;
            result.set("backup_file", Program::script(KEEP).input(old).text(call)?);
        }
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        table.write(call, text_of(&lines))?;
    }
    if let Some(name) = wanted.cron_file {
        result.set("cron_file", name);
    }
    Ok(result)
}

fn variable_of(line: &str) -> Option<&str> {
    line.split_once('=').map(|(name, _)| name).filter(|name| !name.is_empty() && !name.contains(char::is_whitespace))
}

impl Cron {
    fn times(&self) -> [&str; 5] {
        [&self.minute, &self.hour, &self.day, &self.month, &self.weekday].map(|time| time.as_deref().unwrap_or("*"))
    }

    fn check(&self) -> Result<()> {
        check_line("name", &self.name)?;
        self.user.iter().try_for_each(|user| check_word("user", user))?;
        let is_added = self.state == Presence::Present;
        let has_place = self.insertafter.is_some() || self.insertbefore.is_some();
        let refusal = if self.special_time.is_some() && self.times() != ["*"; 5] {
            "You cannot combine special_time with any of the time or day/date parameters."
        } else if self.cron_file.as_deref() == Some("/etc/crontab") {
            "Will not manage /etc/crontab via cron_file"
        } else if is_added && self.cron_file.is_some() && self.user.is_none() {
            "To use cron_file=... parameter you must specify user=... as well"
        } else if is_added && self.job.is_none() {
            "You must specify 'job' to install a new cron job or variable"
        } else if is_added && has_place && !self.env {
            "Insertafter and insertbefore parameters are valid only with env=yes"
        } else if self.insertafter.is_some() && self.insertbefore.is_some() {
            "parameters are mutually exclusive: insertafter|insertbefore"
        } else if self.env && self.name.contains([' ', '=']) {
            "Invalid name for environment variable"
        } else {
            return Ok(());
        };
        Err(refusal.into())
    }

    fn text(&self) -> &str {
        self.job.as_deref().unwrap_or_default().trim_matches(['\r', '\n'])
    }

    fn job_line(&self) -> Result<String> {
        let mut words = vec![match &self.special_time {
            Some(time) => format!("@{}", to_value(time)),
            None => self.times().join(" "),
        }];
        words.extend(self.cron_file.as_ref().and(self.user.clone()));
        words.push(self.text().into());
        let line = format!("{}{}", if self.disabled { "#" } else { "" }, words.join(" "));
        check_line("job", &line)?;
        Ok(line)
    }

    fn edit_job(&self, lines: &mut Vec<String>) -> Result<()> {
        let label = format!("{LABEL}{}", self.name);
        let entry = if self.state == Presence::Present { vec![label.clone(), self.job_line()?] } else { Vec::new() };
        let labelled: Vec<_> = (0..lines.len()).filter(|at| lines[*at] == label).collect();
        for at in labelled.iter().rev() {
            lines.splice(*at..lines.len().min(at + 2), entry.clone());
        }
        if !labelled.is_empty() || entry.is_empty() {
            return Ok(());
        }
        // The same job, written by hand, only gets its label.
        let is_unlabelled = |at: &usize| *at == 0 || !lines[at - 1].starts_with(LABEL);
        match (0..lines.len()).filter(is_unlabelled).find(|at| lines[*at] == entry[1]) {
            Some(at) => lines.insert(at, label),
            None => lines.extend(entry),
        }
        Ok(())
    }

    fn edit_variable(&self, lines: &mut Vec<String>) -> Result<()> {
        let is_own = |line: &str| variable_of(line) == Some(&self.name);
        if self.state == Presence::Absent {
            lines.retain(|line| !is_own(line));
            return Ok(());
        }
        check_line("value", self.text())?;
        let assignment = format!("{}=\"{}\"", self.name, self.text());
        if lines.iter().any(|line| is_own(line)) {
            lines.iter_mut().filter(|line| is_own(line)).for_each(|line| line.clone_from(&assignment));
            return Ok(());
        }
        let place_of = |name: &str| {
            let found = lines.iter().position(|line| variable_of(line) == Some(name));
            found.ok_or_else(|| format!("Variable named '{name}' not found."))
        };
        let at = match (&self.insertafter, &self.insertbefore) {
            (Some(name), _) => place_of(name)? + 1,
            (_, Some(name)) => place_of(name)?,
            _ => 0,
        };
        lines.insert(at, assignment);
        Ok(())
    }
}

enum Table {
    File(String),
    OfUser(Crontab),
}

impl Table {
    fn of(call: &ModuleCall<'_>, wanted: &Cron) -> Result<Self> {
        let Some(given) = &wanted.cron_file else {
            let own_name = Program::new("id").arg("-un").text(call)?;
            let user = wanted.user.clone().unwrap_or(own_name.clone());
            return Ok(Self::OfUser(Crontab { is_own: user == own_name, user, content: String::new() }));
        };
        let name = given.rsplit('/').next().unwrap_or_default();
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            call.journal
                .warn(format!("cron may ignore {name:?}: use only letters, digits, `-` and `_` in `cron_file`"));
        }
        let path = if given.starts_with(['/', '~']) { given.clone() } else { format!("/etc/cron.d/{given}") };
        Ok(Self::File(Files::new(call).locate(&path)?))
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<String> {
        let content = match self {
            Self::File(path) => Files::new(call).read(path)?,
            Self::OfUser(crontab) => look(call, crontab)?.map(|table| table.content),
        };
        Ok(content.unwrap_or_default())
    }

    fn write(self, call: &ModuleCall<'_>, content: String) -> Result<()> {
        match self {
            Self::File(path) if content.trim().is_empty() => Files::new(call).remove(&path),
            Self::File(path) => Files::new(call).write(&path, content),
            Self::OfUser(crontab) => reach(call, &Crontab { content, ..crontab }).map(drop),
        }
    }
}

struct Crontab {
    user: String,
    /// Only root may name a user.
    is_own: bool,
    content: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Installed {
    content: String,
}

impl Crontab {
    fn program(&self) -> Program {
        Program::new("crontab").option("-u", (!self.is_own).then_some(&self.user))
    }
}

impl HostObject for Crontab {
    type State = Installed;
    const KIND: &'static str = "crontab";

    fn name(&self) -> String {
        self.user.clone()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Installed>> {
        let output = self.program().arg("-l").output(call)?;
        if output.status == 0 {
            let content = String::from_utf8(output.stdout).map_err(|_| "the crontab is not UTF-8 text")?;
            return Ok(Some(Installed { content }));
        }
        // Any other trouble must not pass for an empty table, which would then replace the real one.
        let complaint = output.stderr_text();
        let has_none = ["no crontab", "No such file", "unknown"].iter().any(|words| complaint.contains(words));
        // An earlier step of a plan may install cron.
        let may_come = call.mode == Mode::Plan && output.status == NOT_INSTALLED;
        if has_none || may_come { Ok(None) } else { Err(failure_of(&output)) }
    }

    fn wanted(&self, _: Option<&Installed>) -> Option<Installed> {
        Some(Installed { content: self.content.clone() })
    }

    fn change(&self, call: &ModuleCall<'_>, _: Option<&Installed>, _: Option<&Installed>) -> Result<()> {
        self.program().arg("-").input(self.content.clone()).run(call).map(drop)
    }
}
