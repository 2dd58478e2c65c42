//! Seeded property tests of the parsers, the address search and the secret marks. `PROPTEST_CASES` and
//! `PROPTEST_RNG_SEED` turn them into a fuzzer.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use ipnet::{IpNet, Ipv4Net};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use rackwright_ansible::connection::ssh::Options;
use rackwright_ansible::inventory::Inventory;
use rackwright_ansible::template::{Surroundings, Templar, function_names};
use rackwright_clients::kubernetes::Selector;
use rackwright_core::plan::Plan;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{
    List, Map, Position, Text, Value, address, ini, json, map, secret, words, yaml, yaml_out,
};

/// Words with a meaning in YAML, INI files, inventories, host patterns, SSH's options or a vault.
const PARSER_WORDS: &str = "[ ] : = , ' \" \\ # ; {{ }} {% %} - & * ! ~ ( ) << !vault !unsafe | > --- 0 z \
    :vars :children all -o -J Host Match % $ANSIBLE_VAULT;1.1;AES256";
const TEMPLATE_WORDS: &str = "{{ }} {% %} {# #} raw endraw if endif for in endfor set = ( ) [ ] { } : , . | ~ + * ** \
    // % ' \" \\ not is loop #jinja2:";

fn seeded() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// Random text rarely gets past a parser's first check, so it is made of the words that the parser knows.
fn soup(words: &'static str) -> impl Strategy<Value = String> {
    let words: Vec<_> = words
        .split(' ')
        .chain([" ", "  ", "\n", "\r\n", "\t", "é", "\u{feff}", "\0", "a", "1", "99999999999999999999"])
        .collect();
    vec(select(words), 0..24).prop_map(|parts| parts.concat())
}

fn data() -> impl Strategy<Value = Value> {
    let text = || {
        prop_oneof![
            soup("yes ~ null 0x1F 1:30 1e3 .5 : # - ' \" \\ {{ [ & * ! | > % @ --- 2001-01-01 = <<"),
            any::<String>()
        ]
    };
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e9..1e9).prop_map(Value::Float),
        text().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((text().prop_map(Value::from), inner), 0..4).prop_map(|pairs| Map::from_iter(pairs).into())
        ]
    })
}

fn operand() -> impl Strategy<Value = &'static str> {
    select(vec![
        "0",
        "1",
        "-1",
        "2",
        "300",
        "(2**126)",
        "(-(2**126))",
        "1.5",
        "(1e308 * 10)",
        "true",
        "none",
        "''",
        "'a'",
        "'é€'",
        "'a b\\nc'",
        "'%s{}'",
        "'(a)|\\1'",
        "'10.0.0.1/24'",
        "'::1/0'",
        "'%Y-%é'",
        "'1.2-rc'",
        "[]",
        "[1, 'a', none]",
        "[[1], [2, 3]]",
        "[{'a': 1}, {'a': 'é'}]",
        "{}",
        "{'a': {'b': 1}}",
        "missing",
        "omit",
    ])
}

/// A filter from text to text.
fn text_filter() -> impl Strategy<Value = &'static str> {
    select(vec![
        "upper",
        "lower",
        "trim",
        "quote",
        "to_json",
        "to_yaml",
        "string",
        "urlencode",
        "reverse",
        "indent",
        "replace('q', 'r')",
        "center(40)",
        "regex_replace('(.)$', '-')",
        "list | join",
        "split('x') | join('y')",
        "default('')",
        "b64encode | b64decode",
        "truncate(9, true, '', 0)",
    ])
}

/// A filter, test or method with what joins it to its input. OSAC's filters are among them.
fn function() -> impl Strategy<Value = (&'static str, &'static str)> {
    crate::built_in::install();
    select(function_names())
}

fn shell_word() -> impl Strategy<Value = String> {
    soup("' \" $( ) ` \\ ; * ~ =").prop_filter("a shell has no NUL", |word| !word.contains('\0'))
}

/// Within 192.0.2.0/24.
fn network(last_byte: u8, prefix_length: u8) -> IpNet {
    Ipv4Net::new_assert(Ipv4Addr::new(192, 0, 2, last_byte), prefix_length).trunc().into()
}

fn render(template: &str, variables: &Map) -> Option<Value> {
    let text = Text::authored(template, Position::start_of("test"));
    Templar::new(variables, &Surroundings::default(), &[]).render(&text.into()).ok()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn yaml_and_json_read_back_what_was_written(
        value in data(),
        width in 10..100_usize,
        flow in any::<Option<bool>>(),
    ) {
        let text = yaml_out::Style { width, flow, ..yaml_out::Style::BLOCK }.write(&value);
        let read_back = yaml::parse_data(&text).map_err(|error| error.to_string());
        prop_assert_eq!(read_back, Ok(vec![value.clone()]), "{}", text);
        prop_assert_eq!(json::parse(&json::Style::default().write(&value)).ok(), Some(value));
    }

    #[test]
    fn a_list_that_is_added_to_keeps_its_order(steps in vec((0..3_usize, any::<bool>(), 0..400_usize), 0..600)) {
        let mut list = Arc::<List>::default();
        let mut expected = Vec::new();
        for (step, (length, is_in_front, read_if_zero)) in steps.into_iter().enumerate() {
            let more: Vec<Value> = (0..length).map(|number| (step * 3 + number).into()).collect();
            let at = if is_in_front { 0 } else { expected.len() };
            expected.splice(at..at, more.clone());
            let more = Arc::new(more.into());
            list = if is_in_front { List::sum(&more, &list) } else { List::sum(&list, &more) };
            prop_assert_eq!(list.len(), expected.len());
            prop_assert!(read_if_zero > 0 || list[..] == expected[..]);
        }
        prop_assert_eq!(&list[..], &expected[..]);
    }

    #[test]
    fn a_quoted_word_is_one_word_to_a_shell(word in shell_word()) {
        prop_assert_eq!(shlex::split(&words::shell_quote(&word)), Some(vec![word]));
    }

    #[test]
    fn no_parser_panics(text in soup(PARSER_WORDS)) {
        yaml::parse_authored(&text, "test".as_ref(), &Vault::default()).ok();
        ini::parse(&text).ok();
        words::key_values(&Text::new(text.as_str()), |_| true).ok();
        Plan::parse(&text).ok();
        Selector::labelled(&text).matches(&Value::Null);
        Vault { passwords: vec!["password".to_owned().into()] }.decrypt_text(&text).ok();
        let home = tempfile::tempdir()?;
        std::fs::create_dir(home.path().join(".ssh"))?;
        let file = home.path().join(".ssh/config");
        std::fs::write(&file, &text)?;
        Options::default().read_config("a", "me", home.path()).ok();
        Options::default().read_arguments(&text.split(' ').map(str::to_owned).collect::<Vec<_>>()).ok();
        Inventory::load(&[file.display().to_string()], &Surroundings::default()).ok();
        Inventory::load(&["a,b1,b2".into()], &Surroundings::default())?.select(&text).ok();
    }

    #[test]
    fn no_template_panics(text in soup(TEMPLATE_WORDS)) {
        render(&text, &Map::new());
    }

    #[test]
    fn no_filter_test_or_method_panics(calls in vec((function(), operand(), vec(operand(), 0..4)), 20)) {
        for ((joint, name), input, arguments) in calls {
            render(&format!("{{{{ ({input}){joint}{name}({}) }}}}", arguments.join(", ")), &Map::new());
        }
    }

    #[test]
    fn the_address_search_agrees_with_counting(length in 25..=32_u8, taken in vec((0..=255_u8, 26..=32_u8), 0..12)) {
        let pool = network(128, length);
        let taken: Vec<_> = taken.into_iter().map(|(last_byte, length)| network(last_byte, length)).collect();
        let counted: Option<IpAddr> = pool.hosts().find(|host| taken.iter().all(|other| !other.contains(host)));
        prop_assert_eq!(address::first_free(pool, address::host_numbers(pool), taken.into_iter()), counted);
    }

    #[test]
    fn a_secret_stays_hidden_through_any_filters(password in "[q-z]{12}", filters in vec(text_filter(), 0..5)) {
        let chain: String = filters.iter().map(|filter| format!(" | {filter}")).collect();
        let template = format!("{{{{ ('a ' ~ db_password){chain} }}}} and more");
        let rendered = render(&template, &map! { "db_password" => &password });
        let shown = secret::hide(&rendered.into()).to_string().to_lowercase();
        let reversed: String = password.chars().rev().collect();
        let leaks = shown.contains(&password[1..7]) || shown.contains(&reversed[1..7]);
        prop_assert!(shown.contains(secret::HIDDEN) && !leaks, "{} gave {}", template, shown);
    }
}

#[test]
fn a_secret_is_found_in_a_list_that_was_plain() {
    let variables = map! { "plain" => vec!["a"], "users" => vec![map! { "password" => "in-a-list" }] };
    let shown = |template| secret::hide(&render(template, &variables).into()).to_string();
    assert_eq!(shown("{{ plain + users }}"), "['a', {'password': '********'}]");
    assert_eq!(shown("{{ {'token': plain + plain} }}"), "{'token': ['********', '********']}");

    let mut list = List::from(vec!["a".into()]);
    assert!(list.is_plain());
    list.push(variables["users"].clone());
    assert!(!list.is_plain());
}

#[test]
fn secrets_that_overlap_leave_nothing_of_either() {
    secret::remember("first-shared");
    secret::remember("shared-second");
    assert_eq!(secret::redact("a first-shared-second b"), "a ******** b");
}
