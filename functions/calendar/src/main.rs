//! The refresh of the calendar and the symbol directory.

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    panqian_functions::work("Calendar", async |app, _| Ok(app.upkeep.refresh().await?.tally()))
        .await
}
