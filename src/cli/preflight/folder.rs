//! Checking every file of a project, each by itself.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rackwright_ansible::engine::preflight::{
    Findings, Met, inherited_problems, template_file_problems, template_problems, value_problems,
};
use rackwright_ansible::modules::{self, FREE_FORM};
use rackwright_ansible::playbook::{
    Action, Inherited, Library, Loader, Place, Problem, ProblemKind, RoleRequest, Step, Task,
};
use rackwright_core::files;
use rackwright_core::value::Value;

/// Other people's content is read only as far as the project's own files lead into it.
const SKIPPED_FOLDERS: [&str; 3] = ["vendor", "node_modules", "charts"];

/// What a file's place says that it holds.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Tasks,
    Variables,
    /// A role's, whatever its name ends in.
    Template,
    /// Something to copy, unless it reads as plays or tasks.
    Data,
    Anything,
}

struct Search<'a> {
    project: &'a Path,
    library: &'a Library,
    found: Findings,
    followed: HashSet<String>,
}

/// Also gives the number of files that were Ansible content.
pub fn check(project: &Path, library: &Library) -> std::io::Result<(Findings, usize)> {
    let mut search = Search { project, library, found: Findings::default(), followed: HashSet::new() };
    // A role that is checked by itself will have the plugins beside its playbook.
    for roles in project.ancestors().filter(|folder| folder.ends_with("roles")) {
        library.surroundings.bridge().look_in(files::parent(roles));
    }
    let mut count = 0;
    for path in search.files_in(project)? {
        if search.check_file(&path) {
            count += 1;
        }
    }
    Ok((search.found.finished(library.surroundings.bridge()), count))
}

/// The innermost folder that has a meaning decides: OSAC keeps its roles in a collection named `templates`.
fn content_of(path: &Path, project: &Path) -> Content {
    let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(project));
    let mut meanings = folders.filter_map(|folder| match files::file_name(folder) {
        "tasks" | "handlers" => Some(Content::Tasks),
        "vars" | "defaults" | "group_vars" | "host_vars" => Some(Content::Variables),
        "templates" if files::parent(folder).join("tasks").is_dir() && !folder.join("roles").is_dir() => {
            Some(Content::Template)
        }
        "files" | "templates" => Some(Content::Data),
        "roles" | "playbooks" => Some(Content::Anything),
        _ => None,
    });
    meanings.next().unwrap_or(Content::Anything)
}

/// Those playbooks are no part of the role, and need what their test runner sets up.
fn tests_a_role(folder: &Path) -> bool {
    ["molecule", "tests"].contains(&files::file_name(folder)) && files::parent(folder).join("tasks").is_dir()
}

fn is_play(entry: &Value) -> bool {
    ["hosts", "import_playbook", "ansible.builtin.import_playbook"].iter().any(|key| entry.get(key).is_some())
}

fn is_task(entry: &Value) -> bool {
    let mut keys = entry.as_map().into_iter().flat_map(|entry| entry.keys()).map(Value::to_string);
    keys.any(|key| key.contains("ansible.") || modules::find(&key, &[]).is_ok())
}

impl Search<'_> {
    fn files_in(&mut self, folder: &Path) -> std::io::Result<Vec<PathBuf>> {
        self.found.folders.push(folder.to_owned());
        self.library.surroundings.bridge().look_in(folder);
        let mut paths = Vec::new();
        for path in files::list(folder)?.into_iter().filter(|path| !files::file_name(path).starts_with('.')) {
            if !path.is_dir() {
                paths.push(path);
            } else if SKIPPED_FOLDERS.contains(&files::file_name(&path)) || path.is_symlink() || tests_a_role(&path) {
                let message = format!("{} is read only where the project's files lead into it", path.display());
                self.found.unchecked.push(Problem::missing(message, None));
            } else {
                paths.extend(self.files_in(&path)?);
            }
        }
        Ok(paths)
    }

    /// False for a file that is not Ansible content.
    fn check_file(&mut self, path: &Path) -> bool {
        let content = content_of(path, self.project);
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        if extension == "j2" || content == Content::Template {
            self.check_template(path, extension == "j2");
            return true;
        }
        ["yml", "yaml"].contains(&extension) && self.check_yaml(path, content)
    }

    /// Without the ending `.j2`, a file that is not Jinja may be another tool's template, which is only copied.
    fn check_template(&mut self, path: &Path, is_surely_jinja: bool) {
        for problem in template_file_problems(path) {
            let is_of_jinja = matches!(problem.kind, ProblemKind::Unsupported { .. } | ProblemKind::UnknownName { .. });
            if is_surely_jinja || is_of_jinja {
                self.found.problems.push(problem);
            } else {
                self.found.unchecked.push(problem);
            }
        }
    }

    /// False for a file that is not Ansible content.
    fn check_yaml(&mut self, path: &Path, content: Content) -> bool {
        let document = match self.library.document(path, None) {
            Ok(document) => document,
            Err(problem) => {
                let is_content = match content {
                    Content::Anything => files::read_text(path).is_ok_and(|text| text.contains("hosts:")),
                    other => other != Content::Data,
                };
                if is_content {
                    self.found.problems.push(problem);
                }
                return is_content;
            }
        };
        let mut loader = Loader::new(self.library);
        match document.as_list() {
            Some(entries) if entries.iter().any(is_play) => {
                for play in loader.playbook_file(path) {
                    self.found.problems.extend(inherited_problems(&play.inherited));
                    let place = Place { playbook_dir: play.dir.clone(), ..Place::default() };
                    for steps in play.sections.iter().chain([&play.handlers]) {
                        self.check_steps(steps, &place);
                    }
                }
            }
            Some(entries) if content == Content::Tasks || entries.iter().any(is_task) => {
                let place = Place::of_lone_file(path, self.project);
                let steps = loader.task_file(path, &place, None);
                self.check_steps(&steps, &place);
            }
            None if content == Content::Variables => self.found.problems.extend(value_problems(&document)),
            _ => return false,
        }
        self.found.problems.extend(loader.problems);
        true
    }

    fn check_steps(&mut self, steps: &[Step], place: &Place) {
        self.found.problems.extend(template_problems(steps));
        self.follow_includes(steps, place);
    }

    fn follow_includes(&mut self, steps: &[Step], place: &Place) {
        for step in steps {
            if let Step::Task(task) = step {
                self.found.tasks.push(Met::new(task));
            }
            match step {
                Step::Block(block) => {
                    let mut inside = place.clone();
                    if let Some(role) = &block.role {
                        inside.role = Some(role.clone());
                        inside.collections = role.collections.clone();
                    }
                    for steps in [&block.body, &block.rescue, &block.always, &block.handlers] {
                        self.follow_includes(steps, &inside);
                    }
                }
                Step::Task(task) if matches!(task.action, Action::IncludeTasks(_) | Action::IncludeRole(_)) => {
                    if let Err(why) = self.follow(task, place) {
                        let message = format!("`{}`: {why}", modules::short_name(&task.action_name));
                        self.found.unchecked.push(Problem::missing(message, Some(&task.position)));
                    }
                }
                Step::Task(_) => {}
            }
        }
    }

    /// An include may lead out of the project, or into a folder that is not searched.
    fn follow(&mut self, task: &Task, place: &Place) -> Result<(), String> {
        let arguments = Value::from(task.arguments.clone());
        if !self.followed.insert(task.position.to_string()) {
            return Ok(());
        }
        let is_templated = |value: &Value| matches!(value, Value::Text(text) if text.is_template());
        if !task.templated_arguments.is_empty() || arguments.holds_special(is_templated) {
            return Err("what it includes depends on variables".into());
        }
        let mut loader = Loader::new(self.library);
        let steps = if matches!(task.action, Action::IncludeRole(_)) {
            let request = RoleRequest::of_include(&arguments, &task.position).map_err(|problem| problem.message)?;
            let role = loader.role(&request, Inherited::default(), place).map_err(|problem| problem.message)?;
            vec![role]
        } else {
            let file = arguments.get(FREE_FORM).unwrap_or(&arguments["file"]);
            let path = place.find_task_file(file, &task.position).map_err(|problem| problem.message)?;
            loader.task_file(&path, place, Some(&task.position))
        };
        self.check_steps(&steps, place);
        self.found.problems.extend(loader.problems);
        Ok(())
    }
}
