//! A job as a batch/v1 Job, with its variables in a Secret of the same name. Both go once its end is stored.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use base64::Engine;
use rackwright_clients::kubernetes::{Cluster, Collection, Credentials, LEASE, Patch, Selector};
use rackwright_clients::{self as clients, Gate};
use rackwright_core::Environment;
use rackwright_core::value::{Map, Value, map, merge_patch};

use super::{End, Handle, PAUSE_AFTER_ERROR, TIME_TO_STOP, Work};
use crate::log::{Cursor, Log};
use crate::store::Store;
use crate::{Error, Result, settings};

/// How a stored place starts.
pub const PLACE: &str = "kubernetes ";
const CONTAINER: &str = "job";
const VARIABLES_FOLDER: &str = "/var/run/rackwright";
/// A Pod that cannot be scheduled, or whose image cannot be pulled, would wait for ever.
const TIME_TO_START: Duration = Duration::from_secs(900);
/// A kubelet that is restarting has the log again by then.
const TIME_TO_READ_THE_END: Duration = Duration::from_secs(20);

pub struct Jobs {
    pub leases: Collection,
    jobs: Collection,
    pods: Collection,
    secrets: Collection,
    gate: Gate,
    pod: Map,
    container: Map,
}

/// A merge patch whose lists come before those of `base`, and do not replace them.
fn with_additions(base: &Value, patch: &Map) -> Value {
    let joined = patch.iter().map(|(key, value)| match value.as_list() {
        Some(items) => (key.clone(), [items, &base[&key.to_string()].listed()].concat().into()),
        None => (key.clone(), value.clone()),
    });
    merge_patch(base, &joined.collect::<Map>().into())
}

impl Jobs {
    pub fn connect(settings: &settings::Kubernetes, environment: &Environment) -> Result<Self> {
        let namespace = settings.namespace.clone().or(environment.first(&["POD_NAMESPACE"]));
        let (namespace, _) = namespace.zip(settings.container.get("image")).ok_or_else(|| {
            Error::Setting("--executor kubernetes needs kubernetes.container.image in --settings, and kubernetes.namespace or POD_NAMESPACE".into())
        })?;
        let gate = Gate::new(false).with_settings(environment)?;
        let cluster = Cluster::connect(&Credentials::default(), environment, &gate, None)?;
        let of = |version: &str, kind: &str| cluster.collection(version, kind, Some(&namespace));
        Ok(Self {
            leases: of(LEASE.0, LEASE.1)?,
            jobs: of("batch/v1", "Job")?,
            pods: of("v1", "Pod")?,
            secrets: of("v1", "Secret")?,
            gate,
            pod: settings.pod.clone(),
            container: settings.container.clone(),
        })
    }

    pub fn run(&self, work: Work, store: &Store, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
        let name = format!("rackwright-job-{}", work.id);
        store.start(work.id, &format!("{PLACE}{name}"))?;
        let metadata = map! { "name" => &name, "labels" => map! { "app.kubernetes.io/managed-by" => "rackwright" } };
        let data = map! { "vars.json" => base64::engine::general_purpose::STANDARD.encode(&work.variables) };
        let template = map! { "metadata" => map! { "labels" => map! { "app.kubernetes.io/name" => "rackwright-job" } }, "spec" => self.pod_spec(&work, &name) };
        let secret = map! { "apiVersion" => "v1", "kind" => "Secret", "metadata" => metadata.clone(), "data" => data };
        let job = map! { "apiVersion" => "batch/v1", "kind" => "Job", "metadata" => metadata, "spec" => map! { "backoffLimit" => 0, "template" => template } };
        drop(work);
        self.create(&self.secrets, secret)?;
        self.create(&self.jobs, job)?;
        Ok(self.follow(&name, handle, log))
    }

    /// The name is this job's alone, so a conflict means that an earlier try has landed.
    fn create(&self, collection: &Collection, object: Map) -> clients::Result<()> {
        let (object, mut pauses) = (object.into(), self.gate.pauses());
        loop {
            match collection.create_unseen(&collection.gate().permit_upkeep(), &object) {
                Err(error) if error.fault == clients::Fault::Status(409) => return Ok(()),
                Err(error) if error.fault.may_pass() => std::thread::sleep(pauses.next().ok_or(error)?),
                done => return done,
            }
        }
    }

    fn pod_spec(&self, work: &Work, name: &str) -> Value {
        let (template, variables) = (&work.template, format!("--job-vars={VARIABLES_FOLDER}/vars.json"));
        let own = &template.choice.kubernetes;
        let group = template.group.as_ref().map(|group| group.kubernetes.clone()).unwrap_or_default();
        let laid = |base: Map, [of_server, of_group, of_template]: [&Map; 3]| {
            let shared = with_additions(&merge_patch(&base.into(), &of_server.clone().into()), of_group);
            merge_patch(&shared, &of_template.clone().into())
        };
        let with_more = |object: Value, key: &str, more: Vec<Value>| {
            merge_patch(&object, &map! { key => [object[key].listed(), more].concat() }.into())
        };
        let of_pod = ["NAMESPACE", "NAME", "UID"].map(|field| {
            let source = map! { "fieldRef" => map! { "fieldPath" => format!("metadata.{}", field.to_lowercase()) } };
            map! { "name" => format!("POD_{field}"), "valueFrom" => source }
        });
        // Kubernetes would read `$(NAME)` as a reference.
        let given = template
            .choice
            .environment
            .iter()
            .map(|(name, value)| map! { "name" => name, "value" => value.to_string().replace('$', "$$") });
        let arguments = [template.arguments(work.is_check), vec![&*variables]].concat();
        let container = map! { "name" => CONTAINER, "command" => vec!["rackwright"], "args" => arguments, "workingDir" => template.directory.as_deref() };
        let container = with_more(
            laid(container, [&self.container, &group.container, &own.container]),
            "env",
            of_pod.into_iter().chain(given).map(Value::from).collect(),
        );
        let container = with_more(
            container,
            "volumeMounts",
            vec![map! { "name" => "vars", "mountPath" => VARIABLES_FOLDER, "readOnly" => true }.into()],
        );
        let pod = laid(
            map! { "restartPolicy" => "Never", "terminationGracePeriodSeconds" => TIME_TO_STOP.as_secs() },
            [&self.pod, &group.pod, &own.pod],
        );
        with_more(
            with_more(pod, "containers", vec![container]),
            "volumes",
            vec![map! { "name" => "vars", "secret" => map! { "secretName" => name } }.into()],
        )
    }

    /// Goes on through every error: the Job runs whether or not it can be seen.
    pub fn follow(&self, name: &str, handle: &Handle, log: &mut Log<'_>) -> End {
        handle.is_handed_over.store(true, Ordering::Relaxed);
        let started = Instant::now();
        loop {
            let pause = match self.look(name, handle, started.elapsed() > TIME_TO_START, log) {
                Ok(Some(end)) => return end,
                Ok(None) => (started.elapsed() / 10).clamp(Duration::from_millis(200), Duration::from_secs(1)),
                Err(error) => {
                    tracing::warn!("cannot follow the Job {name}: {error}");
                    PAUSE_AFTER_ERROR
                }
            };
            std::thread::sleep(pause);
        }
    }

    fn read_log(&self, pod: &Value, enough: impl Future<Output = ()>, log: &mut Log<'_>) -> clients::Result<()> {
        let mut reader = Cursor::default();
        let name = pod["metadata"]["name"].to_string();
        self.pods.follow_log(&name, CONTAINER, enough, |line| log.take_in_if_new(&mut reader, line))
    }

    /// The Pod goes afterwards, so this is the last chance.
    fn read_to_the_end(&self, pod: &Value, log: &mut Log<'_>) {
        let started = Instant::now();
        while let Err(error) = self.read_log(pod, std::future::pending(), log) {
            if started.elapsed() > TIME_TO_READ_THE_END {
                return log.take_in(&format!("[the rest of the log cannot be read: {error}]"));
            }
            std::thread::sleep(PAUSE_AFTER_ERROR);
        }
    }

    fn look(&self, name: &str, handle: &Handle, is_overdue: bool, log: &mut Log<'_>) -> Result<Option<End>> {
        let is_to_stop = handle.stop.is_cancelled();
        let job = self.jobs.get(name)?;
        let pods = self.pods.list(&Selector::label_is("batch.kubernetes.io/job-name", name)?)?;
        let pod = pods.last().cloned().unwrap_or_default();
        let container = pod["status"]["containerStatuses"]
            .listed()
            .into_iter()
            .find(|container| container["name"].as_str() == Some(CONTAINER))
            .unwrap_or_default();
        let (ended, phase) =
            (container["state"].get("terminated"), pod["status"]["phase"].as_str().unwrap_or("not made"));
        if let Some(ended) = ended {
            self.read_to_the_end(&pod, log);
            let message = ended.get("message").or(ended.get("reason")).map(Value::to_string);
            return Ok(Some(End::Exited(ended["exitCode"].as_int().unwrap_or(1) as i32, message)));
        }
        let is_idle = pods.iter().all(|pod| pod["status"]["phase"].as_str() == Some("Failed"));
        let Some(job) = job else { return Ok(is_idle.then(|| End::Lost(format!("the Job {name} is gone")))) };
        let condition = |kind: &str| {
            job["status"]["conditions"]
                .listed()
                .into_iter()
                .find(|own| own["type"].as_str() == Some(kind) && own["status"].as_str() == Some("True"))
        };
        // A suspended Job's controller stops its Pod gently, and makes no other.
        if (is_to_stop || (is_overdue && ["Pending", "not made"].contains(&phase))) && !job["spec"]["suspend"].truthy()
        {
            tracing::info!(
                "stopping the Job {name}, whose Pod is {phase} {}",
                container["state"]["waiting"]["reason"].as_str().unwrap_or_default()
            );
            self.jobs.patch(
                &self.jobs.gate().permit_upkeep(),
                name,
                &Patch::Merge(map! { "spec" => map! { "suspend" => true } }.into()),
            )?;
        }
        if container["state"].get("running").is_some() {
            let told_to_stop =
                async { if is_to_stop { std::future::pending().await } else { handle.stop.cancelled().await } };
            self.read_log(&pod, told_to_stop, log)?;
        }
        Ok(match (condition("Complete"), condition("Failed"), condition("Suspended")) {
            _ if !is_idle => None,
            (Some(_), ..) => Some(End::Exited(0, None)),
            (_, Some(failed), _) => Some(End::Lost(format!(
                "the Job {name} has failed: {}",
                pod["status"].get("message").unwrap_or(&failed["message"])
            ))),
            (.., Some(_)) => Some(End::Lost(format!(
                "the Job {name} was suspended, or its Pod did not start within {TIME_TO_START:?}"
            ))),
            _ => None,
        })
    }

    /// Says whether both are gone.
    pub fn remove(&self, name: &str) -> bool {
        let options = map! { "propagationPolicy" => "Background" }.into();
        let mut is_gone = true;
        for collection in [&self.secrets, &self.jobs] {
            while let Err(error) = collection.delete(&collection.gate().permit_upkeep(), name, &options) {
                tracing::warn!("cannot delete the {}: {error}", collection.describe(name));
                if !error.fault.may_pass() {
                    is_gone = false;
                    break;
                }
                std::thread::sleep(PAUSE_AFTER_ERROR);
            }
        }
        is_gone
    }
}
