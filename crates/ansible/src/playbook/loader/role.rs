//! Reading a role into a block.

use std::mem;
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
use crate::playbook::tree::{Block, Inherited, Role, RoleOrigin, Step};

impl Loader<'_> {
    /// An entry of a play's `roles` or of a role's `dependencies`.
    pub(super) fn listed_role(&mut self, entry: &Value, origin: RoleOrigin, place: &Place) -> Result<Step, Problem> {
        let mut entries = match entry {
            Value::Text(text) if text.contains(',') && !text.is_template() => {
                return Err(Problem::missing(format!("Invalid old style role requirement: {entry}"), entry.position()));
            }
            Value::Text(_) | Value::Int(_) => map! { "role" => entry },
            _ => entries_of(entry, "role")?,
        };
        let mut inherited = self.inherited(&mut entries);
        let label = entries.shift_remove("name");
        let Some(name) = entries.shift_remove("role").or(label).or_else(|| name_in_source(entry)) else {
            return Err(Problem::invalid("the role has no name", entry.position()));
        };
        let request = RoleRequest {
            name: self.render_now(&name, place)?.to_string(),
            origin,
            params: entries,
            // They rank with the role's own variables, below those of blocks.
            vars: mem::take(&mut inherited.vars),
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

        let mut body = self.dependencies(&meta, &folder.path, &inside)?;
        let is_private_by_default = self.library.settings.get("DEFAULT_PRIVATE_ROLE_VARS").truthy();
        let role = Arc::new(Role {
            name: full_name(request, &folder),
            collection: folder.collection.clone(),
            path: folder.path.clone(),
            origin: request.origin,
            is_public: request.public.unwrap_or(!is_private_by_default),
            identity: identity(request, &folder, &inherited),
            allows_duplicates: request.allow_duplicates.unwrap_or(meta["allow_duplicates"].truthy()),
            collections: inside.collections.clone(),
            ..self.with_variables(request, &folder, &body)?
        });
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
        let handlers = match folder.entry_file("handlers", request.handlers_from.as_deref(), request)? {
            Some(file) => self.handler_file(&file, &inside, at),
            None => Vec::new(),
        };
        if role.origin != RoleOrigin::Dependency {
            self.roles.push(role.clone());
        }
        Ok(Step::Block(Arc::new(Block {
            inherited: Arc::new(inherited),
            body,
            role: Some(role),
            handlers,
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
        meta["dependencies"]
            .listed()
            .iter()
            .map(|entry| self.listed_role(entry, RoleOrigin::Dependency, &place))
            .collect()
    }

    /// A role that has nothing yet but its variables.
    fn with_variables(
        &self,
        request: &RoleRequest,
        folder: &RoleFolder,
        dependencies: &[Step],
    ) -> Result<Role, Problem> {
        let read = |part: &str, from: Option<&str>| match folder.entry_file(part, from, request)? {
            Some(path) => self.variables_in(path, request.position.as_ref()),
            None => Ok(Map::new()),
        };
        let mut role = Role {
            own_defaults: read("defaults", request.defaults_from.as_deref())?,
            own_vars: read("vars", request.vars_from.as_deref())?,
            given_vars: request.vars.clone(),
            params: request.params.clone(),
            ..Role::default()
        };
        for step in dependencies {
            if let Step::Block(block) = step
                && let Some(dependency) = &block.role
            {
                role.defaults.extend(dependency.defaults.clone());
                role.vars.extend(dependency.vars.clone());
                role.dependency_names.extend(dependency.dependency_names.clone());
                role.dependency_names.push(dependency.name.clone());
            }
        }
        role.defaults.extend(role.own_defaults.clone());
        role.vars.extend(role.own_vars.clone());
        Ok(role)
    }

    fn variables_in(&self, file_or_folder: PathBuf, at: Option<&Position>) -> Result<Map, Problem> {
        let paths = if files::is_dir(&file_or_folder) {
            let mut paths = files::walk(&file_or_folder).map_err(|error| Problem::missing(error, at))?;
            paths.retain(|path| files::holds_variables(path));
            paths
        } else {
            vec![file_or_folder]
        };
        let mut variables = Map::new();
        for path in &paths {
            variables.extend(Map::clone(self.library.variables(path, at)?.as_ref()));
        }
        Ok(variables)
    }
}

/// A dependency may be written as for ansible-galaxy, with only its `src`.
fn name_in_source(entry: &Value) -> Option<Value> {
    let last = entry["src"].as_str()?.rsplit('/').next()?.split(',').next()?;
    Some(last.trim_end_matches(".tar.gz").trim_end_matches(".git").into())
}

fn full_name(request: &RoleRequest, folder: &RoleFolder) -> String {
    match &folder.collection {
        Some(collection) => format!("{collection}.{}", files::file_name(&folder.path)),
        None => request.name.clone(),
    }
}

fn identity(request: &RoleRequest, folder: &RoleFolder, inherited: &Inherited) -> String {
    let sorted = |variables: &Map| {
        let mut sorted = variables.clone();
        sorted.sort_by_cached_key(|name, _| name.to_string());
        Value::from(sorted)
    };
    let mut circumstances = vec![Value::from(&request.name), sorted(&request.params), sorted(&request.vars)];
    if request.origin == RoleOrigin::Task {
        let files = [&request.tasks_from, &request.vars_from, &request.defaults_from, &request.handlers_from];
        circumstances.extend(files.map(|name| Value::from(name.clone())));
    } else {
        circumstances.extend([Value::from(inherited.when.clone()), Value::from(inherited.tags.clone())]);
    }
    format!("{} {}", folder.path.display(), Value::from(circumstances))
}

fn variables_for_imports(role: &Role, from_outside: Map) -> Map {
    let mut variables = role.defaults.clone();
    variables.extend(from_outside);
    variables.extend(role.vars.clone());
    variables.extend(role.given_vars.clone());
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
    let options = specification.get("options").filter(|options| options.truthy());
    let arguments = map! {
        "argument_spec" => options.cloned().unwrap_or(Map::new().into()),
        "provided_arguments" => role.params.clone(),
        "validate_args_context" => context,
    };
    let heading = map! { "name" => name, "tags" => "always" };
    let mut task = yaml::authored(&heading.into(), specifications.position()?).as_map()?.clone();
    task.set("ansible.builtin.validate_argument_spec", arguments);
    Some(task.into())
}
