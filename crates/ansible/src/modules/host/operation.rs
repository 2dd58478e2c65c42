//! What can be done to a path, and the shell scripts that do it. Each ends by describing the path, which saves a round
//! trip.
//!
//! In each script `$1` is the path and `$2` the limit for reading it. One that changes the path gets the mode, owner
//! and group as `$3`, `$4` and `$5`, and its own arguments after those.

use crate::modules::file_source::checksum;

/// Prints five fields that each end in NUL, then the content if the file has at most `$2` bytes.
macro_rules! then_describe {
    ($($script:literal),*) => {
        concat!(
            "set -e; p=$1\n",
            $($script,)*
            r#"
s=$(LC_ALL=C stat -c '%f %u %g %s %X %Y %Z %i %d %h %U %G' -- "$p" 2>&1) || "#,
            r#"case $s in *"No such file"*|*"Not a directory"*) exit 0;; *) echo "$s" >&2; exit 1;; esac
a=; [ -r "$p" ] && a=r; [ -w "$p" ] && a=${a}w; [ -x "$p" ] && a=${a}x
link= real= sum= limit=$2; set -- $s
if [ -L "$p" ]; then link=$(readlink -- "$p"); real=$(readlink -f -- "$p" || :)
elif [ -f "$p" ] && [ -r "$p" ] && [ "$limit" -ge 0 ]; then sum=content; "#,
            r#"[ "$4" -le "$limit" ] || sum=$(sha1sum < "$p"); fi
printf '%s\0' "$s" "$a" "$link" "$real" "$sum"
[ "$sum" != content ] || exec cat -- "$p""#
        )
    };
}

pub const DESCRIBE: &str = then_describe!();

/// The new content gets its owner and mode, and is validated, before it takes the file's name.
const WRITE: &str = then_describe!(
    r#"case $p in */*) d=${p%/*}; d=${d:-/};; *) d=.;; esac
[ -d "$d" ] || { echo "Destination directory $d does not exist" >&2; exit 1; }
t=$(mktemp -- "$d/.rackwright-XXXXXX"); trap 'rm -f -- "$t"' EXIT; cat > "$t"
case $(sha1sum < "$t") in "$8"*) ;; *) echo "the content arrived incomplete" >&2; exit 1;; esac
if [ -n "$6" ]; then (eval "$6") >&2 || { echo "failed to validate" >&2; exit 1; }; fi
if [ -f "$p" ] && [ ! -L "$p" ]; then
  o=$(stat -c '%u:%g %a' -- "$p"); chown -- "${o% *}" "$t" 2>/dev/null || :; chmod -- "${o#* }" "$t"
  [ ! -e /sys/fs/selinux/enforce ] || chcon --reference="$p" -- "$t" 2>/dev/null || :
  [ -z "$7" ] || cp -p -- "$p" "$7"
elif [ -z "$3" ]; then chmod -- =rw "$t"; fi
[ -z "$4$5" ] || chown -- "$4${5:+:$5}" "$t"; [ -z "$3" ] || chmod -- "$3" "$t"; mv -f -- "$t" "$p"; trap - EXIT"#
);

const MAKE_DIRECTORY: &str = then_describe!(
    r#"make() { [ -d "$1" ] || { make "$(dirname -- "$1")" "$2" "$3"; mkdir -p -- "$1"; "#,
    r#"[ -z "$3" ] || chown -- "$3" "$1"; [ -z "$2" ] || chmod "$2" -- "$1"; }; }
if [ -z "$3$4$5" ]; then mkdir -p -- "$p"; else make "$p" "$3" "$4${5:+:$5}"; fi"#
);

const LINK: &str = then_describe!(
    r#"if [ -d "$p" ] && [ ! -L "$p" ]; then rmdir -- "$p"; fi; "#,
    r#"ln "$7" -- "$6" "$p"; [ -z "$4$5" ] || chown -h -- "$4${5:+:$5}" "$p""#
);

const TOUCH: &str = then_describe!(
    r#"[ -e "$p" ] || [ -L "$p" ] || : > "$p"; "#,
    r#"[ -z "$6" ] || touch -a $6 -- "$p"; [ -z "$7" ] || touch -m $7 -- "$p"
[ -z "$4$5" ] || chown -h -- "$4${5:+:$5}" "$p"; [ -z "$3" ] || chmod "$3" -- "$p""#
);

const REMOVE: &str = then_describe!(r#"rm -rf -- "$p""#);

/// What to do to a path. Mode, owner and group are set along with it.
#[derive(Clone)]
pub enum Operation {
    Write {
        content: Vec<u8>,
        validate: Option<String>,
        backup: Option<String>,
    },
    MakeDirectory,
    Link {
        target: String,
        symbolic: bool,
    },
    /// With the arguments of `touch` for each time to set.
    Touch {
        access: Option<String>,
        modification: Option<String>,
    },
    SetAttributes,
    Remove,
}

impl Operation {
    /// The script, and its own arguments.
    pub fn script(&self) -> (&'static str, Vec<String>) {
        let text = |given: &Option<String>| given.clone().unwrap_or_default();
        match self {
            Self::Write { content, validate, backup } => (WRITE, vec![text(validate), text(backup), checksum(content)]),
            Self::MakeDirectory => (MAKE_DIRECTORY, Vec::new()),
            Self::Link { target, symbolic } => {
                let options = if *symbolic { "-sfn" } else { "-fn" };
                (LINK, vec![target.clone(), options.into()])
            }
            Self::Touch { access, modification } => (TOUCH, vec![text(access), text(modification)]),
            Self::SetAttributes => (TOUCH, Vec::new()),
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
