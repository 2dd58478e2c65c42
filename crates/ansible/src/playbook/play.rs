//! Playbooks and plays.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Position, Value, map, yaml};

use super::keywords::entries_of;
use super::{Inherited, Loader, Place, Play, Problem};
use crate::modules::short_name;

const OPTIONS: [&str; 6] = ["gather_facts", "serial", "strategy", "max_fail_percentage", "force_handlers", "order"];
const PARTS: [&str; 8] =
    ["hosts", "roles", "tasks", "pre_tasks", "post_tasks", "handlers", "vars_files", "vars_prompt"];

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
        let own_collection =
            path.ancestors().find(|folder| folder.ends_with("playbooks")).and_then(super::collection_of);
        let from_import = Inherited { collections: own_collection.into_iter().collect(), ..from_import.clone() };
        match self.library.document(path, at)? {
            Value::List(plays) if !plays.is_empty() => Ok(self.plays(&Value::List(plays), &place, &from_import)),
            _ => Err(Problem::invalid(
                "a playbook must be a list of plays, with at least one",
                Some(&Position::start_of(path)),
            )),
        }
    }

    fn plays(&mut self, document: &Value, place: &Place, from_import: &Inherited) -> Vec<Play> {
        let plays = document.listed().into_iter().flat_map(|entry| {
            let plays = self.play_or_import(&entry, place, from_import);
            self.noting(plays).unwrap_or_default()
        });
        plays.collect()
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
        let mut place =
            Place { variables: inherited.vars.clone(), collections: inherited.collections.clone(), ..place.clone() };
        let name = entries.shift_remove("name");
        if let Some(at) = entries.keys().position(|key| short_name(&key.to_string()) == "import_playbook") {
            let file =
                self.render_now(&entries.shift_remove_index(at).map(|(_, file)| file).into(), &place)?.to_string();
            self.refuse_rest(&entries, "playbook import", &[]);
            return self.imported_playbook(
                &self.find_playbook(file.trim(), &place),
                &place,
                &inherited,
                Some(&position),
            );
        }
        if has_own_condition {
            return Err(Problem::invalid("`when` is not a keyword of a play", Some(&position)));
        }
        let [hosts, roles, tasks, pre_tasks, post_tasks, handlers, vars_files, prompts] =
            PARTS.map(|part| entries.shift_remove(part).unwrap_or_default());
        let options: Map = OPTIONS
            .iter()
            .filter_map(|option| entries.shift_remove_entry(*option))
            .filter(|(_, value)| !value.is_null())
            .collect();
        let gather_options: Map = ["gather_subset", "gather_timeout"]
            .iter()
            .filter_map(|option| entries.shift_remove_entry(*option))
            .collect();
        self.refuse_rest(&entries, "play", &[&OPTIONS[..], &PARTS].concat());
        if !hosts.truthy() {
            return Err(Problem::invalid("the play has no `hosts`", Some(&position)));
        }
        if let Some(strategy) = options.get("strategy").filter(|name| {
            !["linear", "free", "host_pinned"].contains(&short_name(&name.to_string()))
                && !name.to_string().contains("{{")
        }) {
            self.problems.push(Problem::unsupported(
                "keyword",
                format!("strategy: {strategy}"),
                format!("the strategy `{strategy}` is not supported"),
                strategy.position(),
            ));
        }
        // An import's name may use what `vars_files` sets, where the file's own name is known by now.
        for name in vars_files.listed().iter().filter_map(|name| self.render_now(name, &place).ok()).collect::<Vec<_>>()
        {
            if let Some(path) = name
                .listed()
                .iter()
                .find_map(|name| files::find(std::slice::from_ref(&place.playbook_dir), "vars", &name.to_string()))
            {
                place.variables.extend(self.library.variables(&path, Some(&position))?);
            }
        }

        let mut gather = yaml::authored(&map! { "name" => "Gathering Facts", "tags" => "always" }.into(), &position)
            .as_map()
            .cloned()
            .unwrap_or_default();
        gather.set("ansible.builtin.setup", gather_options);
        let gather_facts = self.step(&gather.into(), &place)?;
        let before = self.steps(&pre_tasks, &place);
        let mut main = Vec::new();
        for entry in roles.listed() {
            let role = self.listed_role(&entry, &place);
            main.extend(self.noting(role));
        }
        main.extend(self.steps(&tasks, &place));
        let sections = [before, main, self.steps(&post_tasks, &place)];
        let own_handlers = self.steps(&handlers, &place);
        let (handlers, roles) =
            ([std::mem::take(&mut self.handlers), own_handlers].concat(), std::mem::take(&mut self.roles));
        let name = name
            .filter(Value::truthy)
            .unwrap_or_else(|| hosts.listed().iter().map(Value::to_string).collect::<Vec<_>>().join(",").into());
        let (dir, inherited, vars_files, prompts) =
            (place.playbook_dir, Arc::new(inherited), vars_files.listed(), prompts.listed());
        Ok(vec![Play {
            name,
            position,
            dir,
            hosts,
            inherited,
            vars_files,
            prompts,
            options,
            gather_facts,
            sections,
            handlers,
            roles,
        }])
    }

    /// A path, or `namespace.collection.name`.
    fn find_playbook(&self, name: &str, place: &Place) -> std::path::PathBuf {
        let in_collection = match name.splitn(3, '.').collect::<Vec<_>>()[..] {
            [namespace, collection, playbook] if !name.contains('/') => {
                let folder = self
                    .library
                    .collection(&format!("{namespace}.{collection}"), place)
                    .unwrap_or_default()
                    .join("playbooks");
                ["", ".yml", ".yaml"]
                    .map(|extension| folder.join(playbook.replace('.', "/") + extension))
                    .into_iter()
                    .find(|path| files::is_file(path))
            }
            _ => None,
        };
        in_collection.unwrap_or_else(|| files::normalize(&place.playbook_dir.join(name)))
    }
}
