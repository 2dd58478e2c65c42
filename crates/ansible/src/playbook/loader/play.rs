//! Playbooks and plays.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Position, Value, map, yaml};

use super::Loader;
use super::keywords::entries_of;
use crate::modules::short_name;
use crate::playbook::place::{Place, collection_of, find_vars_file};
use crate::playbook::problem::Problem;
use crate::playbook::tree::{Inherited, Keyword, Play, RoleOrigin, Step};

const OPTIONS: [&str; 6] = ["gather_facts", "serial", "strategy", "max_fail_percentage", "force_handlers", "order"];
const PARTS: [&str; 8] =
    ["hosts", "roles", "tasks", "pre_tasks", "post_tasks", "handlers", "vars_files", "vars_prompt"];
const GATHER_OPTIONS: [&str; 3] = ["gather_subset", "gather_timeout", "fact_path"];
const PROMPT_OPTIONS: [&str; 9] =
    ["name", "prompt", "default", "private", "confirm", "encrypt", "salt_size", "salt", "unsafe"];
const ONLY_FOR_TASKS: [Keyword; 3] = [Keyword::DelegateTo, Keyword::DelegateFacts, Keyword::Notify];
const STRATEGIES: [&str; 3] = ["linear", "free", "host_pinned"];

impl Loader<'_> {
    pub fn playbook_file(&mut self, path: &Path) -> Vec<Play> {
        let outcome = self.imported_playbook(&files::absolute(path), &Place::default(), &Inherited::default(), None);
        let mut plays = self.noting(outcome).unwrap_or_default();
        if let Some(first) = plays.first_mut() {
            first.opens_playbook = true;
        }
        plays
    }

    /// A playbook that was not read from a file.
    pub fn playbook(&mut self, document: &Value, dir: &Path) -> Vec<Play> {
        self.plays(document, &Place { playbook_dir: dir.to_owned(), ..Place::default() }, &Inherited::default())
    }

    fn imported_playbook(
        &mut self,
        path: &Path,
        outer: &Place,
        from_import: &Inherited,
        at: Option<&Position>,
    ) -> Result<Vec<Play>, Problem> {
        let place = Place { playbook_dir: files::parent(path).to_owned(), ..outer.entering(path, at)? };
        // A collection's playbook finds that collection's roles by their short names.
        let own_collection = path.ancestors().find(|folder| folder.ends_with("playbooks")).and_then(collection_of);
        let from_import = Inherited { collections: own_collection.into_iter().collect(), ..from_import.clone() };
        let document = self.library.document(path, at)?;
        if document.as_list().is_none_or(<[Value]>::is_empty) {
            let message = "A playbook must contain at least one play, in a list";
            return Err(Problem::invalid(message, Some(&Position::start_of(path))));
        }
        Ok(self.plays(&document, &place, &from_import))
    }

    fn plays(&mut self, document: &Value, place: &Place, from_import: &Inherited) -> Vec<Play> {
        self.library.surroundings.bridge().look_in(&place.playbook_dir);
        let mut plays = Vec::new();
        for entry in document.listed() {
            let outcome = self.play_or_import(&entry, place, from_import);
            plays.extend(self.noting(outcome).unwrap_or_default());
        }
        plays
    }

    fn play_or_import(&mut self, entry: &Value, place: &Place, from_import: &Inherited) -> Result<Vec<Play>, Problem> {
        let mut entries = entries_of(entry, "play")?;
        let position = entry.position().cloned().ok_or_else(|| Problem::invalid("a play is empty", None))?;
        if let Some(user) = entries.shift_remove("user")
            && entries.insert("remote_user".into(), user).is_some()
        {
            return Err(Problem::invalid("both 'user' and 'remote_user' are set for this play.", Some(&position)));
        }
        let mut inherited = self.inherited(&mut entries);
        let has_own_condition = !inherited.when.is_empty();
        inherited.vars.extend(from_import.vars.clone());
        inherited.tags.extend(from_import.tags.clone());
        inherited.collections.extend(from_import.collections.clone());
        inherited.when.splice(0..0, from_import.when.clone());
        let place =
            Place { variables: inherited.vars.clone(), collections: inherited.collections.clone(), ..place.clone() };
        let name = entries.shift_remove("name").unwrap_or_default();

        let import = entries.keys().position(|key| short_name(&key.to_string()) == "import_playbook");
        if let Some((_, file)) = import.and_then(|index| entries.shift_remove_index(index)) {
            let file = self.render_now(&file, &place)?.to_string();
            self.refuse_rest(&entries, "playbook import", &[]);
            let path = self.find_playbook(file.trim(), &place);
            return self.imported_playbook(&path, &place, &inherited, Some(&position));
        }
        let of_tasks = ONLY_FOR_TASKS.into_iter().find(|keyword| inherited.keywords.contains_key(keyword));
        if let Some(stray) = of_tasks.map(Keyword::name).or(has_own_condition.then_some("when")) {
            return Err(Problem::invalid(format!("'{stray}' is not a valid attribute for a Play"), Some(&position)));
        }
        Ok(vec![self.play(name, entries, inherited, place, position)?])
    }

    fn play(
        &mut self,
        name: Value,
        mut entries: Map,
        inherited: Inherited,
        mut place: Place,
        position: Position,
    ) -> Result<Play, Problem> {
        let parts = Value::from(take_all(&mut entries, &PARTS));
        let mut options = take_all(&mut entries, &OPTIONS);
        options.retain(|_, value| !value.is_null());
        let gather_options = take_all(&mut entries, &GATHER_OPTIONS);
        self.refuse_rest(&entries, "Play", &[&OPTIONS[..], &PARTS].concat());
        let hosts = parts["hosts"].clone();
        check_hosts(&hosts).and_then(|()| check_parts(&parts)).map_err(|why| Problem::invalid(why, Some(&position)))?;
        if let Some(strategy) = options.get("strategy") {
            self.check_strategy(strategy);
        }
        let vars_files = parts["vars_files"].listed();
        let known_variables = self.variables_known_now(&vars_files, &place, &position)?;
        place.variables.extend(known_variables);

        let gather_facts = self.step(&gathering_task(gather_options, &inherited, &position), &place)?;
        let sections = self.sections(&parts, &place);
        let handlers = self.steps(&parts["handlers"], &place);
        self.check_handlers(&handlers);
        let mut roles = mem::take(&mut self.roles);
        roles.sort_by_key(|role| role.origin != RoleOrigin::Listed);
        Ok(Play {
            name,
            position,
            dir: place.playbook_dir,
            hosts,
            inherited: Arc::new(inherited),
            vars_files,
            prompts: parts["vars_prompt"].listed(),
            options,
            gather_facts,
            sections,
            handlers,
            roles,
            opens_playbook: false,
        })
    }

    /// In the order in which Ansible reads them, which is that in which imported roles rank.
    fn sections(&mut self, parts: &Value, place: &Place) -> [Vec<Step>; 3] {
        let mut main = Vec::new();
        for entry in parts["roles"].listed() {
            let role = self.listed_role(&entry, RoleOrigin::Listed, place);
            main.extend(self.noting(role));
        }
        let before = self.steps(&parts["pre_tasks"], place);
        let after = self.steps(&parts["post_tasks"], place);
        main.extend(self.steps(&parts["tasks"], place));
        [before, main, after]
    }

    fn check_strategy(&mut self, strategy: &Value) {
        let name = strategy.to_string();
        if !STRATEGIES.contains(&short_name(&name)) && !name.contains("{{") {
            let message = format!("the strategy `{name}` is not supported");
            let problem = Problem::unsupported("keyword", format!("strategy: {name}"), message, strategy.position());
            self.problems.push(problem);
        }
    }

    /// An import's name may use what `vars_files` sets, where the file's own name is known by now.
    fn variables_known_now(&self, vars_files: &[Value], place: &Place, at: &Position) -> Result<Map, Problem> {
        let known_names: Vec<_> = vars_files.iter().filter_map(|entry| self.render_now(entry, place).ok()).collect();
        let mut variables = Map::new();
        for path in known_names.iter().filter_map(|entry| find_vars_file(entry, &place.playbook_dir)) {
            variables.extend(Map::clone(self.library.listed_variables(&path, Some(at))?.as_ref()));
        }
        Ok(variables)
    }

    /// A path, or `namespace.collection.name`.
    fn find_playbook(&self, name: &str, place: &Place) -> PathBuf {
        if let [namespace, collection, playbook] = name.splitn(3, '.').collect::<Vec<_>>()[..]
            && !name.contains('/')
        {
            let collection = self.library.collection(&format!("{namespace}.{collection}"), &place.playbook_dir);
            let folder = collection.unwrap_or_default().join("playbooks");
            for extension in ["", ".yml", ".yaml"] {
                let path = folder.join(playbook.replace('.', "/") + extension);
                if files::is_file(&path) {
                    return path;
                }
            }
        }
        files::normalize(&place.playbook_dir.join(name))
    }
}

fn check_hosts(hosts: &Value) -> Result<(), String> {
    if !hosts.truthy() {
        return Err("Hosts list cannot be empty. Please check your playbook".into());
    }
    match hosts.listed().iter().find(|pattern| pattern.as_str().is_none()) {
        Some(stray) => Err(format!("`hosts` takes names and patterns as text, not {stray:?}")),
        None => Ok(()),
    }
}

/// The messages are those that scripts around Ansible look for.
fn check_parts(parts: &Value) -> Result<(), String> {
    let is_no_list = |part: &str| !parts[part].is_null() && parts[part].as_list().is_none();
    if let Some(part) = ["pre_tasks", "tasks", "post_tasks", "handlers"].into_iter().find(|part| is_no_list(part)) {
        let found = if parts[part].as_map().is_some() { "a map".to_owned() } else { parts[part].to_string() };
        return Err(format!(
            "A malformed block was encountered while loading {part}: {found} should be a list or None"
        ));
    }
    if is_no_list("roles") {
        return Err("A malformed role declaration was encountered. `roles` must be a list".into());
    }
    for prompt in parts["vars_prompt"].listed() {
        if prompt.get("name").is_none() {
            return Err("Invalid vars_prompt data structure, missing 'name' key".into());
        }
        let mut options = prompt.as_map().into_iter().flat_map(Map::keys).map(Value::to_string);
        if let Some(stray) = options.find(|option| !PROMPT_OPTIONS.contains(&option.as_str())) {
            return Err(format!("`vars_prompt` has no option `{stray}`"));
        }
    }
    Ok(())
}

fn take_all(entries: &mut Map, keys: &[&str]) -> Map {
    keys.iter().filter_map(|key| entries.shift_remove_entry(*key)).collect()
}

fn gathering_task(options: Map, of_play: &Inherited, position: &Position) -> Value {
    let mut heading = map! { "name" => "Gathering Facts", "run_once" => false };
    if of_play.tags.is_empty() {
        heading.set("tags", "always");
    }
    let mut task = yaml::authored(&heading.into(), position).as_map().cloned().unwrap_or_default();
    task.set("ansible.builtin.gather_facts", options);
    task.into()
}
