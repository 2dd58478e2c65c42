//! The playbooks in `tests/conformance`, with the results that ansible-core gave.

use crate::support::{BINARY, Folder, Ran, project};

#[test]
fn every_recorded_case_gives_ansibles_result() {
    let script = project("tests/conformance/run").display().to_string();
    let cases = std::fs::read_dir(project("tests/conformance/cases")).unwrap().count();
    let folder = Folder::new();
    let mut command = folder.command("python3", &[&script, "--runner", &format!("'{BINARY}' run")]);
    Ran::of(command.current_dir(project("."))).succeeds().says(&format!("{cases} passed, 0 failed"));
}

#[test]
fn generated_templates_give_ansibles_results() {
    compare_templates("builtin.grammar");
}

#[test]
fn generated_statements_give_ansibles_results() {
    compare_templates("statements.grammar");
}

fn compare_templates(grammar: &str) {
    let grammar = project("tests/conformance/expressions").join(grammar);
    let script = project("tests/conformance/expressions/compare").display().to_string();
    let runner = format!("'{BINARY}' run");
    let folder = Folder::new();
    // Any Python would do for the script, but only this one has ansible-core.
    let python = project(".tools/python/bin/python");
    let mut command = folder.command(python, &[&script, "--runner", &runner, "--seed", "1", "--count", "500"]);
    Ran::of(command.arg("--grammar").arg(grammar)).succeeds().says("500 templates, 0 differ");
}

#[test]
fn generated_playbooks_give_ansibles_recorded_answers() {
    let script = project("tests/conformance/playbooks/compare").display().to_string();
    let folder = Folder::new();
    // A copy, since a playbook that it has no answer for would add one.
    let answers = folder.write("answers", std::fs::read(project("tests/conformance/playbooks/answers.jsonl")).unwrap());
    let mut command = folder.command("python3", &["-B", &script, BINARY, "--count", "100", "--answers", &answers]);
    Ran::of(&mut command).succeeds().says("100 playbooks, 0 different");
}
