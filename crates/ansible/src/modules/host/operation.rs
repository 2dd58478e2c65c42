//! What can be done to a path, and the shell scripts that do it. Each ends by describing the path, which saves a round
//! trip.

use rackwright_core::value::map;

use crate::connection::Output;
use crate::modules::Failure;
use crate::modules::file_source::checksum;

/// Takes the path, the limit for reading it and the five [`Settings`], and leaves the script's own arguments. Prints
/// the umask on a line, then six fields that each end in NUL, then the content if the file is within the limit.
macro_rules! then_describe {
    ($($script:literal),*) => {
        concat!(
            r#"set -e; p=$1 limit=$2 mode=$3 user=$4 group=$5 owner=$4${5:+:$5} accessed=$6 modified=$7; shift 7
has_selinux() { [ -e /sys/fs/selinux/enforce ]; }
stamp() { case $2 in "") ;; now) touch -c "$1" -- "$3";; *) touch -c "$1" -d "@$2" -- "$3";; esac; }
is_owned() {
  set -- $(stat -c '%u %U %g %G' -- "$1")
  case $user in ""|"$1"|"$2") ;; *) return 1;; esac; case $group in ""|"$3"|"$4") ;; *) return 1;; esac
}
# Even a chown to the same owner clears the set-id bits.
keeps_set_id() { { [ -u "$1" ] || [ -g "$1" ]; } && is_owned "$1"; }
dress() {
  [ -z "$owner" ] || keeps_set_id "$1" || chown -h -- "$owner" "$1"; [ -z "$mode" ] || chmod -- "$mode" "$1"
  stamp -a "$accessed" "$1"; stamp -m "$modified" "$1"
}
"#,
            $($script,)*
            r#"
umask
s=$(LC_ALL=C stat -c '%f %u %g %s %.9X %.9Y %.9Z %i %d %h %U %G' -- "$p" 2>&1) || "#,
            r#"case $s in *"No such file"*|*"Not a directory"*) exit 0;; *) echo "$s" >&2; exit 1;; esac
a=; [ -r "$p" ] && a=r; [ -w "$p" ] && a=${a}w; [ -x "$p" ] && a=${a}x
link= real= sum= context=; set -- $s
if has_selinux; then context=$(stat -c %C -- "$p" 2>/dev/null) || context=; fi
if [ -L "$p" ]; then link=$(readlink -- "$p"); real=$(readlink -m -- "$p" 2>/dev/null || readlink -f -- "$p" || :)
elif [ -f "$p" ] && [ -r "$p" ] && [ "$limit" -ge 0 ]; then sum=content; "#,
            r#"[ "$4" -le "$limit" ] || sum=$(sha1sum < "$p"); fi
printf '%s\0' "$s" "$a" "$link" "$real" "$context" "$sum"
[ "$sum" != content ] || exec cat -- "$p""#
        )
    };
}

pub const DESCRIBE: &str = then_describe!();

/// The exit status of [`WRITE`] when `validate` says no.
const REFUSED: i32 = 9;

/// The new content gets its owner and mode, and is validated, before it takes the file's name.
const WRITE: &str = then_describe!(
    r#"sum=$1 validate=$2 backup=$3 in_place=$4 original=$5 is_new=
case $p in */*) d=${p%/*}; d=${d:-/};; *) d=.;; esac
[ -d "$d" ] || { echo "Destination directory $d does not exist" >&2; exit 1; }
if [ -w "$d" ]; then t=$(mktemp -- "$d/.rackwright-XXXXXX"); elif [ -n "$in_place" ]; then t=$(mktemp)
else echo "Destination $d not writable" >&2; exit 1; fi
trap 'rm -f -- "$t"' EXIT; cat > "$t"
case $(sha1sum < "$t") in "$sum"*) ;; *) echo "the content arrived incomplete" >&2; exit 1;; esac
if [ -f "$p" ] && [ ! -L "$p" ]; then
  o=$(stat -c '%u:%g %a' -- "$p"); chown -- "${o% *}" "$t" 2>/dev/null || :
  cp --attributes-only --preserve=mode,xattr -- "$p" "$t" 2>/dev/null || chmod -- "${o#* }" "$t"
  if has_selinux; then chcon --reference="$p" -- "$t" 2>/dev/null || :; fi
else is_new=yes; [ -n "$mode" ] || chmod -- =rw "$t"; fi
[ -z "$original" ] || touch -r "$original" -- "$t"
dress "$t"
if [ -n "$validate" ]; then
  case ${p##*/} in ?*.*) mv -f -- "$t" "$t.${p##*.}"; t=$t.${p##*.};; esac
  own_mode=$(stat -c %a -- "$t")
  said=$(set +e; (eval "$validate") < /dev/null; echo " $?")
  [ "${said##* }" = 0 ] || { printf %s "$said"; exit 9; }
  chmod -- "$own_mode" "$t"
fi
[ -z "$backup" ] || cp -p -- "$p" "$backup"
if [ -z "$in_place" ]; then mv -f -- "$t" "$p"
elif ! { [ -w "$d" ] && mv -f -- "$t" "$p" 2>/dev/null; }; then cat -- "$t" > "$p"; rm -f -- "$t"; dress "$p"; fi
trap - EXIT
if [ -n "$is_new" ] && has_selinux; then restorecon -F -- "$p" 2>/dev/null || :; fi"#
);

const MAKE_DIRECTORY: &str = then_describe!(
    r#"make() { [ -d "$1" ] || { make "$(dirname -- "$1")"; mkdir -p -- "$1"; dress "$1"; }; }
if [ -z "$mode$owner$accessed$modified" ]; then mkdir -p -- "$p"; else make "$p"; fi"#
);

const LINK: &str =
    then_describe!(r#"if [ -d "$p" ] && [ ! -L "$p" ]; then rmdir -- "$p"; fi; ln "$1" -- "$2" "$p"; dress "$p""#);

/// A new file that cannot be given its attributes does not stay.
const TOUCH: &str = then_describe!(
    r#"[ -e "$p" ] || [ -L "$p" ] || { : > "$p"; trap 'rm -f -- "$p"' EXIT; }; dress "$p"; trap - EXIT"#
);

const REMOVE: &str = then_describe!(r#"rm -rf -- "$p""#);

/// What to do to a path. Its [`Settings`] are made along with it.
#[derive(Clone)]
pub enum Operation {
    Write {
        content: Vec<u8>,
        validate: Option<String>,
        backup: Option<String>,
        /// Overwrite the file itself if it cannot be replaced, as a mounted one cannot.
        may_overwrite: bool,
        /// A file of the host whose times the new one gets.
        times_of: Option<String>,
    },
    MakeDirectory,
    Link {
        target: String,
        symbolic: bool,
    },
    /// Makes an empty file where there is nothing.
    Touch,
    SetAttributes,
    Remove,
}

/// As the scripts take them. What is empty is left to the host.
#[derive(Default)]
pub struct Settings {
    pub mode: String,
    pub owner: String,
    pub group: String,
    pub accessed: String,
    pub modified: String,
}

impl Operation {
    /// The script, and its own arguments.
    pub fn script(&self) -> (&'static str, Vec<String>) {
        let text = |given: &Option<String>| given.clone().unwrap_or_default();
        match self {
            Self::Write { content, validate, backup, may_overwrite, times_of } => {
                let in_place = if *may_overwrite { "yes" } else { "" };
                (WRITE, vec![checksum(content), text(validate), text(backup), in_place.into(), text(times_of)])
            }
            Self::MakeDirectory => (MAKE_DIRECTORY, Vec::new()),
            Self::Link { target, symbolic } => {
                let options = if *symbolic { "-sfn" } else { "-fn" };
                (LINK, vec![options.into(), target.clone()])
            }
            Self::Touch | Self::SetAttributes => (TOUCH, Vec::new()),
            Self::Remove => (REMOVE, Vec::new()),
        }
    }

    pub fn stdin(&self) -> Vec<u8> {
        if let Self::Write { content, .. } = self { content.clone() } else { Vec::new() }
    }

    /// Such a command may leave a process behind.
    pub fn runs_an_authored_command(&self) -> bool {
        matches!(self, Self::Write { validate: Some(_), .. })
    }
}

/// What a script that did not succeed has to say.
pub fn failure_of(output: &Output) -> Failure {
    let printed = output.stdout_text();
    match printed.rsplit_once(' ') {
        Some((stdout, status)) if output.status == REFUSED => {
            let status = status.parse::<i32>().ok();
            let said = map! { "exit_status" => status, "stdout" => stdout, "stderr" => output.stderr_text() };
            Failure::with("failed to validate", said)
        }
        _ => output.stderr_text().trim().into(),
    }
}
