//! A command that runs on the host by itself, and outlives the connection and the run.

use rackwright_core::value::{json, map};

use super::record::{Record, TIMED_OUT};
use crate::connection::Command;
use crate::modules::host::Launch;
use crate::modules::{Result, TargetHost};

/// `$1` is the supervisor's script, and the rest are its arguments.
const START: &str = r#"set -e; supervise=$1; shift
(umask 077; cat > "$1.in"; : > "$1.out"; : > "$1.err"; : > "$1.end")
detach=$(command -pv setsid) || { echo "a job needs the program setsid on the host" >&2; exit 1; }
"$detach" /bin/sh -c "$supervise" "$detach" "$@" < /dev/null > /dev/null 2>&1 &"#;

/// Runs the command in a session of its own, which a watchdog kills at the time limit, and writes the record.
const SUPERVISE: &str = r#"record=$1 limit=$2 known=$3 escapes=$4 ending=$5 timed_out=$6; shift 6
now() { command -p date '+%F %T.%6N'; }
start=$(now)
"$0" "$@" < "$record.in" > "$record.out" 2> "$record.err" & job=$!
PATH=$PATH:/usr/bin:/bin; export LC_ALL=C; umask 077
"$0" /bin/sh -c 'sleep "$1"; : > "$2.late"; kill -s KILL -- "-$3"' sh "$limit" "$record" "$job" & watchdog=$!
wait "$job"; rc=$?
kill "$watchdog"; kill -s TERM -- "-$watchdog"
text() { { cat "$1"; echo; } | tr -d '\000' | sed -e "$escapes" | tr -d '\n' | sed -e "$ending"; }
if [ "$rc" != 0 ] && [ -e "$record.late" ]; then
  printf '{"failed": true, "msg": "%s", "child_pid": %d}' "$timed_out" "$job"
else
  printf '%s, "rc": %d, "start": "%s", "end": "%s", ' "${known%?}" "$rc" "$start" "$(now)"
  if [ "$rc" = 0 ]; then printf '"msg": ""'; else printf '"failed": true, "msg": "non-zero return code"'; fi
  printf ', "stdout": "'; text "$record.out"; printf '", "stderr": "'; text "$record.err"; printf '"}'
fi > "$record.end"
rm -f -- "$record.in" "$record.out" "$record.err" "$record.late"
mv -f -- "$record.end" "$record""#;

/// For sed: takes the line ends off the end of an escaped text.
const STRIP_ENDS: &str = r"s/\(\\u000[ad]\)*$//";

pub fn start(host: &TargetHost<'_>, record: &Record, seconds: u64, launch: Launch) -> Result<()> {
    let Launch { command, shown, strips_ends } = launch;
    let known = json::Style::default().write(&map! { "cmd" => shown, "changed" => true }.into());
    let ending = if strips_ends { STRIP_ENDS } else { "" };
    let mut starter =
        Command::script(START, &[SUPERVISE, &record.path, &seconds.to_string(), &known, &escapes(), ending, TIMED_OUT]);
    starter.argv.extend(command.argv);
    record.write_running(host)?;
    let started = host.script(Command { stdin: command.stdin, directory: command.directory, ..starter });
    if started.is_err() {
        record.erase(host).ok();
    }
    started.map(drop)
}

/// A script for sed that makes lines into the inside of a JSON string.
fn escapes() -> String {
    let mut script = String::from(r#"s/\\/\\u005c/g;s/"/\\u0022/g;"#);
    for control in ('\x01'..' ').filter(|control| *control != '\n') {
        script.push_str(&format!(r"s/{control}/\\u{:04x}/g;", u32::from(control)));
    }
    script + r"$!s/$/\\u000a/"
}
