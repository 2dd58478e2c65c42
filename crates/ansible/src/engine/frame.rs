//! The chain of play, roles, includes and blocks around a task.

use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, Position, Value};

use crate::playbook::{Block, Inherited, Keyword, Place, Role};

#[derive(Clone, Default)]
pub struct Frame {
    pub(super) outer: Option<Arc<Frame>>,
    pub(super) inherited: Arc<Inherited>,
    /// An include's `vars` and loop variables, which outrank facts.
    pub(super) params: Map,
    pub(super) role: Option<Arc<Role>>,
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

    pub fn of_block(self: &Arc<Self>, block: &Block) -> Arc<Self> {
        let params = block.role.as_ref().map(|role| role.params.clone()).unwrap_or_default();
        Arc::new(Self {
            inherited: block.inherited.clone(),
            params,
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

    /// One of the lists that add up from the play inwards.
    pub(super) fn gathered(&self, list: fn(&Inherited) -> &Vec<Value>) -> Vec<&Value> {
        self.chain().collect::<Vec<_>>().into_iter().rev().flat_map(|frame| list(&frame.inherited)).collect()
    }

    pub(super) fn keyword(&self, keyword: Keyword) -> Option<&Value> {
        self.chain().find_map(|frame| frame.inherited.keywords.get(&keyword))
    }

    pub(super) fn is_in(&self, part: Part) -> bool {
        self.chain().any(|frame| frame.part == part)
    }

    pub fn roles(&self) -> impl Iterator<Item = &Arc<Role>> {
        self.chain().filter_map(|frame| frame.role.as_ref())
    }

    /// The tags as they were written, split at commas.
    pub fn tags(&self, render: impl Fn(&Value) -> Value) -> Vec<String> {
        let written = self.gathered(|inherited| &inherited.tags).into_iter().flat_map(|tag| render(tag).listed());
        written
            .flat_map(|tags| tags.to_string().split(',').map(|tag| tag.trim().to_owned()).collect::<Vec<_>>())
            .collect()
    }

    pub(super) fn trail(&self, position: &Position) -> Vec<Position> {
        [position].into_iter().chain(self.chain().filter_map(|frame| frame.entered_at.as_ref())).cloned().collect()
    }

    /// Where the files of a task at `position` are looked for.
    pub(super) fn search_path(&self, position: &Position, playbook_dir: &std::path::Path) -> Vec<PathBuf> {
        let beside = Some(files::parent(&position.source.path).to_owned()).filter(|dir| dir.is_absolute());
        let roles = self
            .roles()
            .flat_map(|role| {
                [Some(role.path.clone()), role.path.starts_with(files::BUILT_IN).then(|| files::BUILT_IN.into())]
            })
            .flatten();
        roles.chain(beside).chain([playbook_dir.to_owned()]).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub(super) fn place(&self, playbook_dir: &std::path::Path) -> Place {
        let role = self.roles().next().cloned();
        let up_to_role =
            self.chain().take_while(|frame| frame.role.is_none()).flat_map(|frame| frame.inherited.collections.clone());
        let collections = up_to_role.chain(role.iter().flat_map(|role| role.collections.clone())).collect();
        let frames: Vec<_> = self.chain().collect();
        let defaults = frames
            .iter()
            .rev()
            .filter_map(|frame| frame.role.as_ref())
            .flat_map(|role| role.defaults.iter().chain(&role.vars));
        let variables =
            defaults.chain(frames.iter().rev().flat_map(|frame| frame.inherited.vars.iter().chain(&frame.params)));
        let variables = variables.map(|(name, value)| (name.clone(), value.clone())).collect();
        Place { playbook_dir: playbook_dir.to_owned(), role, collections, variables, within: Vec::new() }
    }
}

/// `--tags` and `--skip-tags`.
#[derive(Clone, Default)]
pub struct TagFilter {
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl TagFilter {
    pub fn admits(&self, tags: &[String]) -> bool {
        let has = |list: &[String], tag: &str| list.iter().any(|own| own == tag);
        let names =
            |list: &[String]| tags.iter().any(|tag| list.contains(tag)) || (tags.is_empty() && has(list, "untagged"));
        let is_never = has(tags, "never");
        let is_wanted = has(tags, "always")
            || names(&self.only)
            || (!is_never
                && (self.only.is_empty() || has(&self.only, "all") || (has(&self.only, "tagged") && !tags.is_empty())));
        let is_skipped = names(&self.skip)
            || (has(&self.skip, "all") && !has(tags, "always"))
            || (has(&self.skip, "tagged") && !tags.is_empty());
        is_wanted && !is_skipped
    }
}
