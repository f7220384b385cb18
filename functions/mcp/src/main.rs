//! The router, behind API Gateway.

use panqian_adapters::aws::function::Function;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_http::Error> {
    lambda_http::run(panqian_api::router(Function::start("Mcp").await?.app.into())).await
}
