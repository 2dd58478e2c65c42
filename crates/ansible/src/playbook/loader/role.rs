//! Reading a role into a block.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Position, Value, map, yaml};

use super::Loader;
use super::keywords::entries_of;
use super::role_request::RoleRequest;
use super::role_search::{EXTENSIONS, RoleFolder};
use crate::playbook::place::Place;
use crate::playbook::problem::Problem;
use crate::playbook::tree::{Block, Inherited, Role, Step};

impl Loader<'_> {
    /// An entry of a play's `roles` or of a role's `dependencies`.
    pub(super) fn listed_role(&mut self, entry: &Value, place: &Place) -> Result<Step, Problem> {
        let mut entries = match entry {
            Value::Text(_) => map! { "role" => entry },
            _ => entries_of(entry, "role")?,
        };
        let inherited = self.inherited(&mut entries);
        let Some(name) = entries.shift_remove("role").or_else(|| entries.shift_remove("name")) else {
            return Err(Problem::invalid("the role has no name", entry.position()));
        };
        let request = RoleRequest {
            name: self.render_now(&name, place)?.to_string(),
            params: entries,
            position: entry.position().cloned(),
            ..RoleRequest::default()
        };
        self.role(&request, inherited, place)
    }

    /// The block holds the role's dependencies, the check of its arguments, and its tasks.
    pub fn role(&mut self, request: &RoleRequest, inherited: Inherited, place: &Place) -> Result<Step, Problem> {
        let at = request.position.as_ref();
        let folder = RoleFolder::find(request, place, self.library)?;
        self.library.surroundings.bridge().look_in(&folder.path);
        let meta = self.meta_file(&folder, "main", at)?.unwrap_or_default();
        let mut inside = place.entering(&folder.path.join(request.entry_point()), at)?;
        inside.collections = Vec::from_iter(folder.collection.clone());
        inside.collections.extend(meta["collections"].listed().iter().map(Value::to_string));

        let roles_before = self.roles.len();
        let mut body = self.dependencies(&meta, &folder.path, &inside)?;
        let (defaults, vars) = self.defaults_and_vars(request, &folder, &self.roles[roles_before..])?;
        let role = Arc::new(Role {
            name: full_name(request, &folder),
            collection: folder.collection.clone(),
            path: folder.path.clone(),
            defaults,
            vars,
            params: request.params.clone(),
            identity: identity(request, &folder, &meta, &inherited),
            collections: inside.collections.clone(),
        });
        self.roles.push(role.clone());
        inside.variables = variables_for_imports(&role, inside.variables);
        inside.role = Some(role.clone());

        if request.rolespec_validate.unwrap_or(true) {
            let specifying = self.meta_file(&folder, "argument_specs", at)?.unwrap_or(meta);
            if let Some(task) = validation_task(&role, request.entry_point(), &specifying["argument_specs"]) {
                body.push(self.step(&task, &inside)?);
            }
        }
        if let Some(file) = folder.entry_file("tasks", request.tasks_from.as_deref(), request)? {
            body.extend(self.task_file(&file, &inside, at));
        }
        if let Some(file) = folder.entry_file("handlers", request.handlers_from.as_deref(), request)? {
            let handlers = Block {
                inherited: Arc::new(Inherited { when: Vec::new(), ..inherited.clone() }),
                body: self.task_file(&file, &inside, at),
                role: Some(role.clone()),
                ..Block::default()
            };
            self.handlers.push(Step::Block(Arc::new(handlers)));
        }
        let inherited = Arc::new(inherited);
        Ok(Step::Block(Arc::new(Block {
            inherited,
            body,
            role: Some(role),
            imported_at: at.cloned(),
            ..Block::default()
        })))
    }

    fn meta_file(&self, folder: &RoleFolder, name: &str, at: Option<&Position>) -> Result<Option<Value>, Problem> {
        folder.file("meta", name).map(|file| self.library.document(&file, at)).transpose()
    }

    fn dependencies(&mut self, meta: &Value, role_path: &Path, inside: &Place) -> Result<Vec<Step>, Problem> {
        // The role is not read yet, but its dependencies are looked for beside it.
        let dependent = Role { path: role_path.to_owned(), ..Role::default() };
        let place = Place { role: Some(Arc::new(dependent)), ..inside.clone() };
        meta["dependencies"].listed().iter().map(|entry| self.listed_role(entry, &place)).collect()
    }

    /// The role's own, over those of its dependencies.
    fn defaults_and_vars(
        &self,
        request: &RoleRequest,
        folder: &RoleFolder,
        dependencies: &[Arc<Role>],
    ) -> Result<(Map, Map), Problem> {
        let read = |part: &str, from: Option<&str>| match folder.entry_file(part, from, request)? {
            Some(path) => self.variables_in(path, request.position.as_ref()),
            None => Ok(Map::new()),
        };
        let mut defaults: Map = dependencies.iter().flat_map(|role| role.defaults.clone()).collect();
        defaults.extend(read("defaults", request.defaults_from.as_deref())?);
        let mut vars: Map = dependencies.iter().flat_map(|role| role.vars.clone()).collect();
        vars.extend(read("vars", request.vars_from.as_deref())?);
        Ok((defaults, vars))
    }

    fn variables_in(&self, file_or_folder: PathBuf, at: Option<&Position>) -> Result<Map, Problem> {
        let paths = if files::is_dir(&file_or_folder) {
            files::walk(&file_or_folder).map_err(|error| Problem::missing(error, at))?
        } else {
            vec![file_or_folder]
        };
        let mut variables = Map::new();
        for path in &paths {
            variables.extend(self.library.variables(path, at)?);
        }
        Ok(variables)
    }
}

fn full_name(request: &RoleRequest, folder: &RoleFolder) -> String {
    match &folder.collection {
        Some(collection) => format!("{collection}.{}", files::file_name(&folder.path)),
        None => request.name.clone(),
    }
}

/// All that tells one use of a role from another, unless the role may run any number of times anyway.
fn identity(request: &RoleRequest, folder: &RoleFolder, meta: &Value, inherited: &Inherited) -> Option<String> {
    if request.allow_duplicates.unwrap_or(meta["allow_duplicates"].truthy()) {
        return None;
    }
    let circumstances = Value::from(vec![
        Value::from(request.params.clone()),
        Value::from(inherited.vars.clone()),
        Value::from(inherited.when.clone()),
        Value::from(inherited.tags.clone()),
    ]);
    Some(format!("{} {} {circumstances}", folder.path.display(), request.entry_point()))
}

fn variables_for_imports(role: &Role, from_outside: Map) -> Map {
    let mut variables = role.defaults.clone();
    variables.extend(from_outside);
    variables.extend(role.vars.clone());
    variables.extend(role.params.clone());
    variables
}

/// The task that checks a role's arguments, if the entry point has a specification.
fn validation_task(role: &Role, entry_point: &str, specifications: &Value) -> Option<Value> {
    let entry_point =
        EXTENSIONS.iter().find_map(|extension| entry_point.strip_suffix(extension)).unwrap_or(entry_point);
    let specification = specifications.get(entry_point).filter(|specification| specification.truthy())?;
    let mut name = format!("Validating arguments against arg spec '{entry_point}'");
    if let Some(summary) = specification["short_description"].as_str() {
        name = format!("{name} - {summary}");
    }
    let context = map! {
        "type" => "role",
        "name" => role.short_name(),
        "argument_spec_name" => entry_point,
        "path" => role.path.as_path(),
    };
    let arguments = map! {
        "argument_spec" => specification["options"].as_map().cloned().unwrap_or_default(),
        "provided_arguments" => role.params.clone(),
        "validate_args_context" => context,
    };
    let heading = map! { "name" => name, "tags" => "always" };
    let mut task = yaml::authored(&heading.into(), specifications.position()?).as_map()?.clone();
    task.set("ansible.builtin.validate_argument_spec", arguments);
    Some(task.into())
}
