//! The one table of tools. MCP, HTTP routes and `panqian call` all come through [`call`].

mod alerts;
mod arguments;
mod backtests;
mod briefing;
mod calendar;
mod fit;
mod knowledge;
mod orders;
mod portfolio;
mod prices;
mod profile;
mod reader;
mod schema;
mod signals;
mod symbols;

use std::sync::{Arc, LazyLock, OnceLock};

use futures::FutureExt;
use futures::future::BoxFuture;
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Code, Refusal, Result, invalid};
use panqian_domain::text::echo;
use panqian_domain::time::Moment;
use panqian_market::Origin;
use panqian_messages::evidence::Unavailable;
use panqian_messages::report::SAMPLE_MARK;
use panqian_service::App;
use panqian_service::access::calls::CallRecord;
use panqian_service::access::subject::Subject;
use panqian_service::access::tokens::{Caller, Scope, ToolScopes};
use panqian_service::market_view::{MARKET_TIMEOUT, MarketView, Picks};
use panqian_store::internal;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

pub use self::arguments::symbol_list;
pub use self::knowledge::PASSAGES_MAX;
use self::reader::Reader;

pub type Object = serde_json::Map<String, Value>;

/// The most symbols in one call.
const SYMBOLS_MAX: usize = 100;
const RECORDED_CHARS_MAX: usize = 600;

/// Every tool, in the order in which a client lists them.
pub fn all() -> impl Iterator<Item = &'static Tool> + Clone {
    [&TOOLS[..], &portfolio::TOOLS, &backtests::TOOLS, &orders::TOOLS].into_iter().flatten()
}

/// The tools that both a caller's scopes and its allow-list admit.
pub fn open_to(caller: &Caller) -> impl Iterator<Item = &'static Tool> {
    all().filter(|tool| caller.may_call(tool.name, tool.scope))
}

pub fn scopes() -> ToolScopes {
    all().map(|tool| (tool.name, tool.scope)).collect()
}

static TOOLS: [Tool; 14] = [
    Tool::of::<symbols::SearchSymbols>(),
    Tool::of::<prices::GetQuote>(),
    Tool::of::<prices::GetBars>(),
    Tool::of::<signals::GetSymbolSignal>(),
    Tool::of::<signals::GetSignal>(),
    Tool::of::<signals::GetMarketOverview>(),
    Tool::of::<calendar::GetTradingCalendar>(),
    Tool::of::<symbols::GetFundHoldings>(),
    Tool::of::<knowledge::SearchKnowledge>(),
    Tool::of::<profile::GetProfile>(),
    Tool::of::<briefing::GetBriefing>(),
    Tool::command::<profile::SetPreferences>(),
    Tool::command::<briefing::SendBriefing>(),
    Tool::command::<alerts::SetAlert>(),
];

/// The arguments of a tool that only reads. Its doc comment is the description that a model reads.
trait Request: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const SCOPE: Scope = Scope::Read;
    type Answer: Serialize + JsonSchema;

    fn run(self, call: &Call<'_>) -> impl Future<Output = Result<Answered<Self::Answer>>> + Send;
}

/// The same for a tool that changes something, which alone is handed the app.
trait Command: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const SCOPE: Scope;
    type Answer: Serialize + JsonSchema;

    fn run(
        self,
        call: &Call<'_>,
        app: &App,
    ) -> impl Future<Output = Result<Answered<Self::Answer>>> + Send;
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

    fn into_json(self) -> Result<Answered<Value>>
    where
        T: Serialize,
    {
        let Self { data, lines, refusal } = self;
        Ok(Answered { data: serde_json::to_value(data).map_err(internal)?, lines, refusal })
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

/// 委托令牌必填：Dify 的 sys.user_id。请在工具节点里绑定，不要让模型填写。其他令牌不填
#[derive(Deserialize, JsonSchema)]
struct UserId(String);

struct Call<'a> {
    reader: Reader<'a>,
    caller: &'a Caller,
    market_view: MarketView<'a>,
    /// For the call's record.
    subject: OnceLock<Subject>,
}

impl Call<'_> {
    async fn subject_if_any(&self, user_id: &Option<UserId>) -> Result<Option<Subject>> {
        let subject =
            self.reader.subject(self.caller, user_id.as_ref().map(|id| id.0.as_str())).await?;
        Ok(subject.map(|subject| self.subject.get_or_init(|| subject).clone()))
    }

    async fn subject(&self, user_id: &Option<UserId>) -> Result<Subject> {
        self.subject_if_any(user_id).await?.ok_or_else(|| match self.caller.grant() {
            Some(_) => invalid("缺少参数 user_id：委托令牌须指明是为谁调用"),
            None => Code::NotFound.because("还没有用户，请先运行 panqian user set 名字"),
        })
    }

    async fn picks(&self, symbols: &[String]) -> Result<Picks> {
        match symbols.len() {
            1..=SYMBOLS_MAX => Ok(self.market_view.resolve_all(symbols).await),
            count => Err(invalid(format!("symbols 应有 1 至 {SYMBOLS_MAX} 项，现有 {count} 项"))),
        }
    }
}

pub struct Tool {
    pub name: &'static str,
    pub scope: Scope,
    input: LazyLock<schema::Input>,
    output: LazyLock<Arc<Object>>,
    run: Run,
}

type Run = for<'a> fn(&'a Call<'a>, &'a App, Object) -> BoxFuture<'a, Result<Answered<Value>>>;

impl Tool {
    const fn of<R: Request>() -> Self {
        Self::new::<R, R::Answer>(R::NAME, R::SCOPE, |call, _, arguments| {
            async move { arguments::read::<R>(arguments)?.run(call).await?.into_json() }.boxed()
        })
    }

    const fn command<C: Command>() -> Self {
        assert!(!matches!(C::SCOPE, Scope::Read), "a token that only reads must change nothing");
        Self::new::<C, C::Answer>(C::NAME, C::SCOPE, |call, app, arguments| {
            async move { arguments::read::<C>(arguments)?.run(call, app).await?.into_json() }
                .boxed()
        })
    }

    const fn new<Arguments: JsonSchema, Answer: JsonSchema>(
        name: &'static str,
        scope: Scope,
        run: Run,
    ) -> Self {
        let input = LazyLock::new(schema::input::<Arguments> as fn() -> _);
        let output = LazyLock::new(schema::output::<Envelope<Answer>> as fn() -> _);
        Self { name, scope, input, output, run }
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

    /// Only the tool's own arguments, since any other could be a secret, as `user_id` may be.
    fn recorded(&self, arguments: &Object) -> String {
        let is_own = |name: &str| self.input.schema["properties"].get(name).is_some();
        let own = arguments.iter().filter(|(name, _)| is_own(name) && *name != "user_id");
        let own: Value = own.map(|(name, value)| (name.clone(), value.clone())).collect();
        own.to_string().chars().take(RECORDED_CHARS_MAX).collect()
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
    pub refusal: Option<Refusal>,
    pub text: String,
    pub structured: Value,
}

/// Authorises, limits, validates, runs and records one call.
///
/// A tool's refusal is a result. The error is for a tool that the caller cannot see, and is
/// the same whether it exists or not.
pub async fn call(app: &App, caller: &Caller, name: &str, arguments: Object) -> Result<ToolResult> {
    let started = Instant::now();
    let known = all().find(|tool| tool.name == name);
    let mut record = CallRecord {
        at: app.clock.now(),
        token: caller.grant().map(|grant| grant.name.clone()),
        subject: None,
        tool: known.map_or("", |tool| tool.name).to_owned(),
        arguments: known.map(|tool| tool.recorded(&arguments)).unwrap_or_default(),
        error_code: None,
        took: started.elapsed(),
    };
    let admitted = app.access.admit(caller).await;
    let over_rate = match &admitted {
        Err(refusal) if refusal.code == Code::RateLimited => caller.token(),
        _ => None,
    };
    let result = match (open_to(caller).find(|tool| tool.name == name), admitted) {
        (None, _) => Err(Code::UnknownTool.because(format!("没有名为 {} 的工具", echo(name)))),
        (Some(tool), Err(refusal)) => enclose(app, tool, Err(refusal)),
        (Some(tool), Ok(())) => {
            enclose(app, tool, run(app, caller, tool, arguments, &mut record).await)
        }
    };
    let refusal = result.as_ref().map_or_else(Some, |result| result.refusal.as_ref());
    (record.error_code, record.took) = (refusal.map(|refusal| refusal.code), started.elapsed());
    app.access.record_call(&record, over_rate).await;
    result
}

async fn run(
    app: &App,
    caller: &Caller,
    tool: &Tool,
    arguments: Object,
    record: &mut CallRecord,
) -> Result<Answered<Value>> {
    let market_view = app.markets.view(MARKET_TIMEOUT).await?;
    let arguments = arguments::loosen(arguments, &tool.input.schema)?;
    let call = Call { reader: Reader::new(app), caller, market_view, subject: OnceLock::new() };
    let answered = (tool.run)(&call, app, arguments).await;
    record.subject = call
        .subject
        .get()
        .map(|subject| subject.user().map_or("guest".into(), ToString::to_string));
    answered
}

fn enclose(app: &App, tool: &Tool, answered: Result<Answered<Value>>) -> Result<ToolResult> {
    let Answered { mut data, mut lines, refusal } = answered.unwrap_or_else(|refusal| Answered {
        data: schema::blank(&tool.output),
        lines: vec![refusal.to_string()],
        refusal: Some(refusal),
    });
    if let Some(data) = data.as_object_mut() {
        // A flow's variable has one type, so what is unknown is left out and not null.
        data.retain(|_, value| !value.is_null());
    }
    if app.markets.origin() == Origin::Sample
        && !lines.iter().any(|line| line.starts_with(SAMPLE_MARK))
    {
        lines.insert(0, format!("{SAMPLE_MARK}不是真实行情"));
    }
    let text = lines.join("\n");
    let envelope = Envelope {
        ok: refusal.is_none(),
        error_code: refusal.as_ref().map(|refusal| refusal.code.to_string()).unwrap_or_default(),
        message: refusal.as_ref().map(|refusal| refusal.message.clone()).unwrap_or_default(),
        summary: text.clone(),
        generated_at: app.clock.now(),
        market: app.markets.origin(),
        candidates: refusal.as_ref().map(|refusal| refusal.candidates.clone()).unwrap_or_default(),
        data,
    };
    Ok(ToolResult { refusal, text, structured: serde_json::to_value(envelope).map_err(internal)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_contract_is_as_published() {
        for tool in all() {
            let contract = serde_json::json!({
                "scope": tool.scope,
                "description": tool.description(),
                "input": tool.input_schema(),
                "output": tool.output_schema(),
            });
            insta::assert_snapshot!(tool.name, serde_json::to_string_pretty(&contract).unwrap());
        }
    }

    /// With `INSTA_UPDATE=always` it rewrites the page, as it does the snapshots.
    #[test]
    fn the_manual_lists_the_tools_as_they_are() {
        const HEAD: &str = "| Scope | Tool | As a model is told |\n|---|---|---|\n";
        let row = |tool: &Tool| {
            let schema = tool.input_schema();
            let required =
                schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
            let names = schema["properties"].as_object().into_iter().flat_map(Object::keys);
            let marked = |name: &String| {
                format!("{name}{}", if required.contains(&name.as_str().into()) { "" } else { "?" })
            };
            let arguments: Vec<_> = names.filter(|name| *name != "user_id").map(marked).collect();
            format!(
                "| `{}` | `{}({})` | {} |\n",
                tool.scope,
                tool.name,
                arguments.join(", "),
                tool.description()
            )
        };
        let mut tools: Vec<_> = all().collect();
        tools.sort_by_key(|tool| tool.scope);
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tools.md");
        let page = std::fs::read_to_string(path).unwrap();
        let (prose, _) = page.split_once(HEAD).unwrap();
        let expected = format!("{prose}{HEAD}{}", tools.into_iter().map(row).collect::<String>());
        match option_env!("INSTA_UPDATE") {
            Some("always") => std::fs::write(path, expected).unwrap(),
            _ => assert_eq!(page, expected),
        }
    }
}
