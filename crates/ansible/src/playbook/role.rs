//! Finding and reading roles.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, Position, Value, coerce, map, suggestion, yaml};
use serde::Deserialize;

use super::keywords::entries_of;
use super::{Block, Inherited, Loader, Place, Problem, Role, Step};

const EXTENSIONS: [&str; 4] = [".yml", ".yaml", ".json", ""];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RoleRequest {
    #[serde(alias = "role")]
    pub name: String,
    tasks_from: Option<String>,
    vars_from: Option<String>,
    defaults_from: Option<String>,
    handlers_from: Option<String>,
    allow_duplicates: Option<bool>,
    pub public: bool,
    rolespec_validate: Option<bool>,
    #[serde(skip)]
    params: Map,
    #[serde(skip)]
    position: Option<Position>,
}

impl RoleRequest {
    /// From the rendered arguments of `include_role` or `import_role`.
    pub fn of_include(arguments: &Value, position: &Position) -> Result<Self, Problem> {
        let request: Self = coerce::from_value(arguments).map_err(|why| Problem::invalid(why, Some(position)))?;
        Ok(Self {
            allow_duplicates: request.allow_duplicates.or(Some(true)),
            position: Some(position.clone()),
            ..request
        })
    }
}

impl Loader<'_> {
    /// An entry of a play's `roles` or of a role's `dependencies`.
    pub(super) fn listed_role(&mut self, entry: &Value, place: &Place) -> Result<Step, Problem> {
        let mut entries = if entry.as_str().is_some() {
            map! { "role" => entry }
        } else {
            entries_of(entry, "role")?
        };
        let inherited = self.inherited(&mut entries);
        let name = entries.shift_remove("role").or_else(|| entries.shift_remove("name"));
        let name = self
            .render_now(&name.ok_or_else(|| Problem::invalid("the role has no name", entry.position()))?, place)?
            .to_string();
        self.role(
            &RoleRequest { name, params: entries, position: entry.position().cloned(), ..RoleRequest::default() },
            inherited,
            place,
        )
    }

    pub fn role(&mut self, request: &RoleRequest, inherited: Inherited, place: &Place) -> Result<Step, Problem> {
        let at = request.position.as_ref();
        let (path, collection) = self.find_role(request.name.trim(), place).map_err(|why| Problem::missing(why, at))?;
        let part = |folder: &str, from: &Option<String>| match (
            entry_file(&path.join(folder), from.as_deref().unwrap_or("main")),
            from,
        ) {
            (None, Some(from)) => {
                Err(Problem::missing(format!("the role {} has no {folder}/{from}", request.name), at))
            }
            (found, _) => Ok(found),
        };
        let meta = part("meta", &None)?.map(|file| self.library.document(&file, at)).transpose()?.unwrap_or_default();
        let collections: Vec<_> =
            collection.iter().cloned().chain(meta["collections"].listed().iter().map(Value::to_string)).collect();
        let entry_point = request.tasks_from.as_deref().unwrap_or("main");
        let mut inside = Place { collections: collections.clone(), ..place.entering(&path.join(entry_point), at)? };

        let roles_before = self.roles.len();
        let for_dependencies =
            Place { role: Some(Arc::new(Role { path: path.clone(), ..Role::default() })), ..inside.clone() };
        let mut body = meta["dependencies"]
            .listed()
            .iter()
            .map(|entry| self.listed_role(entry, &for_dependencies))
            .collect::<Result<Vec<_>, _>>()?;
        let mut defaults: Map =
            self.roles[roles_before..].iter().flat_map(|dependency| dependency.defaults.clone()).collect();
        let mut vars: Map = self.roles[roles_before..].iter().flat_map(|dependency| dependency.vars.clone()).collect();
        defaults.extend(self.role_variables(part("defaults", &request.defaults_from)?, at)?);
        vars.extend(self.role_variables(part("vars", &request.vars_from)?, at)?);

        let distinguishing: Value = vec![
            request.params.clone().into(),
            inherited.vars.clone().into(),
            inherited.when.clone().into(),
            Value::from(inherited.tags.clone()),
        ]
        .into();
        let runs_once = !request.allow_duplicates.unwrap_or(meta["allow_duplicates"].truthy());
        let identity = runs_once.then(|| format!("{} {entry_point} {distinguishing}", path.display()));
        let name = collection
            .as_ref()
            .map_or(request.name.clone(), |collection| format!("{collection}.{}", files::file_name(&path)));
        inside.variables = defaults
            .clone()
            .into_iter()
            .chain(inside.variables)
            .chain(vars.clone())
            .chain(request.params.clone())
            .collect();
        let role = Arc::new(Role {
            name,
            collection,
            path: path.clone(),
            defaults,
            vars,
            params: request.params.clone(),
            identity,
            collections,
        });
        inside.role = Some(role.clone());
        self.roles.push(role.clone());

        if request.rolespec_validate.unwrap_or(true) {
            let own_file = entry_file(&path.join("meta"), "argument_specs")
                .map(|file| self.library.document(&file, at))
                .transpose()?;
            body.extend(
                self.validation(&role, entry_point, &own_file.unwrap_or(meta)["argument_specs"], &inside)
                    .transpose()?,
            );
        }
        body.extend(
            part("tasks", &request.tasks_from)?.into_iter().flat_map(|file| self.task_file(&file, &inside, at)),
        );
        let inherited = Arc::new(inherited);
        if let Some(file) = part("handlers", &request.handlers_from)? {
            let (body, inherited) =
                (self.task_file(&file, &inside, at), Arc::new(Inherited { when: Vec::new(), ..(*inherited).clone() }));
            self.handlers.push(Step::Block(Arc::new(Block {
                inherited,
                body,
                role: Some(role.clone()),
                ..Block::default()
            })));
        }
        Ok(Step::Block(Arc::new(Block {
            inherited,
            body,
            role: Some(role),
            imported_at: at.cloned(),
            ..Block::default()
        })))
    }

    fn role_variables(&self, file_or_folder: Option<PathBuf>, at: Option<&Position>) -> Result<Map, Problem> {
        let paths = match file_or_folder {
            Some(folder) if files::is_dir(&folder) => {
                files::walk(&folder).map_err(|error| Problem::missing(error, at))?
            }
            file => file.into_iter().collect(),
        };
        paths.iter().try_fold(Map::new(), |mut all, path| {
            all.extend(self.library.variables(path, at)?);
            Ok(all)
        })
    }

    /// The task that checks a role's arguments, if the entry point has a specification.
    fn validation(
        &mut self,
        role: &Role,
        entry_point: &str,
        specifications: &Value,
        place: &Place,
    ) -> Option<Result<Step, Problem>> {
        let entry_point =
            EXTENSIONS.iter().find_map(|extension| entry_point.strip_suffix(extension)).unwrap_or(entry_point);
        let specification = specifications.get(entry_point).filter(|specification| specification.truthy())?;
        let summary =
            specification["short_description"].as_str().map(|summary| format!(" - {summary}")).unwrap_or_default();
        let context = map! { "type" => "role", "name" => role.short_name(), "argument_spec_name" => entry_point, "path" => role.path.as_path() };
        let options = specification["options"].as_map().cloned().unwrap_or_default();
        let arguments = map! { "argument_spec" => options, "provided_arguments" => role.params.clone(), "validate_args_context" => context };
        let heading = map! { "name" => format!("Validating arguments against arg spec '{entry_point}'{summary}"), "tags" => "always" };
        let mut task = yaml::authored(&heading.into(), specifications.position()?).as_map()?.clone();
        task.extend(map! { "ansible.builtin.validate_argument_spec" => arguments });
        Some(self.step(&task.into(), place))
    }

    fn find_role(&self, name: &str, place: &Place) -> Result<(PathBuf, Option<String>), String> {
        let roles_of = |collection: &str| Some(self.library.collection(collection, place)?.join("roles"));
        let own_collection = name
            .match_indices('.')
            .nth(1)
            .filter(|_| !name.contains('/'))
            .map(|(dot, _)| (&name[..dot], &name[dot + 1..]));
        let in_collections =
            own_collection.into_iter().chain(place.collections.iter().map(|collection| (collection.as_str(), name)));
        let in_collections = in_collections.filter_map(|(collection, role)| {
            Some((roles_of(collection)?.join(role.replace('.', "/")), Some(collection.to_owned())))
        });
        let beside = place.role.iter().map(|role| files::parent(&role.path).to_owned());
        let folders = [place.playbook_dir.join("roles")]
            .into_iter()
            .chain(self.library.settings.roles_path.clone())
            .chain(beside)
            .chain([place.playbook_dir.clone()]);
        let candidates: Vec<_> = in_collections
            .chain(folders.map(|folder| (files::normalize(&folder.join(files::expand_home(name))), None)))
            .collect();
        candidates.iter().find(|(path, _)| !name.is_empty() && files::is_dir(path)).cloned().ok_or_else(|| {
            let folders: indexmap::IndexSet<_> = candidates.iter().map(|(path, _)| files::parent(path)).collect();
            let neighbours = folders
                .iter()
                .flat_map(|folder| files::list(folder).unwrap_or_default())
                .map(|path| files::file_name(&path).to_owned());
            let hint = suggestion(own_collection.map_or(name, |(_, role)| role), neighbours);
            format!(
                "the role '{name}' was not found in {}{hint}",
                folders.iter().map(|folder| folder.display().to_string()).collect::<Vec<_>>().join(":")
            )
        })
    }
}

fn entry_file(folder: &Path, name: &str) -> Option<PathBuf> {
    let candidates = EXTENSIONS.map(|extension| folder.join(format!("{name}{extension}")));
    let is_variables = folder.ends_with("vars") || folder.ends_with("defaults");
    candidates.into_iter().find(|path| files::is_file(path) || (is_variables && files::is_dir(path)))
}
