//! The one table of tools. MCP, HTTP routes and `panqian call` all come through [`App::call`].

mod alerts;
mod arguments;
mod briefing;
mod calendar;
mod prices;
mod schema;
mod signals;
mod symbols;

use std::sync::{Arc, LazyLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use panqian_domain::directory::Instrument;
use panqian_domain::evidence::Unavailable;
use panqian_domain::profile::Handle;
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::text::echo;
use panqian_domain::time::Moment;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::arguments::symbol_list;
use crate::market::Origin;
use crate::research::{Desk, Picks};
use crate::store::internal;
use crate::tokens::{Caller, Scope};
use crate::{App, PATIENCE};

pub type Object = serde_json::Map<String, Value>;

/// The most symbols in one call.
const SYMBOLS_MAX: usize = 100;

pub static TOOLS: [Tool; 10] = [
    Tool::of::<symbols::SearchSymbols>(),
    Tool::of::<prices::GetQuote>(),
    Tool::of::<prices::GetBars>(),
    Tool::of::<signals::GetSymbolSignal>(),
    Tool::of::<signals::GetSignal>(),
    Tool::of::<signals::GetMarketOverview>(),
    Tool::of::<calendar::GetTradingCalendar>(),
    Tool::of::<symbols::GetFundHoldings>(),
    Tool::of::<briefing::GetBriefing>(),
    Tool::of::<alerts::SetAlert>(),
];

/// A tool's arguments. Its doc comment is the description that a model reads.
trait Request: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const SCOPE: Scope = Scope::Read;
    type Answer: Serialize + JsonSchema;

    fn run(self, call: &Call<'_>) -> impl Future<Output = Result<Answered<Self::Answer>>> + Send;
}

struct Answered<T> {
    data: T,
    /// The same figures in words, since an agent's model sees nothing else.
    lines: Vec<String>,
    /// Set where the data only lists what failed.
    refusal: Option<Refusal>,
}

impl<T> Answered<T> {
    fn new(data: T, lines: impl IntoIterator<Item = String>) -> Self {
        Self { data, lines: lines.into_iter().collect(), refusal: None }
    }

    /// For a list, which fails only if every item did.
    fn of_list(
        data: T,
        mut lines: Vec<String>,
        unavailable: &[Unavailable],
        notes: Vec<String>,
    ) -> Self {
        let refusal =
            unavailable.first().filter(|_| lines.is_empty()).map(|item| item.refusal.clone());
        let missing =
            |item: &Unavailable| format!("{} {}：{}", item.name, item.symbol, item.refusal);
        lines.extend(
            unavailable.iter().map(|item| missing(item).trim_start().to_owned()).chain(notes),
        );
        Self { data, lines, refusal }
    }
}

struct Call<'a> {
    app: &'a App,
    caller: &'a Caller,
    desk: Desk<'a>,
}

impl Call<'_> {
    async fn user(&self) -> Result<Handle> {
        let nobody = || Code::NotFound.because("还没有用户，请先运行 panqian user set 名字");
        self.app.user_of(self.caller).await?.ok_or_else(nobody)
    }

    async fn picks(&self, symbols: &[String]) -> Result<Picks> {
        match symbols.len() {
            1..=SYMBOLS_MAX => Ok(self.desk.resolve_all(symbols).await),
            count => Err(invalid(format!("symbols 应有 1 至 {SYMBOLS_MAX} 项，现有 {count} 项"))),
        }
    }
}

pub struct Tool {
    pub name: &'static str,
    pub scope: Scope,
    input: LazyLock<schema::Input>,
    output: LazyLock<Arc<Object>>,
    run: for<'a> fn(&'a Call<'a>, Object) -> BoxFuture<'a, Result<Answered<Value>>>,
}

impl Tool {
    const fn of<R: Request>() -> Self {
        Self {
            name: R::NAME,
            scope: R::SCOPE,
            input: LazyLock::new(schema::input::<R>),
            output: LazyLock::new(schema::output::<Envelope<R::Answer>>),
            run: |call, arguments| {
                async move {
                    let Answered { data, lines, refusal } =
                        arguments::read::<R>(arguments)?.run(call).await?;
                    Ok(Answered {
                        data: serde_json::to_value(data).map_err(internal)?,
                        lines,
                        refusal,
                    })
                }
                .boxed()
            },
        }
    }

    pub fn description(&self) -> &str {
        &self.input.description
    }

    pub fn input_schema(&self) -> Arc<Object> {
        self.input.schema.clone()
    }

    pub fn output_schema(&self) -> Arc<Object> {
        self.output.clone()
    }

    pub fn is_read_only(&self) -> bool {
        self.scope == Scope::Read
    }
}

/// What every result holds, beside the tool's own keys.
#[derive(Serialize, JsonSchema)]
struct Envelope<T> {
    /// false 时请看 error_code 和 message
    ok: bool,
    error_code: String,
    message: String,
    /// 可直接给人看的文字
    summary: String,
    generated_at: Moment,
    /// sample 表示示例数据，不是真实行情
    market: Origin,
    /// 名称有歧义时的候选
    candidates: Vec<Instrument>,
    #[serde(flatten)]
    data: T,
}

pub struct ToolResult {
    pub ok: bool,
    pub text: String,
    pub structured: Value,
}

impl App {
    /// A tool's refusal is a result. The error is for a tool that the caller cannot see, and is
    /// the same whether it exists or not.
    pub async fn call(&self, caller: &Caller, name: &str, arguments: Object) -> Result<ToolResult> {
        let unknown = || Code::UnknownTool.because(format!("没有名为 {} 的工具", echo(name)));
        let tool = caller.tools().find(|tool| tool.name == name).ok_or_else(unknown)?;
        let run = async {
            let arguments = arguments::loosen(arguments, &tool.input.schema)?;
            (tool.run)(&Call { app: self, caller, desk: self.desk(PATIENCE).await? }, arguments)
                .await
        };
        let Answered { mut data, mut lines, refusal } =
            run.await.unwrap_or_else(|refusal| Answered {
                data: schema::blank(&tool.output),
                lines: vec![refusal.to_string()],
                refusal: Some(refusal),
            });
        if let Some(data) = data.as_object_mut() {
            // A flow's variable has one type, so what is unknown is left out and not null.
            data.retain(|_, value| !value.is_null());
        }
        if self.origin() == Origin::Sample
            && !lines.iter().any(|line| line.starts_with("【示例数据】"))
        {
            lines.insert(0, "【示例数据】不是真实行情".to_owned());
        }
        let (ok, text) = (refusal.is_none(), lines.join("\n"));
        let code = refusal.as_ref().and_then(|refusal| serde_json::to_value(refusal.code).ok());
        let (message, candidates) =
            refusal.map(|refusal| (refusal.message, refusal.candidates)).unwrap_or_default();
        let envelope = Envelope {
            ok,
            error_code: code.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(),
            message,
            summary: text.clone(),
            generated_at: self.now(),
            market: self.origin(),
            candidates,
            data,
        };
        Ok(ToolResult { ok, text, structured: serde_json::to_value(envelope).map_err(internal)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_contract_is_as_published() {
        for tool in &TOOLS {
            let contract = serde_json::json!({
                "scope": tool.scope,
                "description": tool.description(),
                "input": tool.input_schema(),
                "output": tool.output_schema(),
            });
            insta::assert_snapshot!(tool.name, serde_json::to_string_pretty(&contract).unwrap());
        }
    }
}
