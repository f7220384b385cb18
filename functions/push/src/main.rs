//! The scheduled tick, and the deliveries that it fans out.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    panqian_functions::work("Push", async |app, at| app.scheduler.tick(at).await).await
}
