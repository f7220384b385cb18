//! A deployed stack. `template.yaml` names its table, bus and secrets after it.

mod dynamo;
mod eventbridge;
mod secrets;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use aws_config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_market::clock::Clock;
use panqian_market::providers;
use panqian_service::Ports;
use panqian_service::bus::Bus;
use panqian_store::Table;
use panqian_store::vault::Secrets;

pub use self::dynamo::DynamoTable;
use self::eventbridge::EventBridge;
use self::secrets::SecretsManager;
use crate::channels::HttpSender;
use crate::dify::Dify;

/// The ports of a stack, reached with the caller's AWS credentials.
/// The SDK sets no limit of its own, and one stalled try would use up a whole call.
pub async fn ports(stack: &str, try_timeout: Duration) -> Result<Ports> {
    let timeouts = TimeoutConfig::builder()
        .operation_attempt_timeout(try_timeout)
        .operation_timeout(try_timeout * 3);
    let config = aws_config::from_env().timeout_config(timeouts.build()).load().await;
    ports_around(
        Arc::new(DynamoTable::new(aws_sdk_dynamodb::Client::new(&config), stack)),
        Arc::new(SecretsManager::new(&config, stack)),
        Arc::new(EventBridge::new(&config, stack)),
    )
}

/// The table, its secrets and the bus are all that differ between a stack and a home.
pub(crate) fn ports_around(
    table: Arc<dyn Table>,
    secrets: Arc<dyn Secrets>,
    bus: Arc<dyn Bus>,
) -> Result<Ports> {
    Ok(Ports {
        sender: Arc::new(HttpSender::default()),
        providers: providers::all(providers::origin_from_env()?, secrets.clone()),
        narrator: Arc::new(Dify::new(secrets.clone())),
        call_listener: None,
        tool_scopes: panqian_tools::scopes(),
        offline_market: None,
        clock: Clock::Real,
        table,
        secrets,
        bus,
    })
}

/// Names the cause without the raw reply, which the SDK's own text would include.
fn unavailable<E, R>(what: &str, error: &SdkError<E, R>) -> Refusal
where
    E: Error + ProvideErrorMetadata + 'static,
    R: std::fmt::Debug,
{
    let cause = match error.code() {
        Some(code) => format!("{code}: {}", error.message().unwrap_or_default()),
        None => {
            let chain = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
            chain.last().map(ToString::to_string).unwrap_or_default()
        }
    };
    Code::StoreUnavailable.because(format!("无法访问{what}（{cause}）"))
}
