//! The one door to Temporal. A job is a standalone activity: it has no steps to orchestrate, so it needs no workflow.

use std::{error::Error, sync::Arc, time::Duration};

use chrono::DateTime;
use temporalio_client::{
    ActivityHandle, ActivityStartOptions, Client, ClientOptions, ConnectionOptions, PendingActivityState,
    RetryPolicy, TlsOptions, Url,
    errors::{ActivityResultError, StartActivityError},
    grpc::WorkflowService,
    tonic::{IntoRequest, Status},
};
use temporalio_common::{
    ActivityDefinition,
    error::ApplicationFailure,
    protos::temporal::api::workflowservice::v1::{DescribeWorkerRequest, ListWorkersRequest},
    worker::WorkerDeploymentOptions,
};
use temporalio_macros::activities;
use temporalio_sdk::{
    Runtime, Worker, WorkerOptions,
    activities::{ActivityContext, ActivityError},
    runtime::{
        RuntimeOptions,
        worker_tuner::{FixedSizeSlotSupplier, TunerHolder},
    },
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{Handler, Member, Sealed, queue};
use crate::{
    config::Workers,
    model::{Doing, Fault, Reason, Result, text},
    process::{Env, Stop},
};

/// How often a worker reports. It learns of a cancellation from the reply.
const BEAT: Duration = Duration::from_secs(2);
/// For a call that should be answered at once.
const PATIENCE: Duration = Duration::from_secs(20);
const ATTEMPTS: u32 = 4;
/// A job that its conductor abandoned does not wait for ever.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

pub fn require_feature() -> Result<()> {
    Ok(())
}

pub struct Link {
    client: Client,
    runtime: tokio::runtime::Runtime,
    workers: Workers,
}

struct Jobs(Handler);

#[activities]
impl Jobs {
    #[activity(name = "ork-verify")]
    async fn verify(
        self: Arc<Self>,
        activity: ActivityContext,
        order: Sealed,
    ) -> Result<Sealed, ActivityError> {
        let stopper = Stop::new();
        let stop = stopper.clone();
        let mut job = tokio::task::spawn_blocking(move || self.0(&order, stop));
        let ended = loop {
            let _ = activity.record_heartbeat(()).await;
            tokio::select! {
                ended = &mut job => break ended,
                () = sleep(BEAT / 2) => {}
                () = activity.cancelled() => {
                    stopper.stop();
                    // The slot is taken until the job's processes are gone.
                    let _ = job.await;
                    return Err(ActivityError::cancelled());
                }
            }
        };
        match ended {
            Ok(Ok(reply)) => Ok(reply),
            Ok(Err(fault)) if fault.reason == Reason::WorkerUntrusted => {
                Err(ActivityError::application(ApplicationFailure::non_retryable(fault)))
            }
            Ok(Err(fault)) => Err(ActivityError::application(ApplicationFailure::new(fault))),
            Err(crash) => Err(ActivityError::application(ApplicationFailure::new(crash))),
        }
    }
}

impl Link {
    pub fn open(workers: &Workers, env: &Env) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().doing("call Temporal")?;
        let address = Url::parse(&workers.server).map_err(|error| unreachable(workers, &error))?;
        let is_private = address.scheme() == "https";
        let connection = ConnectionOptions::new(address)
            .identity(format!(
                "{}@{}",
                std::process::id(),
                rustix::system::uname().nodename().to_string_lossy()
            ))
            .connect_timeout(PATIENCE / 2)
            .maybe_tls_options(is_private.then(TlsOptions::default))
            .maybe_api_key(env.get("TEMPORAL_API_KEY").filter(|_| is_private))
            .dns_load_balancing(None)
            .build();
        let connect = Client::connect(connection, ClientOptions::new(&workers.namespace).build());
        let client = runtime.block_on(promptly(workers, connect))?;
        Ok(Self { client, runtime, workers: workers.clone() })
    }

    /// `PID@HOST`, as Temporal's own tools name a worker.
    pub fn name(&self) -> String {
        self.client.connection().identity().to_owned()
    }

    /// Has a worker do the order, within `limit` for each attempt. Any earlier job with this `id` is ended.
    pub fn ask(&self, id: &str, order: &Sealed, limit: Duration, stop: &Stop) -> Result<Sealed> {
        let (say_stop, stopped) = oneshot::channel();
        let _waiting = stop.on_stop(move || {
            let _ = say_stop.send(());
        });
        self.runtime.block_on(async {
            let job = promptly(&self.workers, self.start(id, order, limit)).await?;
            let fault = tokio::select! {
                result = job.result() => return result.map_err(|error| self.failure(&error)),
                _ = stopped => Fault::new(Reason::LeaseBusy, "verification was stopped"),
                () = self.deserted(&job) => {
                    let silence = humantime::format_duration(self.workers.silence);
                    Fault::new(Reason::WorkerUnavailable, format!("no worker has been heard for {silence}"))
                        .next("run `ork worker` in a clone, or verify on this machine: ork worker leave")
                }
            };
            let _ = timeout(PATIENCE / 2, job.cancel(Default::default())).await;
            Err(fault)
        })
    }

    async fn start(
        &self,
        id: &str,
        order: &Sealed,
        limit: Duration,
    ) -> Result<ActivityHandle<Client, impl ActivityDefinition<Output = Sealed> + use<>>, StartActivityError>
    {
        let start = || {
            let options = ActivityStartOptions::with_start_to_close_timeout(queue(&self.workers), id, limit)
                .schedule_to_start_timeout(LONGEST_WAIT)
                .heartbeat_timeout(self.workers.silence)
                .retry_policy(
                    RetryPolicy::builder().maximum_attempts(ATTEMPTS).backoff_coefficient(1.0).build(),
                );
            self.client.start_activity(Jobs::verify, order.clone(), options.build())
        };
        match start().await {
            Err(StartActivityError::AlreadyStarted { run_id, .. }) => {
                let abandoned = self.client.get_untyped_activity_handle(id, Some(run_id));
                // It may have ended by itself since.
                let _ = abandoned.terminate(Default::default()).await;
                start().await
            }
            started => started,
        }
    }

    /// Returns once the job is waiting and no worker has reported for a while. A busy worker still reports.
    /// Comparing reports, and not their times with ours, asks nothing of the machines' clocks.
    async fn deserted(&self, job: &ActivityHandle<Client, impl ActivityDefinition>) {
        sleep(BEAT / 2).await;
        loop {
            let before = self.members().await;
            sleep(self.workers.silence).await;
            let (Ok(before), Ok(after)) = (before, self.members().await) else { continue };
            if after.iter().all(|member| before.contains(member))
                && let Ok(state) = job.describe(Default::default()).await
                && state.run_state() == PendingActivityState::Scheduled
            {
                return;
            }
        }
    }

    /// Nothing has signed what an error says, so it is never more than text.
    fn failure(&self, error: &ActivityResultError) -> Fault {
        let said = match error {
            ActivityResultError::ActivityFailed(cause) => &cause.failure().message,
            ActivityResultError::Cancelled { .. } | ActivityResultError::Terminated => {
                "it was ended in Temporal"
            }
            _ => return unreachable(&self.workers, error),
        };
        Fault::new(
            Reason::WorkerUnavailable,
            format!("no worker finished the job: {}", text::line(said, 400)),
        )
        .next("read what `ork worker` printed on its machine, and see who is there: ork worker status")
    }

    /// Takes jobs until SIGINT or SIGTERM, and then hands back those that are running.
    pub fn serve(&self, slots: usize, handler: Handler, ready: &dyn Fn()) -> Result<()> {
        let failed = |error: &(dyn Error + 'static)| unreachable(&self.workers, error);
        self.runtime.block_on(async {
            let watch = |kind| signal(kind).doing("watch for signals");
            let (mut interrupt, mut terminate) = (watch(SignalKind::interrupt())?, watch(SignalKind::terminate())?);
            let reporting = RuntimeOptions::builder().heartbeat_interval(Some(BEAT)).build().map_err(Fault::config)?;
            let runtime = Runtime::from_current_tokio(reporting).map_err(|error| failed(&error))?;
            let slots = FixedSizeSlotSupplier::new(slots);
            let tuner = TunerHolder::builder()
                .activity_task_slot_supplier(slots)
                .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(2))
                .local_activity_task_slot_supplier(slots)
                .nexus_task_slot_supplier(slots);
            let options = WorkerOptions::new(queue(&self.workers))
                .register_activities(Jobs(handler))
                .tuner(tuner.build())
                .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
                .max_heartbeat_throttle_interval(BEAT)
                .graceful_shutdown_period(Duration::ZERO);
            let mut worker =
                Worker::new(&runtime, self.client.clone(), options.build()).map_err(|error| failed(&error))?;
            // A namespace that does not exist is refused here, in plain words.
            promptly(&self.workers, self.members()).await?;
            ready();
            let shut_down = worker.shutdown_handle();
            let leave = async {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
                shut_down();
                // With no server there is nobody to say goodbye to.
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {}, () = sleep(PATIENCE) => {} }
            };
            tokio::select! {
                ended = worker.run() => ended.map_err(|error| failed(&error)),
                () = leave => Ok(()),
            }
        })
    }

    pub fn roster(&self) -> Result<Vec<Member>> {
        self.runtime.block_on(promptly(&self.workers, self.members()))
    }

    async fn members(&self) -> Result<Vec<Member>, Status> {
        let (mut client, namespace) = (self.client.clone(), &self.workers.namespace);
        let query = format!("TaskQueue = '{}' AND Status = 'Running'", queue(&self.workers));
        let list = ListWorkersRequest { namespace: namespace.clone(), query, ..Default::default() };
        let mut members = Vec::new();
        for listed in client.list_workers(list.into_request()).await?.into_inner().workers {
            let one = DescribeWorkerRequest {
                namespace: namespace.clone(),
                worker_instance_key: listed.worker_instance_key,
            };
            // It may have left since it was listed.
            let Ok(described) = client.describe_worker(one.into_request()).await else { continue };
            let report =
                described.into_inner().worker_info.and_then(|info| info.worker_heartbeat).unwrap_or_default();
            let (slots, heard) = (
                report.activity_task_slots_info.unwrap_or_default(),
                report.heartbeat_time.unwrap_or_default(),
            );
            let [busy, free] = [slots.current_used_slots, slots.current_available_slots]
                .map(|count| count.max(0).unsigned_abs());
            members.push(Member {
                name: text::line(&report.worker_identity, 80),
                version: text::line(&report.deployment_version.unwrap_or_default().build_id, 20),
                busy,
                slots: busy + free,
                heard: DateTime::from_timestamp(heard.seconds, 0).unwrap_or_default(),
            });
        }
        members.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(members)
    }
}

async fn promptly<T, E: Error + 'static>(
    workers: &Workers,
    call: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let answer = timeout(PATIENCE, call).await.map_err(|late| unreachable(workers, &late))?;
    answer.map_err(|error| unreachable(workers, &error))
}

/// The innermost cause says most: the layers above it only say "transport error".
fn unreachable(workers: &Workers, error: &(dyn Error + 'static)) -> Fault {
    let cause = std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error);
    let said =
        cause.downcast_ref::<Status>().map_or_else(|| cause.to_string(), |status| status.message().into());
    let message = format!("cannot use Temporal at {}: {}", workers.server, text::line(&said, 300));
    Fault::new(Reason::WorkerUnavailable, message)
        .next("check the address and that the server runs, or verify on this machine: ork worker leave")
}
