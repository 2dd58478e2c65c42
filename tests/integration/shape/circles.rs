//! Circles of imports between sibling modules. What a module's descendants import counts as its own import.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::modules::{Crate, Names, joined};

/// For each module, the siblings that it imports, each with an example.
pub type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// Describes the shortest circle through each module that is on one: the modules, then a line for each step.
pub fn find(source: &Crate) -> Vec<String> {
    let graph = sibling_imports(source);
    let mut described = BTreeSet::new();
    let mut descriptions = Vec::new();
    for circle in graph.keys().filter_map(|start| shortest_circle(&graph, start)) {
        if described.insert(BTreeSet::from_iter(circle.clone())) {
            let mut lines = vec![circle.join(" -> ")];
            lines.extend(circle.windows(2).map(|step| format!("    {}", graph[step[0]][step[1]])));
            descriptions.push(lines.join("\n"));
        }
    }
    descriptions
}

pub fn sibling_imports(source: &Crate) -> Graph {
    let mut graph = Graph::new();
    for (user, module) in &source.modules {
        for path in &module.paths {
            let mut search = Search { source, user, open: Vec::new() };
            let Some(used) = search.module_of(user, path) else { continue };
            // Where the two differ first, they name siblings. If they never do, one holds the other.
            let Some(level) = user.iter().zip(&used).position(|(own, other)| own != other) else { continue };
            let imports = graph.entry(user[..=level].join("::")).or_default();
            let example = format!("{} names {}", user.join("::"), path.join("::"));
            imports.entry(used[..=level].join("::")).or_insert(example);
        }
    }
    graph
}

/// Starts and ends with `start`.
fn shortest_circle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut reached = BTreeSet::new();
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(way) = ways.pop_front() {
        let Some(imports) = graph.get(*way.last()?) else { continue };
        for next in imports.keys() {
            let longer = [&way[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if reached.insert(next) {
                ways.push_back(longer);
            }
        }
    }
    None
}

/// Follows one path that the module `user` writes.
struct Search<'a> {
    source: &'a Crate,
    user: &'a [String],
    /// The look-ups under way, since an import or a glob may lead back to its own name.
    open: Vec<Names>,
}

enum Named {
    Module(Names),
    ItemOf(Names),
}

impl Search<'_> {
    /// The module that `path` names or leads into, as read in `scope`. None for what is outside the crate.
    fn module_of(&mut self, scope: &[String], path: &[String]) -> Option<Names> {
        let (Named::Module(module) | Named::ItemOf(module)) = self.follow(scope, path)?;
        Some(module)
    }

    fn follow(&mut self, scope: &[String], path: &[String]) -> Option<Named> {
        let mut here = scope.to_vec();
        for name in path {
            match name.as_str() {
                "crate" => here.clear(),
                "super" => drop(here.pop()),
                "self" => {}
                // Past the user's ancestors the sibling is known, and its re-exports are its own imports.
                _ if !self.user.starts_with(&here) => return Some(Named::ItemOf(here)),
                _ => match self.look_up(&here, name)? {
                    Named::Module(module) => here = module,
                    item => return Some(item),
                },
            }
        }
        Some(Named::Module(here))
    }

    fn look_up(&mut self, scope: &[String], name: &str) -> Option<Named> {
        let full_name = joined(scope, name);
        if self.source.modules.contains_key(&full_name) {
            return Some(Named::Module(full_name));
        }
        if self.source.modules[scope].defines.iter().any(|own| own == name) {
            return Some(Named::ItemOf(scope.to_vec()));
        }
        if self.open.contains(&full_name) {
            return None;
        }
        self.open.push(full_name);
        let found = self.look_up_imported(scope, name);
        self.open.pop();
        found
    }

    fn look_up_imported(&mut self, scope: &[String], name: &str) -> Option<Named> {
        let module = &self.source.modules[scope];
        let imports: Vec<_> = module.imports.iter().filter(|(bound, _)| bound == name).collect();
        if !imports.is_empty() {
            return imports.iter().find_map(|(_, path)| self.follow(scope, path));
        }
        module.globs.iter().find_map(|glob| match self.follow(scope, glob)? {
            Named::Module(opened) => self.look_up(&opened, name),
            Named::ItemOf(_) => None,
        })
    }
}
