//! The tool table as an MCP server, over streamable HTTP and over stdio.

use std::error::Error;
use std::sync::Arc;

use axum::http::request::Parts;
use panqian_service::App;
use panqian_service::access::tokens::Caller;
use panqian_tools as tools;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::BODY_BYTES_MAX;

const INSTRUCTIONS: &str = "A 股、ETF 和基金的行情、信号、持仓、回测和委托。请原样转述数字和日期，说明结果仅供参考；\
    委托须由用户本人批准，状态为 filled 之前不要说已成交；\
    ok 为 false 时如实说明原因，不要估计或编造。";

pub struct Server {
    app: Arc<App>,
    /// Over HTTP the token comes with each request.
    stdio_token: Option<String>,
}

/// Stateless and plain JSON, since API Gateway buffers replies and Lambda keeps no session.
pub fn over_http(app: Arc<App>) -> StreamableHttpService<Server, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(BODY_BYTES_MAX)
        // Any host name may lead here, from a container or a gateway. A page that rebinds one
        // to this machine still has no token, and is refused by its origin besides.
        .disable_allowed_hosts()
        .with_allowed_origins(["http://localhost:*", "http://127.0.0.1:*"]);
    let server = move || Ok(Server { app: app.clone(), stdio_token: None });
    StreamableHttpService::new(server, Arc::default(), config)
}

/// Serves one client on stdin and stdout, until it hangs up.
pub async fn serve_stdio(app: Arc<App>, token: String) -> Result<(), Box<dyn Error + Send + Sync>> {
    app.access.authenticate(&token).await?;
    Server { app, stdio_token: Some(token) }
        .serve(rmcp::transport::stdio())
        .await?
        .waiting()
        .await?;
    Ok(())
}

impl Server {
    async fn caller(&self, context: &RequestContext<RoleServer>) -> Result<Caller, ErrorData> {
        match context
            .extensions
            .get::<Parts>()
            .and_then(|request| request.extensions.get::<Caller>())
        {
            Some(caller) => Ok(caller.clone()),
            // Checked on each request, so that revoking the token ends a running session too.
            None => (self
                .app
                .access
                .authenticate(self.stdio_token.as_deref().unwrap_or_default())
                .await)
                .map_err(|refusal| ErrorData::invalid_request(refusal.message, None)),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("panqian", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            panqian_tools::open_to(&self.caller(&context).await?).map(describe).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.caller(&context).await?;
        let (app, arguments) = (self.app.clone(), request.arguments.unwrap_or_default());
        // A client that hangs up must not cut a push off between its mark and its confirmation.
        let result = self
            .app
            .shutdown
            .spawn(
                async move { panqian_tools::call(&app, &caller, &request.name, arguments).await },
            )
            .await;
        let result = result.map_err(|_| ErrorData::internal_error("内部错误", None))?;
        let result = result.map_err(|refusal| ErrorData::invalid_params(refusal.message, None))?;
        let mut reply = CallToolResult::success(vec![ContentBlock::text(result.text)]);
        (reply.structured_content, reply.is_error) =
            (Some(result.structured), Some(result.refusal.is_some()));
        Ok(reply.into())
    }
}

fn describe(tool: &'static tools::Tool) -> Tool {
    let hints =
        ToolAnnotations::new().read_only(tool.is_read_only()).destructive(!tool.is_read_only());
    Tool::new(tool.name, tool.description(), tool.input_schema())
        .with_raw_output_schema(tool.output_schema())
        .with_annotations(hints)
}
