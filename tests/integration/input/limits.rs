//! Input past a limit is refused within caps on memory and time.

use std::io::Read;
use std::net::TcpListener;

use serde_json::json;

use crate::support::parallel::in_background;
use crate::support::{BINARY, Folder, Ran};

fn refuses(folder: &Folder, tasks: &str, more: &[&str], words: &str) {
    let capped = [&["--data=1500000000", "--cpu=60", BINARY, "run", folder.playbook(tasks)], more].concat();
    let ran = in_background(|| Ran::of(&mut folder.command("prlimit", &capped)));
    let outcome = format!("{tasks:.200} {more:?} gave {}: {:.2000}", ran.code, ran.output);
    assert!([1, 2, 4].contains(&ran.code), "{outcome}");
    assert!(ran.output.contains(words), "{outcome}");
}

#[test]
fn a_template_past_a_limit_is_refused() {
    let doubling = |start: &str, step: &str| {
        format!(
            "{{% set n = namespace(s={start}) %}}{{% for a in range(60) %}}{{% set n.s = {step} %}}\
             {{% endfor %}}{{{{ n.s }}}}"
        )
    };
    let templates = [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}".into(), "steps, the limit"),
        ("{% macro m(n) %}{{ m(n) }}{% endmacro %}{{ m(1) }}".into(), "nest deeper than 200"),
        ("{% set s = 'a' * 9999999 %}{% for a in range(99999) %}{{ s }}{% endfor %}".into(), "32 MiB"),
        (doubling("'ab'", "n.s ~ n.s"), "32 MiB"),
        (doubling("[1]", "[n.s, n.s]"), "items, the limit"),
        (doubling("[1]", "n.s + n.s"), "items, the limit"),
        (doubling("[[].clear()]", "[n.s, n.s]"), "items, the limit"),
        (
            "{% set l = [1] %}{% for a in range(99) %}{% set _ = l.extend(l[:]) %}{% endfor %}".into(),
            "items, the limit",
        ),
        (format!("{{{{ {}1{} }}}}", "(".repeat(4000), ")".repeat(4000)), "recursion"),
        (format!("{{{{ {}x }}}}", "1+".repeat(4990)), "'x' is undefined"),
        ("{{ range(2000000) }}".into(), "more than 1000000"),
        (format!("{{{{ {}1 }}}}", "1+".repeat(500_000)), "the limit"),
    ];
    let expressions = [
        "'a' * 10**12",
        "[[1] * 9999] * 9999",
        "range(9999) | product(range(9999))",
        "range(20) | permutations",
        "'a' | center(10**11)",
        "'%99999999999d' % 1",
        "'{:99999999999}'.format(1)",
        "('a' * 999999) | replace('a', 'a' * 999999)",
        "('a' * 9999) | regex_replace('a', 'a' * 999999)",
        "range(99999) | join('a' * 999999)",
        "query('sequence', 'end=99999999999')",
        "[1] | batch(10**11, 0)",
        "lookup('file', '/dev/zero')",
        "[1] | json_query('[@, @] | ' * 99 ~ '@')",
        "range(99999) | list | to_json(indent=999999)",
    ];
    let folder = Folder::new();
    let of_expressions = expressions.map(|expression| (format!("{{{{ {expression} }}}}"), "the limit"));
    for (template, words) in templates.into_iter().chain(of_expressions) {
        refuses(&folder, &format!("- debug: {}", json!({"msg": template})), &[], words);
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let mut aliases = String::new();
    let mut variables = String::new();
    for n in 1..14 {
        aliases += &format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
        variables += &format!("a{n}: [{}]\n", format!("'{{{{ a{} }}}}', ", n - 1).repeat(9));
    }
    let files = [
        (format!("a0: &a0 x\n{aliases}"), "more than 5000000 values"),
        (format!("a0: x\n{variables}"), "steps, the limit"),
        (format!("a: {}", "[".repeat(100_000)), "recursion"),
        ("a13: '{{ b }}'\nb: '{{ a13 }}'".into(), "Recursive loop"),
    ];
    let folder = Folder::new();
    for (content, words) in files {
        let variables = format!("@{}", folder.write("vars.yml", content));
        refuses(&folder, "- debug: {msg: '{{ a13 }}'}", &["-e", &variables], words);
    }
    refuses(&folder, "- debug:", &["-e", "@/dev/zero"], "larger than 32 MiB");
    refuses(&folder, "- debug:", &["-i", &folder.write("hosts", "h[1:9999][1:9999][1:9999]")], "100000");
    let again = folder.write("again.yml", "- include_tasks: again.yml");
    refuses(&folder, &format!("- include_tasks: {again}"), &[], "200");
}

#[test]
fn an_endless_output_or_reply_is_refused() {
    let folder = Folder::new();
    refuses(&folder, "- command: 'yes'", &[], "printed more than 64 MiB");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept()?;
        let _request_length = client.read(&mut [0; 4096])?;
        let mut endless_reply = b"HTTP/1.1 200 OK\r\n\r\n".chain(std::io::repeat(b'a'));
        std::io::copy(&mut endless_reply, &mut client)
    });
    refuses(&folder, &format!("- uri: {{url: '{url}', timeout: 600}}"), &[], "larger than 64 MiB");
}
