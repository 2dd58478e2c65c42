//! The chain of play, roles, includes and blocks around a task.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use rackwright_core::files;
use rackwright_core::value::{Map, Position, Value};

use crate::playbook::{Action, Block, Inherited, Keyword, Place, Role, RoleOrigin, Task};

#[derive(Clone, Default)]
pub struct Frame {
    pub(super) outer: Option<Arc<Frame>>,
    pub(super) inherited: Arc<Inherited>,
    /// An include's `vars` and loop variables, which outrank facts.
    pub(super) params: Map,
    pub(super) role: Option<Arc<Role>>,
    /// The include or import that led here.
    pub(super) entered_at: Option<Position>,
    pub(super) part: Part,
    /// In a dry run: what it waits on whether this part runs at all.
    pub(super) depends_on: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Part {
    #[default]
    Plain,
    /// The body of a block that has a `rescue`.
    Rescuable,
    /// A body or `rescue` after whose failure only `always` is left.
    BeforeAlways,
    Always,
    Handler,
}

impl Frame {
    pub fn of_play(inherited: &Arc<Inherited>) -> Arc<Self> {
        Arc::new(Self { inherited: inherited.clone(), ..Self::default() })
    }

    pub(super) fn inner(self: &Arc<Self>) -> Self {
        Self { outer: Some(self.clone()), ..Self::default() }
    }

    pub fn with(self: &Arc<Self>, inherited: &Arc<Inherited>) -> Arc<Self> {
        Arc::new(Self { inherited: inherited.clone(), ..self.inner() })
    }

    /// The `vars` of an include outrank facts, also in its own keywords.
    pub(super) fn with_task(self: &Arc<Self>, task: &Task) -> Arc<Self> {
        let is_include = matches!(task.action, Action::IncludeTasks(_) | Action::IncludeRole(_));
        let params = if is_include { task.inherited.vars.clone() } else { Map::new() };
        Arc::new(Self { inherited: task.inherited.clone(), params, ..self.inner() })
    }

    pub fn of_block(self: &Arc<Self>, block: &Block) -> Arc<Self> {
        Arc::new(Self {
            inherited: block.inherited.clone(),
            role: block.role.clone(),
            entered_at: block.imported_at.clone(),
            ..self.inner()
        })
    }

    pub(super) fn of_part(self: &Arc<Self>, part: Part) -> Arc<Self> {
        Arc::new(Self { part, ..self.inner() })
    }

    /// Innermost first. The last is the play's.
    pub(super) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.outer.as_deref())
    }

    fn chain_inwards(&self) -> impl Iterator<Item = &Self> {
        self.chain().collect::<Vec<_>>().into_iter().rev()
    }

    /// One of the lists that add up from the play inwards.
    pub(super) fn gathered(&self, list: fn(&Inherited) -> &Vec<Value>) -> Vec<&Value> {
        self.chain_inwards().flat_map(|frame| list(&frame.inherited)).collect()
    }

    /// Each value that the keyword is given, the innermost first.
    pub(super) fn keyword(&self, keyword: Keyword) -> impl Iterator<Item = &Value> {
        self.chain().filter_map(move |frame| frame.inherited.keywords.get(&keyword))
    }

    /// A handler does not run in the parts that stand around its role.
    pub(super) fn is_in(&self, wanted: Part) -> bool {
        self.chain().map(|frame| frame.part).find(|part| [wanted, Part::Handler].contains(part)) == Some(wanted)
    }

    /// The parameters of includes, then those of roles. They outrank facts, and the strongest comes first.
    pub(super) fn parameters(&self) -> impl Iterator<Item = &Map> {
        let of_includes = self.chain().map(|frame| frame.parent_role().map_or(&frame.params, |parent| &parent.params));
        of_includes.chain(self.roles().map(|role| &role.params))
    }

    /// If this is the frame of a role that a task asks for: the role of that task.
    pub(super) fn parent_role(&self) -> Option<&Arc<Role>> {
        self.role.as_ref().filter(|role| role.origin == RoleOrigin::Task)?;
        self.roles().nth(1)
    }

    /// Innermost first.
    pub fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.chain().filter_map(|frame| frame.role.as_ref())
    }

    pub fn tags(&self, render: impl Fn(&Value) -> Value) -> Vec<String> {
        let rendered =
            self.gathered(|inherited| &inherited.tags).into_iter().flat_map(|written| render(written).listed());
        rendered.map(|tag| tag.to_string()).collect()
    }

    /// `position`, then each include or import that led to it.
    pub(super) fn trail(&self, position: &Position) -> Vec<Position> {
        let entries = self.chain().filter_map(|frame| frame.entered_at.as_ref());
        std::iter::once(position).chain(entries).cloned().collect()
    }

    /// Where the files of a task at `position` are looked for.
    pub(super) fn search_path(&self, position: &Position, playbook_dir: &Path) -> Vec<PathBuf> {
        let mut folders = IndexSet::new();
        for role in self.roles() {
            folders.insert(role.path.clone());
            if role.path.starts_with(files::BUILT_IN) {
                folders.insert(files::BUILT_IN.into());
            }
        }
        let beside_task = files::parent(&position.source.path);
        if beside_task.is_absolute() {
            folders.insert(beside_task.to_owned());
        }
        folders.insert(playbook_dir.to_owned());
        folders.into_iter().collect()
    }

    /// Those that are searched for a short name.
    pub(super) fn collections(&self) -> Vec<String> {
        let inside_role = self.chain().take_while(|frame| frame.role.is_none());
        let mut collections: Vec<_> = inside_role.flat_map(|frame| frame.inherited.collections.clone()).collect();
        if let Some(role) = self.roles().next() {
            collections.extend(role.collections.clone());
        }
        collections
    }

    /// For loading what is included here.
    pub(super) fn place(&self, playbook_dir: &Path) -> Place {
        let role = self.roles().next().cloned();
        let collections = self.collections();
        let roles = self.chain_inwards().filter_map(|frame| frame.role.as_ref());
        let of_roles = roles.flat_map(|role| [&role.defaults, &role.vars, &role.given_vars, &role.params]).flatten();
        let of_frames = self.chain_inwards().flat_map(|frame| frame.inherited.vars.iter().chain(&frame.params));
        let variables = of_roles.chain(of_frames).map(|(name, value)| (name.clone(), value.clone())).collect();
        Place { playbook_dir: playbook_dir.to_owned(), role, collections, variables, within: Vec::new() }
    }
}
