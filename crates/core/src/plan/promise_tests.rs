//! Each plan here is gathered from events, saved and read again, as a reviewed plan is.

use serde_json::json;

use super::{Plan, Promise};
use crate::change::Change;
use crate::context::RunContext;
use crate::event::{Event, Note, Report, Status, Turn};
use crate::value::json::Json;
use crate::value::python::UNKNOWN;
use crate::value::{Map, Value, secret};

type Verdict = Result<(), String>;

/// JSON as a value, in which `"?"` is unknown.
fn value(json: Json) -> Value {
    let with_gap =
        &mut |leaf: &Value| if leaf.as_str() == Some("?") { Value::unknown("a probe") } else { leaf.clone() };
    Value::from(json).map_leaves(with_gap)
}

fn update(before: Json, after: Json) -> Change {
    Change::between("Widget", "a", "hub", value(before), value(after)).unwrap()
}

fn create(after: Json) -> Change {
    update(Json::Null, after)
}

fn delete(before: Json) -> Change {
    update(before, Json::Null)
}

fn sized(size: impl Into<Json>) -> Change {
    create(json!({"size": size.into()}))
}

fn named(name: &str, change: Change) -> Change {
    Change { name: name.into(), ..change }
}

fn placed(place: &str, change: Change) -> Change {
    Change { place: place.into(), ..change }
}

/// A command whose line is known, as the `command` module announces it.
fn command(line: &str, written: &str, details: Json) -> Change {
    Change { written: Some(written.into()), ..Change::run("command", line, "localhost", value(details)) }
}

fn literal(line: &str) -> Change {
    command(line, line, Json::Null)
}

/// A command whose line is known only after apply.
fn command_to_come(written: &str, mut details: Json) -> Change {
    details["written"] = written.into();
    details["line"] = "?".into();
    command(UNKNOWN, written, details)
}

fn task(name: &str, changes: &[Change]) -> Report {
    Report {
        host: "localhost".into(),
        delegate: None,
        task: name.into(),
        module: "test".into(),
        trail: Vec::new(),
        item: None,
        is_summary: false,
        status: Status::Changed,
        is_ignored: false,
        is_rescued: false,
        is_worth_retrying: false,
        no_log: false,
        show_diff: false,
        result: Map::new(),
        changes: changes.to_vec(),
        depends_on: None,
        notes: Vec::new(),
    }
}

fn may_run(change: Change) -> Report {
    Report { depends_on: Some("a probe".into()), ..task("conditional", &[change]) }
}

fn with_note(note: Note, report: Report) -> Report {
    Report { notes: vec![note], ..report }
}

fn plan_of_tasks(reports: &[Report]) -> Plan {
    let mut plan = Plan::new(&[]);
    for report in reports {
        plan.take_in(&Event::Finished(report));
    }
    plan
}

fn plan(changes: &[Change]) -> Plan {
    plan_of_tasks(&[task("as planned", changes)])
}

fn saved(plan: Plan) -> Plan {
    Plan::parse(&plan.to_json()).unwrap()
}

fn departures(reviewed: Plan, fresh: Plan) -> Vec<String> {
    Promise::new(saved(reviewed), fresh).err().unwrap_or_default()
}

#[track_caller]
fn assert_holds(reviewed: Plan, fresh: Plan) {
    assert_eq!(departures(reviewed, fresh), [""; 0]);
}

fn promise(changes: &[Change]) -> Promise {
    Promise::new(saved(plan(changes)), plan(changes)).unwrap()
}

fn approve_in(turn: Turn, promise: &Promise, change: &Change) -> Verdict {
    promise.approve(change, &task("as run", &[]), turn)
}

fn approve(promise: &Promise, change: &Change) -> Verdict {
    approve_in(Turn::next(), promise, change)
}

/// Whether a run that is held to a plan of one change may make `actual`.
fn verdict(planned: &Change, actual: Change) -> Verdict {
    approve(&promise(std::slice::from_ref(planned)), &actual)
}

fn refused(why: &str) -> Verdict {
    Err(format!("refused, as the reviewed plan does not hold it: {why}"))
}

mod what_a_change_is {
    use super::*;

    #[test]
    fn the_planned_change_is_approved_whatever_its_task_is_called() {
        for change in [sized(1), update(json!({"size": 1}), json!({"size": 2})), delete(json!({"size": 1}))] {
            assert_eq!(verdict(&change, change.clone()), Ok(()));
        }
        assert_holds(plan(&[sized(1)]), plan_of_tasks(&[task("renamed", &[sized(1)])]));
    }

    #[test]
    fn an_empty_plan_allows_nothing() {
        assert_eq!(approve(&promise(&[]), &sized(1)), refused("+ Widget a is new"));
    }

    #[test]
    fn another_kind_name_or_place_is_refused() {
        assert_eq!(verdict(&sized(1), Change { kind: "Gadget".into(), ..sized(1) }), refused("+ Gadget a is new"));
        assert_eq!(verdict(&sized(1), named("b", sized(1))), refused("+ Widget b is new"));
        assert_eq!(verdict(&sized(1), placed("edge", sized(1))), refused("+ Widget a is on edge, not hub"));
    }

    #[test]
    fn another_action_is_refused_though_the_fields_are_the_same() {
        let addition = update(json!({}), json!({"size": 1}));
        assert_eq!(verdict(&sized(1), addition), refused("~ Widget a is new"));
        let removal = update(json!({"size": 1}), json!({}));
        assert_eq!(verdict(&removal, delete(json!({"size": 1}))), refused("- Widget a is new"));
    }

    #[test]
    fn a_refusal_compares_with_the_entry_of_the_same_name() {
        let promise = promise(&[named("other", sized(7)), sized(1)]);
        assert_eq!(approve(&promise, &sized(2)), refused("+ Widget a sets size to 2, not 1"));
    }
}

mod fields {
    use super::*;

    #[test]
    fn each_is_held_to_its_value_before_and_after() {
        let resize = |from: u32, to: u32| update(json!({"spec": {"size": from}}), json!({"spec": {"size": to}}));
        assert_eq!(verdict(&resize(1, 2), resize(1, 3)), refused("~ Widget a sets spec.size to 3, not 2"));
        assert_eq!(verdict(&resize(1, 2), resize(0, 2)), refused("~ Widget a finds spec.size at 0, not 1"));
        assert_eq!(verdict(&sized(1), sized("1")), refused(r#"+ Widget a sets size to "1", not 1"#));
    }

    #[test]
    fn none_may_be_added_or_left_out() {
        let painted = create(json!({"size": 1, "colour": 1}));
        assert_eq!(verdict(&sized(1), painted.clone()), refused("+ Widget a also sets colour"));
        assert_eq!(verdict(&painted, sized(1)), refused("+ Widget a leaves colour as it is"));
        assert_eq!(verdict(&sized(1), sized(json!({"x": 1}))), refused("+ Widget a also sets size.x"));
    }

    #[test]
    fn a_list_is_held_to_its_length_and_order() {
        let planned = sized(json!([1, 2]));
        assert_eq!(verdict(&planned, planned.clone()), Ok(()));
        for other in [json!([1]), json!([1, 2, 3]), json!([2, 1]), json!([1, 3]), json!(1)] {
            assert_eq!(
                verdict(&planned, sized(other.clone())),
                refused(&format!("+ Widget a sets size to {other}, not [1,2]"))
            );
        }
    }

    #[test]
    fn a_map_in_a_list_is_held_to_its_keys_in_any_order() {
        let planned = sized(json!([{"x": 1, "y": 2}]));
        assert_eq!(verdict(&planned, sized(json!([{"y": 2, "x": 1}]))), Ok(()));
        for other in
            [json!({"x": 1}), json!({"x": 1, "y": 2, "z": 3}), json!({"x": 1, "z": 2}), json!({"x": 1, "y": 3})]
        {
            assert!(verdict(&planned, sized(json!([other]))).is_err(), "{other}");
        }
    }

    #[test]
    fn a_deletion_is_held_to_what_was_there_but_may_find_more() {
        let planned = delete(json!({"size": 1, "colour": 1}));
        assert_eq!(verdict(&planned, delete(json!({"size": 1, "colour": 1, "default": 1}))), Ok(()));
        assert_eq!(
            verdict(&planned, delete(json!({"size": 2, "colour": 1}))),
            refused("- Widget a finds size at 2, not 1")
        );
        assert_eq!(verdict(&planned, delete(json!({"size": 1}))), refused("- Widget a leaves colour as it is"));
    }

    #[test]
    fn metadata_binds_all_but_a_deletion() {
        let labelled = |label: u32| json!({"size": 1, "metadata": {"label": label}});
        assert_eq!(verdict(&delete(labelled(1)), delete(labelled(2))), Ok(()));
        assert_eq!(verdict(&delete(labelled(1)), delete(json!({"size": 1}))), Ok(()));
        let planned = create(labelled(1));
        assert_eq!(verdict(&planned, create(labelled(2))), refused("+ Widget a sets metadata.label to 2, not 1"));
        assert_eq!(verdict(&planned, sized(1)), refused("+ Widget a leaves metadata.label as it is"));
    }

    #[test]
    fn an_object_that_is_one_value_is_held_to_it() {
        assert_eq!(verdict(&delete(json!("old")), delete(json!("old"))), Ok(()));
        assert!(verdict(&delete(json!("old")), delete(json!("edited"))).is_err());
    }
}

mod each_entry_serves_once {
    use super::*;

    #[test]
    fn a_change_is_made_as_often_as_it_was_planned() {
        let echo = literal("echo");
        let promise = promise(&[echo.clone(), echo.clone()]);
        assert_eq!(approve(&promise, &echo), Ok(()));
        assert_eq!(approve(&promise, &echo), Ok(()));
        assert_eq!(approve(&promise, &echo), refused("! command echo has been done as often as it was planned"));
    }

    #[test]
    fn entries_serve_in_any_order_and_a_refusal_uses_none() {
        let promise = promise(&[sized(1), sized(2)]);
        assert!(approve(&promise, &sized(3)).is_err());
        assert_eq!(approve(&promise, &sized(2)), Ok(()));
        assert!(approve(&promise, &sized(2)).is_err());
        assert_eq!(approve(&promise, &sized(1)), Ok(()));
    }

    #[test]
    fn of_hosts_that_run_at_once_only_one_gets_the_entry() {
        let promise = promise(&[sized(1)]);
        let verdicts = crate::runtime::in_parallel(&[(); 8], 4, |()| approve(&promise, &sized(1)));
        assert_eq!(verdicts.into_iter().filter(Result::is_ok).count(), 1);
    }

    #[test]
    fn the_retries_of_one_turn_share_one_entry() {
        let echo = literal("echo");
        let promise = promise(&[echo.clone(), echo.clone()]);
        let turn = Turn::next();
        for _ in 0..3 {
            assert_eq!(approve_in(turn, &promise, &echo), Ok(()));
        }
        assert_eq!(approve(&promise, &echo), Ok(()));
        assert!(approve(&promise, &echo).is_err());
    }

    #[test]
    fn a_retry_is_held_to_the_plan_too() {
        let promise = promise(&[sized(1)]);
        let turn = Turn::next();
        assert_eq!(approve_in(turn, &promise, &sized(1)), Ok(()));
        assert!(approve_in(turn, &promise, &sized(2)).is_err());
    }

    #[test]
    fn an_unnamed_entry_keeps_the_name_that_it_was_first_used_for() {
        let promise = promise(&[named(UNKNOWN, sized(1))]);
        let turn = Turn::next();
        assert_eq!(approve_in(turn, &promise, &sized(1)), Ok(()));
        assert_eq!(approve_in(turn, &promise, &sized(1)), Ok(()));
        let second = approve_in(turn, &promise, &named("b", sized(1)));
        assert_eq!(second, refused("+ Widget b has been done as often as it was planned"));
    }

    /// `exact` fits both entries, and `other` only the vague one, which comes first.
    #[track_caller]
    fn assert_vague_entry_is_left(vague: Change, other: Change) {
        let exact = sized(1);
        let promise = promise(&[vague, exact.clone()]);
        assert_eq!(approve(&promise, &exact), Ok(()));
        assert_eq!(approve(&promise, &other), Ok(()));
    }

    #[test]
    fn a_vague_entry_is_left_for_the_change_that_needs_it() {
        assert_vague_entry_is_left(named(UNKNOWN, sized(1)), named("b", sized(1)));
        assert_vague_entry_is_left(placed(UNKNOWN, sized(1)), placed("edge", sized(1)));
        assert_vague_entry_is_left(sized("?"), sized(2));
    }
}

mod unknowns {
    use super::*;

    #[test]
    fn an_unknown_value_may_be_anything_and_frees_nothing_else() {
        let planned = create(json!({"address": "?", "size": 1}));
        for address in [json!("10.0.0.1"), json!([1, 2]), json!({"v4": {"first": 1}}), Json::Null] {
            assert_eq!(verdict(&planned, create(json!({"address": address, "size": 1}))), Ok(()));
        }
        let resized = create(json!({"address": 1, "size": 2}));
        assert_eq!(verdict(&planned, resized), refused("+ Widget a sets size to 2, not 1"));
        let painted = create(json!({"address": 1, "size": 1, "colour": 1}));
        assert_eq!(verdict(&planned, painted), refused("+ Widget a also sets colour"));
    }

    #[test]
    fn an_unknown_value_is_still_held_to_what_it_replaces() {
        let resize = |from: Json, to: Json| update(json!({"size": from}), json!({"size": to}));
        let planned = resize(json!(1), json!("?"));
        assert_eq!(verdict(&planned, resize(json!(1), json!(2))), Ok(()));
        assert_eq!(verdict(&planned, resize(json!(0), json!(2))), refused("~ Widget a finds size at 0, not 1"));
        assert_eq!(verdict(&resize(json!("?"), json!(2)), resize(json!(0), json!(2))), Ok(()));
    }

    #[test]
    fn an_unknown_map_may_change_any_of_its_fields() {
        let planned = update(json!({"size": {"x": 1}}), json!({"size": "?"}));
        assert_eq!(verdict(&planned, update(json!({"size": {"x": 1}}), json!({"size": {"x": 2}}))), Ok(()));
    }

    #[test]
    fn an_unknown_part_frees_only_that_part() {
        let planned = sized(json!([{"ip": "?", "port": 80}, "?"]));
        assert_eq!(verdict(&planned, sized(json!([{"ip": "10.0.0.1", "port": 80}, 7]))), Ok(()));
        assert!(verdict(&planned, sized(json!([{"ip": "10.0.0.1", "port": 22}, 7]))).is_err());
        assert!(verdict(&planned, sized(json!([{"ip": "10.0.0.1", "port": 80}, 7, 8]))).is_err());
    }

    #[test]
    fn what_was_reviewed_as_known_may_not_become_unknown() {
        for vaguer in [sized("?"), named(UNKNOWN, sized(1)), placed(UNKNOWN, sized(1))] {
            assert!(!departures(plan(&[sized(1)]), plan(&[vaguer])).is_empty());
        }
    }

    #[test]
    fn an_unknown_name_is_held_to_its_kind_place_action_and_fields() {
        let planned = named(UNKNOWN, sized(1));
        assert_eq!(verdict(&planned, named("b", create(json!({"size": 1, "name": "b"})))), Ok(()));
        assert!(verdict(&planned, sized(2)).is_err());
        assert!(verdict(&planned, Change { kind: "Gadget".into(), ..sized(1) }).is_err());
        assert!(verdict(&planned, placed("edge", sized(1))).is_err());
        assert!(verdict(&planned, update(json!({}), json!({"size": 1}))).is_err());
    }

    #[test]
    fn an_update_of_an_unknown_name_sets_only_what_was_shown() {
        let planned = named(UNKNOWN, update(json!({}), json!({"size": 1, "colour": 1})));
        assert_eq!(verdict(&planned, update(json!({}), json!({"size": 1}))), Ok(()));
        assert!(verdict(&planned, update(json!({}), json!({"weight": 1}))).is_err());
    }

    #[test]
    fn at_an_unknown_place_the_object_may_be_there_already() {
        let planned = placed(UNKNOWN, create(json!({"size": 1, "colour": 1})));
        assert_eq!(verdict(&planned, update(json!({"size": 5}), json!({"size": 1}))), Ok(()));
        assert_eq!(verdict(&planned, sized(2)), refused("+ Widget a sets size to 2, not 1"));
        assert_eq!(verdict(&planned, create(json!({"weight": 1}))), refused("+ Widget a also sets weight"));
    }

    #[test]
    fn an_unknown_place_does_not_turn_a_creation_into_a_deletion_or_back() {
        let creation = sized("?");
        let deletion = delete(json!({"size": 1}));
        assert!(verdict(&placed(UNKNOWN, creation), deletion.clone()).is_err());
        assert!(verdict(&placed(UNKNOWN, deletion), create(json!({"colour": 1}))).is_err());
    }
}

mod commands {
    use super::*;

    fn listing() -> Change {
        command_to_come("ls {{ x }}", json!({"outline": format!("ls {UNKNOWN}")}))
    }

    #[test]
    fn a_known_line_allows_no_other() {
        assert_eq!(verdict(&literal("ls X"), literal("ls X")), Ok(()));
        assert_eq!(verdict(&literal("ls X"), literal("rm -r X")), refused("! command rm -r X is new"));
        assert!(verdict(&literal("ls X"), literal("ls X; rm -r X")).is_err());
        assert!(verdict(&literal("ls X"), command("ls X", "ls X", json!({"chdir": "/"}))).is_err());
    }

    #[test]
    fn an_unknown_line_is_held_to_how_it_is_written() {
        assert_eq!(verdict(&listing(), command("ls X", "ls {{ x }}", Json::Null)), Ok(()));
        let removal = command("rm -r X", "rm -r {{ x }}", Json::Null);
        assert_eq!(verdict(&listing(), removal), refused("! command rm -r X is new"));
        assert!(verdict(&listing(), Change { written: None, ..literal("rm -r X") }).is_err());
    }

    #[test]
    fn a_line_that_is_written_otherwise_departs_before_the_run() {
        let removal = command_to_come("rm -r {{ x }}", json!({}));
        let told = departures(plan(&[listing()]), plan(&[removal]));
        assert_eq!(told, [r#"! command (known after apply) is not written as "ls {{ x }}""#]);
        assert!(!departures(plan(&[listing()]), plan(&[literal("rm -r X")])).is_empty());
    }

    #[test]
    fn a_plan_that_was_read_from_a_file_still_says_how_its_lines_are_written() {
        // The fresh plan of a nested playbook is one.
        assert_holds(plan(&[listing()]), saved(plan(&[listing()])));
    }

    #[test]
    fn an_unknown_line_is_held_to_its_outline() {
        let with_verb =
            |verb: &str| command_to_come("{{ verb }} {{ x }}", json!({"outline": format!("{verb} {UNKNOWN}")}));
        assert_holds(plan(&[with_verb("ls")]), plan(&[with_verb("ls")]));
        let told = departures(plan(&[with_verb("ls")]), plan(&[with_verb("rm -r")]));
        assert_eq!(told, [format!(r#"! command {UNKNOWN} sets outline to "rm -r {UNKNOWN}", not "ls {UNKNOWN}""#)]);
        let once_known = |line: &str| verdict(&with_verb("ls"), command(line, "{{ verb }} {{ x }}", Json::Null));
        assert_eq!(once_known("ls X"), Ok(()));
        assert!(once_known("rm -r X").is_err());
    }

    #[test]
    fn an_unknown_line_is_held_to_its_directory_and_input() {
        for name in ["chdir", "stdin"] {
            let with =
                |given: &str| command_to_come("ls {{ x }}", json!({"outline": format!("ls {UNKNOWN}"), name: given}));
            let told = departures(plan(&[listing()]), plan(&[with("/a")]));
            assert_eq!(told, [format!("! command {UNKNOWN} also sets {name}")]);

            let run_with = |given: &str| command("ls X", "ls {{ x }}", json!({name: given}));
            assert_eq!(verdict(&with("/a"), run_with("/a")), Ok(()));
            assert!(verdict(&with("/a"), run_with("/b")).is_err());
            assert!(verdict(&listing(), run_with("/a")).is_err());
            assert!(verdict(&with("/a"), command("ls X", "ls {{ x }}", Json::Null)).is_err());
            assert_eq!(verdict(&with("?"), command("ls X", "ls {{ x }}", Json::Null)), Ok(()));
        }
    }

    #[test]
    fn a_repetition_that_was_not_reviewed_is_a_departure() {
        let once = || task("poll", &[literal("echo")]);
        let repeated = |how: &str| plan_of_tasks(&[with_note(Note::Deferred(how.into()), once())]);
        assert_holds(repeated("3 tries"), repeated("3 tries"));
        assert_holds(repeated("3 tries"), plan_of_tasks(&[once()]));
        for reviewed in [plan_of_tasks(&[once()]), repeated("3 tries")] {
            assert_eq!(departures(reviewed, repeated("9 tries")), ["! command echo is now repeated, in 9 tries"]);
        }
    }

    #[test]
    fn a_new_note_that_repeats_no_command_is_no_departure() {
        let wait = || Note::Deferred("a wait".into());
        let echo = || task("echo", &[literal("echo")]);
        let make = || task("make", &[sized(1)]);
        let reviewed = || plan_of_tasks(&[echo(), make()]);
        assert_holds(reviewed(), plan_of_tasks(&[echo(), with_note(wait(), make())]));
        assert_holds(reviewed(), plan_of_tasks(&[with_note(Note::Ran, echo()), make()]));
    }
}

mod planning_again {
    use super::*;

    #[test]
    fn the_order_may_differ() {
        assert_holds(plan(&[sized(1), literal("echo")]), plan(&[literal("echo"), sized(1)]));
    }

    #[test]
    fn each_change_is_there_as_often_as_it_was_reviewed() {
        let times = |count| plan(&vec![literal("echo"); count]);
        assert_eq!(departures(times(1), times(2)), ["! command echo is new"]);
        assert_eq!(departures(times(2), times(1)), ["! command echo is not needed any more"]);
    }

    #[test]
    fn every_departure_is_told_and_told_once() {
        let reviewed = plan(&[sized(1), named("gone", sized(1))]);
        let fresh = plan(&[sized(2), named("fresh", sized(1))]);
        let told =
            ["+ Widget a sets size to 2, not 1", "+ Widget fresh is new", "+ Widget gone is not needed any more"];
        assert_eq!(departures(reviewed, fresh), told);
    }

    #[test]
    fn what_was_uncertain_may_be_missing_and_still_serves_the_run() {
        for reviewed in [plan_of_tasks(&[may_run(sized(1))]), plan(&[placed(UNKNOWN, sized(1))])] {
            let promise = Promise::new(saved(reviewed), plan(&[])).unwrap();
            assert_eq!(approve(&promise, &sized(1)), Ok(()));
        }
    }

    #[test]
    fn a_certain_change_and_one_that_may_run_are_not_mistaken_for_each_other() {
        let reviewed = || plan_of_tasks(&[may_run(sized(1)), task("certain", &[sized(1)])]);
        assert_holds(reviewed(), plan(&[sized(1)]));
        let told = departures(reviewed(), plan_of_tasks(&[may_run(sized(1))]));
        assert_eq!(told, ["+ Widget a is not needed any more"]);
    }
}

mod secrets {
    use super::*;

    const SECRET: &str = "open-sesame";

    /// Has the secret in its name, in its place, and before and after.
    fn telling() -> Change {
        let change = update(json!({"word": format!("old {SECRET}")}), json!({"word": format!("new {SECRET}")}));
        named(SECRET, placed(SECRET, change))
    }

    fn in_another_run(make: impl FnOnce() -> Plan) -> Plan {
        RunContext::new().enter(make)
    }

    #[test]
    fn a_hidden_value_matches_and_is_in_neither_plan_nor_refusal() {
        let login = |user: &str| create(json!({"password": SECRET, "user": user}));
        assert!(!plan(&[login("me")]).to_json().contains(SECRET));
        assert_eq!(verdict(&login("me"), login("me")), Ok(()));
        assert_eq!(verdict(&login("me"), login(SECRET)), refused(r#"+ Widget a sets user to "********", not "me""#));
    }

    #[test]
    fn a_hidden_value_is_not_an_unknown_one() {
        secret::remember(SECRET);
        assert!(verdict(&sized(SECRET), sized("in the open")).is_err());
        assert!(verdict(&literal(&format!("ls {SECRET}")), literal(&format!("rm -r {SECRET}"))).is_err());
    }

    #[test]
    fn text_that_turns_out_secret_after_the_review_still_matches() {
        let reviewed = in_another_run(|| plan(&[telling()]));
        secret::remember(SECRET);
        assert_holds(reviewed, plan(&[telling()]));
    }

    #[test]
    fn text_that_turns_out_secret_late_in_the_fresh_plan_still_matches() {
        let fresh = plan(&[telling()]);
        secret::remember(SECRET);
        assert_holds(plan(&[telling()]), fresh);
    }

    #[test]
    fn text_that_turns_out_secret_during_the_run_still_matches_once() {
        let promise = promise(&[sized(1), telling()]);
        secret::remember(SECRET);
        assert_eq!(approve(&promise, &telling()), Ok(()));
        assert_eq!(
            approve(&promise, &telling()),
            refused("~ Widget ******** has been done as often as it was planned")
        );
    }

    #[test]
    fn a_used_entry_does_not_keep_a_new_secret_from_matching() {
        let promise = promise(&[sized("?"), sized(SECRET)]);
        assert_eq!(approve(&promise, &sized(1)), Ok(()));
        secret::remember(SECRET);
        assert_eq!(approve(&promise, &sized(SECRET)), Ok(()));
    }
}

mod plans_of_release_1 {
    use super::*;

    /// A rule and a command with an unknown line, in that release's format. Do not edit it to suit a later one.
    const SAVED: &str = include_str!("release_1.plan");

    fn rule(target: &str) -> Change {
        let fields = json!({
            "action": "DNAT",
            "protocol": "all",
            "public": "203.0.113.2",
            "target": target,
            "source": "0.0.0.0/0",
            "vpc": 2,
            "state": "enabled",
            "comment": "for the shop",
        });
        Change::between("NAT rule", "shop-dnat", "https://controller.example", Value::Null, value(fields)).unwrap()
    }

    fn listing(mut details: Json) -> Change {
        details["outline"] = format!("ls {UNKNOWN}").into();
        command_to_come("ls {{ x }}", details)
    }

    fn held_to_it(fresh: &[Change]) -> Result<Promise, Vec<String>> {
        Promise::new(Plan::parse(SAVED).unwrap(), plan(fresh))
    }

    #[test]
    fn it_holds_a_run_of_this_release() {
        let promise = held_to_it(&[rule("192.168.101.28"), listing(json!({}))]).unwrap();
        assert!(approve(&promise, &rule("192.168.101.29")).is_err());
        assert_eq!(approve(&promise, &rule("192.168.101.28")), Ok(()));
        assert!(approve(&promise, &command("rm -r X", "rm -r {{ x }}", Json::Null)).is_err());
        assert_eq!(approve(&promise, &command("ls X", "ls {{ x }}", Json::Null)), Ok(()));
    }

    #[test]
    fn it_goes_stale_like_any_other() {
        let told = held_to_it(&[rule("192.168.101.29"), listing(json!({}))]).err().unwrap();
        assert_eq!(told, [r#"+ NAT rule shop-dnat sets target to "192.168.101.29", not "192.168.101.28""#]);
    }

    #[test]
    fn it_showed_no_directory_for_an_unknown_line_and_so_binds_none() {
        let promise = held_to_it(&[rule("192.168.101.28"), listing(json!({"chdir": "/a"}))]).unwrap();
        assert_eq!(approve(&promise, &command("ls X", "ls {{ x }}", json!({"chdir": "/a"}))), Ok(()));
    }

    #[test]
    fn it_is_saved_again_as_it_was() {
        assert_eq!(Plan::parse(SAVED).unwrap().to_json(), SAVED.trim_end());
    }

    #[test]
    fn a_later_format_is_refused_by_its_number() {
        let later = SAVED.replace(r#""format_version": 1"#, r#""format_version": 2"#);
        assert_eq!(Plan::parse(&later).err().unwrap(), "the plan has format 2, and this release reads format 1");
    }
}
