//! The variables and facts that a task sets. Its own conditions and its later items see them at once. The host gets
//! them only if the whole task succeeds.

use std::sync::Arc;

use rackwright_core::value::{Map, MapExt, Value};

use super::host_task::HostTask;
use crate::engine::facts;
use crate::layers::Layers;
use crate::modules::Effect;
use crate::template::Templar;

/// What one item has set.
#[derive(Clone, Default)]
pub struct Settings {
    /// With `delegate_facts`, the host that gets them.
    pub for_delegate: Option<String>,
    set: Map,
    included: Layers,
    facts: Map,
}

impl Settings {
    /// Takes out the effects that set something. A task that may or may not run leaves their values unknown.
    pub fn take_from(effects: &mut Vec<Effect>, waits_on: Option<&String>) -> Self {
        let mut settings = Self::default();
        effects.retain_mut(|effect| {
            match effect {
                Effect::SetFacts(variables) => settings.set.append(variables),
                Effect::IncludeVars(variables) => settings.included.add(std::mem::take(variables)),
                Effect::GatheredFacts(facts) => settings.facts.append(facts),
                _ => return true,
            }
            false
        });
        if let Some(why) = waits_on {
            let mut included = std::mem::take(&mut settings.included).merged();
            for value in settings.set.values_mut().chain(included.values_mut()) {
                *value = Value::unknown(why);
            }
            settings.included.add(Arc::new(included.into()));
        }
        settings
    }

    /// As variables, to lay over those of `templar`.
    pub fn visible(&self, host_task: &HostTask<'_>, templar: &Templar<'_>) -> Map {
        let mut visible = self.facts.clone();
        if !visible.is_empty() {
            visible.retain(|name, _| facts::is_injected(&name.to_string(), &host_task.batch.run.library.settings));
            let so_far = templar.variables.get("ansible_facts").unwrap_or_default();
            let mut all = so_far.as_map().cloned().unwrap_or_default();
            all.extend(facts::namespaced(&self.facts));
            visible.set("ansible_facts", all);
        }
        visible.extend(self.included.merged());
        visible.extend(self.set.clone());
        visible
    }
}

/// What the items so far have set.
#[derive(Default)]
pub struct Learnt(Vec<Settings>);

impl Learnt {
    pub fn add(&mut self, more: Settings) {
        // A variable that grows with each item is kept at its last size only.
        match self.0.iter_mut().find(|known| known.for_delegate == more.for_delegate) {
            Some(known) => {
                known.set.extend(more.set);
                known.included.absorb(&more.included);
                known.facts.extend(more.facts);
            }
            None => self.0.push(more),
        }
    }

    pub fn has_facts(&self) -> bool {
        self.0.iter().any(|settings| !settings.facts.is_empty())
    }

    /// `sharing` are the hosts that get what is not for a delegate.
    pub fn hand_over(&self, host_task: &HostTask<'_>, sharing: &[String]) {
        let run = host_task.batch.run;
        for Settings { for_delegate, set, included, facts } in &self.0 {
            for name in if for_delegate.is_some() { for_delegate.as_slice() } else { sharing } {
                let cached = run.hosts.with(name, |host| {
                    host.set.extend(set.clone());
                    host.included.absorb(included);
                    host.facts.extend(facts.clone());
                    if facts.is_empty() { Ok(()) } else { run.fact_cache.write(name, host.facts.clone()) }
                });
                if let Err(error) = cached {
                    run.warn(&format!("cannot cache the facts of {name}: {error}"));
                }
            }
        }
    }
}
