//! `vault`, beside the real `ansible-vault`.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::process::{program, wait_until};
use crate::support::{BINARY, Folder, Ran};

const CLEAR: &str = "word: vault-test-only\n";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("old", "first\r\n");
    folder.write("new", "second");
    folder.write("vars.yml", CLEAR);
    folder
}

fn ours(folder: &Folder, line: &str) -> Ran {
    folder.under_name("ansible-vault", &line.split(' ').collect::<Vec<_>>())
}

fn real(folder: &Folder, line: &str) -> Ran {
    Ran::of(&mut folder.command(program("ansible-vault"), &line.split(' ').collect::<Vec<_>>())).succeeds()
}

fn mode_of(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn each_program_reads_what_the_other_wrote() {
    let mut folder = folder();
    real(&folder, "encrypt vars.yml --vault-id prod@old");
    assert_eq!(ours(&folder, "view vars.yml --vault-password-file old").succeeds().stdout, CLEAR);

    std::fs::set_permissions(folder.path("vars.yml"), std::fs::Permissions::from_mode(0o640)).unwrap();
    folder.set("EDITOR", "sed -i s/word/name/");
    ours(&folder, "edit vars.yml --vault-id new --vault-id old").succeeds();
    assert!(folder.read("vars.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
    ours(&folder, "rekey vars.yml --vault-id old --new-vault-id next@new").succeeds();
    assert!(folder.read("vars.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;next\n"));
    assert_eq!(mode_of(&folder.path("vars.yml")), 0o640);

    folder.set("EDITOR", "cp new");
    ours(&folder, "create more/made.yml --skip-tty-check --vault-id new").succeeds();
    assert_eq!(mode_of(&folder.path("more/made.yml")), 0o600);
    folder.write("binary", [0, 255, 10]);
    ours(&folder, "encrypt binary --vault-id new").succeeds();
    real(&folder, "decrypt vars.yml more/made.yml binary --vault-id new");
    assert_eq!(folder.read("vars.yml"), "name: vault-test-only\n");
    assert_eq!(folder.read("more/made.yml"), "second");
    assert_eq!(std::fs::read(folder.path("binary")).unwrap(), [0, 255, 10]);

    ours(&folder, "encrypt_string --vault-id new -n one -n two alpha beta --output strings.yml").succeeds();
    let check = folder.playbook("- assert: {that: \"[one, two] == ['alpha', 'beta']\"}");
    let arguments = [check, "-e", "@strings.yml", "--vault-id", "new"];
    Ran::of(&mut folder.command(program("ansible-playbook"), &arguments)).succeeds();
}

#[test]
fn a_refusal_changes_no_file() {
    let mut folder = folder();
    folder.write("other.yml", CLEAR);
    ours(&folder, "encrypt vars.yml --vault-id a@old --vault-id b@new").exits(1).says("--encrypt-vault-id");
    ours(&folder, "encrypt vars.yml --vault-id a@old --vault-id b@new --encrypt-vault-id a").succeeds();
    let sealed = format!("\u{feff}{}", folder.read("vars.yml").replace('\n', "\r\n"));
    folder.write("vars.yml", &sealed);

    ours(&folder, "encrypt other.yml vars.yml --vault-id old").exits(1).says("vars.yml: it is already encrypted");
    ours(&folder, "decrypt vars.yml other.yml --vault-id old").exits(1).says("other.yml: it is not encrypted");
    ours(&folder, "decrypt vars.yml --vault-id new").exits(1).says("no vault password that was given");
    ours(&folder, "create vars.yml --skip-tty-check --vault-id old").exits(1).says("exists");
    folder.set("EDITOR", "false");
    ours(&folder, "edit vars.yml --vault-id old").exits(1).says("is as it was");
    folder.set("EDITOR", "true");
    ours(&folder, "edit vars.yml --vault-id old").succeeds();
    assert_eq!(folder.read("vars.yml"), sealed);
    assert_eq!(folder.read("other.yml"), CLEAR);
    assert_eq!(ours(&folder, "decrypt vars.yml --vault-id old --output -").succeeds().stdout, CLEAR);
}

#[test]
fn an_edit_that_is_killed_leaves_no_clear_text() {
    let mut folder = folder();
    ours(&folder, "encrypt vars.yml --vault-id old").succeeds();
    let sealed = folder.read("vars.yml");
    folder.write("editor", r#"cp "$1" "$1.swp"; printf %s "$1" > opening; mv opening opened; exec sleep 60"#);
    folder.set("EDITOR", "sh editor");
    let mut edit = folder.command(BINARY, &["vault", "edit", "vars.yml", "--vault-id", "old"]);
    let mut child = edit.process_group(0).spawn().unwrap();
    wait_until("the editor", || folder.path("opened").exists());
    let opened = folder.read("opened");
    let scratch = Path::new(&opened).parent().unwrap();
    assert_eq!(std::fs::read_to_string(&opened).unwrap(), CLEAR);
    assert_eq!(mode_of(scratch), 0o700);

    killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL).unwrap();
    child.wait().unwrap();
    wait_until("the clear text to go", || !scratch.exists());
    assert_eq!(folder.read("vars.yml"), sealed);
}
