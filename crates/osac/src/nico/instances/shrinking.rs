//! Deleting a cluster's surplus instances, and leaving none of their Agents behind.

use rackwright_ansible::modules::Result;
use rackwright_ansible::modules::kubernetes::Object;
use rackwright_ansible::modules::resource::converge;
use rackwright_clients::cache;
use rackwright_clients::kubernetes::Selector;
use rackwright_clients::nico::status_of;
use rackwright_core::value::{Gap, Value, map};

use super::Fleet;
use super::batch::Batch;
use super::matching::{self, INSTANCE_LABEL, agent_of, instance_id_of};
use crate::hub::ORDER_LABEL;

impl Fleet<'_> {
    pub(super) fn shrink(&self) -> Result<()> {
        let instances = self.record.instances()?;
        let mut leaving = self.choose_leaving(&instances)?;
        let leaving_ids = ids_of(&leaving);
        let mut kept_ids = ids_of(&instances);
        kept_ids.retain(|id| !leaving_ids.contains(id));

        self.label_agents_of(&leaving)?;
        converge(self.call, &Batch::deleting(self.call, &self.record, &leaving_ids))?;
        // The Agents go second: a machine that still runs would register again.
        self.remove_agents(&leaving, &kept_ids)?;
        if leaving.is_empty() {
            return Ok(());
        }
        self.wait_until_gone(&mut leaving)?;
        // A machine can register until it is switched off.
        cache::outdate_reads();
        self.remove_agents(&leaving, &kept_ids)
    }

    fn choose_leaving(&self, instances: &[Value]) -> Result<Vec<Value>> {
        let surplus = |agents: &[Value]| matching::surplus(instances, agents, &self.wanted.node_requests);
        match self.wait_for_agents("HyperShift to let go of the surplus nodes", surplus)? {
            Some(leaving) => Ok(leaving),
            None if self.wanted.node_requests.is_empty() => Ok(instances.to_vec()),
            None => Err(Gap::Unknown("which nodes HyperShift lets go of".into()).into()),
        }
    }

    /// Only its instance's MAC address leads to an Agent that was never enlisted. With labels, the next job finds it
    /// even if this one is cut short and the instance is gone by then.
    fn label_agents_of(&self, instances: &[Value]) -> Result<()> {
        let agents = self.agents()?;
        let present = agents.list(&Selector::default())?;
        for instance in instances {
            let unlabelled = agent_of(instance, &present).filter(|agent| instance_id_of(agent).is_null());
            let Some(agent) = unlabelled else { continue };
            let labels = map! { ORDER_LABEL => &self.record.of.cluster, INSTANCE_LABEL => &instance["id"] };
            let patch = map! { "metadata" => map! { "labels" => labels } };
            Object::amend(self.call, &agents, &agent["metadata"]["name"].to_string(), patch)?;
        }
        Ok(())
    }

    /// Those of the leaving instances, and those of the cluster whose instance has gone already.
    fn remove_agents(&self, leaving: &[Value], kept_ids: &[Value]) -> Result<()> {
        let agents = self.agents()?;
        let present = agents.list(&Selector::default())?;
        let recorded = self.record.instance_ids()?;
        for agent in &present {
            let instance_id = instance_id_of(agent);
            let order = agent["metadata"]["labels"][ORDER_LABEL].as_str();
            let is_ours = order == Some(&self.record.of.cluster) || recorded.contains(instance_id);
            let is_orphan = is_ours && instance_id.truthy() && !kept_ids.contains(instance_id);
            if is_orphan || leaving.iter().any(|instance| agent_of(instance, &present) == Some(agent)) {
                Object::remove(self.call, &agents, &agent["metadata"]["name"].to_string())?;
            }
        }
        Ok(())
    }

    /// Keeps `leaving` up to date, since NICo may report the MAC address of a booting machine only now.
    fn wait_until_gone(&self, leaving: &mut [Value]) -> Result<()> {
        self.wait_for_instances("the instances to be gone", |mut left| {
            left.retain(|instance| leaving.iter().any(|own| own["id"] == instance["id"]));
            for own in leaving.iter_mut() {
                let latest = left.iter().find(|instance| instance["id"] == own["id"]);
                if let Some(latest) = latest.filter(|latest| matching::has_mac_address(latest)) {
                    own.clone_from(latest);
                }
            }
            Ok(match left.first() {
                Some(first) => Err(format!("{} are left; {} is {}", left.len(), first["name"], status_of(first))),
                None => Ok(()),
            })
        })?;
        Ok(())
    }
}

fn ids_of(instances: &[Value]) -> Vec<Value> {
    instances.iter().map(|instance| instance["id"].clone()).collect()
}
