//! Queued backtests.

use lambda_runtime::{Error, LambdaEvent, service_fn};
use panqian_adapters::aws::function::{Function, Trigger};
use panqian_service::App;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let function = &Function::start("Jobs").await?;
    let handler = |event: LambdaEvent<Trigger>| async move {
        let on_schedule = async |_: &App, _| Ok(Default::default());
        function
            .answer(event.payload, event.context.deadline(), on_schedule)
            .await
            .map_err(Error::from)
    };
    lambda_runtime::run(service_fn(handler)).await
}
