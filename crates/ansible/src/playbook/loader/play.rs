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
use crate::playbook::tree::{Inherited, Play, Step};

const OPTIONS: [&str; 6] = ["gather_facts", "serial", "strategy", "max_fail_percentage", "force_handlers", "order"];
const PARTS: [&str; 8] =
    ["hosts", "roles", "tasks", "pre_tasks", "post_tasks", "handlers", "vars_files", "vars_prompt"];
const GATHER_OPTIONS: [&str; 2] = ["gather_subset", "gather_timeout"];
const STRATEGIES: [&str; 3] = ["linear", "free", "host_pinned"];

impl Loader<'_> {
    pub fn playbook_file(&mut self, path: &Path) -> Vec<Play> {
        let outcome = self.imported_playbook(&files::absolute(path), &Place::default(), &Inherited::default(), None);
        self.noting(outcome).unwrap_or_default()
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
            let message = "a playbook must be a list of plays, with at least one";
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
        if has_own_condition {
            return Err(Problem::invalid("`when` is not a keyword of a play", Some(&position)));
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
        self.refuse_rest(&entries, "play", &[&OPTIONS[..], &PARTS].concat());
        let hosts = parts["hosts"].clone();
        if !hosts.truthy() {
            return Err(Problem::invalid("the play has no `hosts`", Some(&position)));
        }
        if let Some(strategy) = options.get("strategy") {
            self.check_strategy(strategy);
        }
        let vars_files = parts["vars_files"].listed();
        let known_variables = self.variables_known_now(&vars_files, &place, &position)?;
        place.variables.extend(known_variables);

        let gather_facts = self.step(&gathering_task(gather_options, &position), &place)?;
        let sections = self.sections(&parts, &place);
        let own_handlers = self.steps(&parts["handlers"], &place);
        let mut handlers = mem::take(&mut self.handlers);
        handlers.extend(own_handlers);
        Ok(Play {
            name: if name.truthy() { name } else { name_after(&hosts) },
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
            roles: mem::take(&mut self.roles),
        })
    }

    fn sections(&mut self, parts: &Value, place: &Place) -> [Vec<Step>; 3] {
        let before = self.steps(&parts["pre_tasks"], place);
        let mut main = Vec::new();
        for entry in parts["roles"].listed() {
            let role = self.listed_role(&entry, place);
            main.extend(self.noting(role));
        }
        main.extend(self.steps(&parts["tasks"], place));
        let after = self.steps(&parts["post_tasks"], place);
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
            variables.extend(self.library.variables(&path, Some(at))?);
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

fn take_all(entries: &mut Map, keys: &[&str]) -> Map {
    keys.iter().filter_map(|key| entries.shift_remove_entry(*key)).collect()
}

fn name_after(hosts: &Value) -> Value {
    let patterns: Vec<_> = hosts.listed().iter().map(Value::to_string).collect();
    patterns.join(",").into()
}

fn gathering_task(options: Map, position: &Position) -> Value {
    let heading = map! { "name" => "Gathering Facts", "tags" => "always" };
    let mut task = yaml::authored(&heading.into(), position).as_map().cloned().unwrap_or_default();
    task.set("ansible.builtin.setup", options);
    task.into()
}
