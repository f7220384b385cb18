//! What the Lambda functions share: start-up, their two kinds of trigger, and metrics.

use std::time::{Duration, SystemTime};

use lambda_runtime::{Error, LambdaEvent, service_fn};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::Moment;
use panqian_service::access::calls::{CallListener, CallRecord};
use panqian_service::bus::{Event, Tally};
use panqian_service::{App, Ports};
use serde::Deserialize;
use serde_json::{Value, json};

/// Three tries end before Dify gives up on a tool.
const TRY_TIMEOUT: Duration = Duration::from_millis(2_700);

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a schedule's `scheduled_time`, or an event from Panqian's bus")]
enum Trigger {
    Schedule { scheduled_time: Moment },
    Bus(Event),
}

/// Builds the clients, once a cold start.
pub async fn start() -> Result<App> {
    panqian_adapters::start_logging(tracing::Level::INFO);
    let stack = stack()?;
    let ports = panqian_adapters::aws::ports(&stack, TRY_TIMEOUT).await?;
    let listener: CallListener = Box::new(move |call| println!("{}", call_metrics(&stack, call)));
    Ok(App::new(Ports { call_listener: Some(listener), ..ports }))
}

/// Runs `on_schedule` or handles the event, and prints each run's figures as CloudWatch metrics.
pub async fn work(
    name: &str,
    on_schedule: impl AsyncFn(&App, Moment) -> Result<Tally>,
) -> Result<(), Error> {
    let (app, stack, on_schedule) = (&start().await?, &stack()?, &on_schedule);
    let answer = |LambdaEvent { payload, context }: LambdaEvent<Trigger>| async move {
        let is_scheduled = matches!(payload, Trigger::Schedule { .. });
        let time_left = context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
        let tally = match payload {
            Trigger::Schedule { scheduled_time } => on_schedule(app, scheduled_time).await,
            Trigger::Bus(event) => app.scheduler.handle(event, time_left).await,
        };
        let tally = tally.inspect_err(|error| tracing::error!(%error, "failed"))?;
        // A schedule that never fires logs no error, so each run beats.
        let figures = json!({
            "Sent": tally.sent,
            "Problems": tally.problems,
            format!("{name}Heartbeat"): usize::from(is_scheduled),
        });
        println!("{}", metrics(app.clock.now(), &[&["Stack"]], json!({"Stack": stack}), figures));
        Ok::<_, Error>(tally)
    };
    lambda_runtime::run(service_fn(answer)).await
}

fn stack() -> Result<String> {
    std::env::var("PANQIAN_STACK").map_err(|_| invalid("PANQIAN_STACK is not set"))
}

/// By token and by tool, but not by both: each combination is a metric that is billed.
fn call_metrics(stack: &str, call: &CallRecord) -> Value {
    let tool = if call.tool.is_empty() { "unknown" } else { &call.tool };
    let labels = json!({"Stack": stack, "Token": call.token, "Tool": tool, "Milliseconds": call.took.as_millis() as u64});
    let figures = json!({"Calls": 1, "CallErrors": usize::from(call.error_code.is_some())});
    metrics(call.at, &[&["Stack", "Token"], &["Stack", "Tool"]], labels, figures)
}

/// CloudWatch's embedded format: one JSON object, alone on a line of stdout.
fn metrics(at: Moment, dimensions: &[&[&str]], mut line: Value, figures: Value) -> Value {
    let mut declared = Vec::new();
    for (name, figure) in figures.as_object().into_iter().flatten() {
        declared.push(json!({"Name": name, "Unit": "Count"}));
        line[name] = figure.clone();
    }
    line["_aws"] = json!({
        "Timestamp": at.unix() * 1000,
        "CloudWatchMetrics": [{"Namespace": "Panqian", "Dimensions": dimensions, "Metrics": declared}],
    });
    line
}
