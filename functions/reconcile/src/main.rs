//! The nightly audit.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    panqian_functions::work("Reconcile", async |app, at| app.audits.nightly(at).await).await
}
