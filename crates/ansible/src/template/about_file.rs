//! The variables that tell a template file about itself.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use nix::unistd::User;
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Position, Text, Value, map};

use super::{Result, dates, error};

pub fn variables(path: &Path, is_dry_run: bool) -> Result<Map> {
    let local = |time| dates::local_time(time, TimeZone::system()).map(Value::object);
    let run_date = if is_dry_run { Value::unknown("the time of the run") } else { local(Timestamp::now())? };
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let mut own = map! {
        "template_path" => path,
        "template_fullpath" => &*files::absolute(path),
        "template_destpath" => Value::Null,
        "template_host" => host.trim(),
        "template_run_date" => run_date,
    };
    // A file that is built into the program has neither an owner nor a time.
    if let Ok(metadata) = path.metadata() {
        let owner = User::from_uid(metadata.uid().into()).ok().flatten();
        own.set("template_uid", owner.map_or_else(|| Value::from(metadata.uid()), |owner| owner.name.into()));
        own.set("template_mtime", local(metadata.modified().map_err(error)?.try_into().map_err(error)?)?);
    }
    Ok(own)
}

/// `ansible_managed`, from a setting in which `{file}`, `{uid}`, `{host}` and the fields of the file's time may stand.
pub fn managed_notice(settings: &Map, about_file: &Map) -> Result {
    let Some(written) = settings.get("DEFAULT_MANAGED_STR").and_then(Value::as_str) else { return Ok(Value::Null) };
    let mut notice = written.replace("{{", "{").replace("}}", "}");
    for (field, variable) in [("{file}", "template_path"), ("{uid}", "template_uid"), ("{host}", "template_host")] {
        notice = notice.replace(field, &format!("{{{{ {variable} }}}}"));
    }
    if let Some(modified) = about_file.get("template_mtime").and_then(Value::as_object) {
        notice = dates::format_moment(modified, &notice)?.to_string();
    }
    Ok(Text::authored(notice, Position::start_of("ansible_managed")).into())
}
