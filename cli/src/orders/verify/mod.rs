//! `panqian verify`: five steps that show an endpoint works, and that a narrower token is narrower.

mod client;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use panqian_domain::time::MINUTE;
use panqian_domain::user::Handle;
use panqian_service::access::tokens::{CALLS_A_MINUTE, Grant, Scope};
use panqian_store::ids::random_id;
use panqian_tools as tools;
use reqwest::Url;
use serde_json::{Value, json};

use self::client::{Client, is_loopback, text};
use crate::install::Install;
use crate::output::{Done, joined};

const FIVE_TOOLS: [&str; 5] =
    ["get_quote", "get_bars", "run_backtest", "get_backtest", "place_paper_order"];
const TOKEN_LIFE: i64 = 10 * MINUTE;
const BACKTEST_WAIT: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub struct Args {
    /// The MCP endpoint, such as https://HOST/mcp
    url: Url,
    /// A token that may quote, backtest and order on paper [default: a new one, revoked afterwards]
    #[arg(long, env = "PANQIAN_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    token: Option<String>,
    /// A read-only token [default: a new one, revoked afterwards]
    #[arg(long, env = "PANQIAN_READ_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    read_token: Option<String>,
    /// Exactly the tools that --token should see
    #[arg(long, value_name = "TOOL,…", value_delimiter = ',', requires = "token")]
    allow: Vec<String>,
    /// What to quote, backtest and order
    #[arg(long, default_value = "510300.SH")]
    symbol: String,
    /// The smallest order of it
    #[arg(long, default_value_t = 100.0)]
    quantity: f64,
    /// Send the tokens unencrypted to another machine
    #[arg(long)]
    plain_http: bool,
}

struct Check<'a> {
    install: &'a Install,
    args: Args,
    /// The tokens that were made for this run.
    made: Vec<Handle>,
    steps: Vec<Value>,
}

pub async fn run(install: &Install, mut args: Args) -> Result<Done> {
    let is_safe = args.url.scheme() == "https" || is_loopback(&args.url) || args.plain_http;
    ensure!(is_safe, "the tokens would travel unencrypted; use https, or give --plain-http");
    if args.url.path() == "/" {
        args.url.set_path("/mcp");
    }
    let mut check = Check { install, args, made: Vec::new(), steps: Vec::new() };
    let ran = check.run().await;
    for name in &check.made {
        install.app.access.revoke_token(name).await?;
    }
    ran?;
    let passed = check.steps.iter().filter(|step| step["ok"] == true).count();
    let is_well = passed == check.steps.len();
    install
        .out
        .show(json!({"ok": is_well, "steps": check.steps}), format!("{passed} of 5 steps passed."));
    Ok(Done::well_if(is_well))
}

impl Check<'_> {
    async fn run(&mut self) -> Result<()> {
        if self.args.token.is_none() {
            self.args.allow = FIVE_TOOLS.map(String::from).into();
        }
        let paper = self
            .connect(
                self.args.token.clone(),
                &[Scope::Read, Scope::Compute, Scope::Paper],
                &FIVE_TOOLS,
            )
            .await?;
        let reader = self.connect(self.args.read_token.clone(), &[Scope::Read], &[]).await?;
        self.report("discovery", self.discovery(&paper).await);
        self.report("quote", self.quote(&paper).await);
        self.report("backtest", self.backtest(&paper).await);
        self.report("paper order", self.order(&paper).await);
        self.report("read-only token", self.boundary(&reader).await);
        Ok(())
    }

    async fn connect(
        &mut self,
        given: Option<String>,
        scopes: &[Scope],
        allow: &[&str],
    ) -> Result<Client> {
        if let Some(token) = given {
            return Client::connect(&self.args.url, &token).await;
        }
        let Some(user) = self.install.app.access.owner().await? else {
            bail!(
                "there is no user here to make tokens for; give --token and --read-token, or the install's --home or --stack"
            );
        };
        let name: Handle = format!("verify-{}", scopes[scopes.len() - 1]).parse()?;
        let grant = Grant {
            name: name.clone(),
            user,
            scopes: scopes.iter().copied().collect(),
            allow: allow.iter().map(ToString::to_string).collect(),
            expires_at: Some(self.install.app.clock.now().plus(TOKEN_LIFE)),
            delegate: false,
            calls_a_minute: CALLS_A_MINUTE,
        };
        let token = self.install.app.access.create_token(grant).await?;
        self.made.push(name);
        Client::connect(&self.args.url, &token).await
    }

    fn report(&mut self, name: &str, result: Result<String>) {
        let (step, ok) = (self.steps.len() + 1, result.is_ok());
        let detail = result.unwrap_or_else(|error| format!("{error:#}"));
        self.install
            .out
            .say(format!("{step}. {name}: {}: {detail}", if ok { "ok" } else { "FAILED" }));
        self.steps.push(json!({"step": step, "name": name, "ok": ok, "detail": detail}));
    }

    async fn discovery(&self, paper: &Client) -> Result<String> {
        let (seen, allowed) = (paper.tools().await?, BTreeSet::from_iter(self.args.allow.clone()));
        let missing = joined(allowed.difference(&seen));
        ensure!(missing.is_empty(), "allowed, but no such tool is offered: {missing}");
        let extra = joined(seen.difference(&allowed).filter(|_| !allowed.is_empty()));
        ensure!(extra.is_empty(), "offered, but not allowed: {}", text(&extra.into()));
        ensure!(!seen.is_empty(), "the token sees no tool");
        Ok(format!("{} tools: {}", seen.len(), text(&joined(&seen).into())))
    }

    async fn quote(&self, paper: &Client) -> Result<String> {
        let started = Instant::now();
        let quote =
            paper.call("get_quote", json!({"symbols": [self.args.symbol]})).await?["quotes"][0]
                .take();
        let (symbol, price, as_of) =
            (text(&quote["symbol"]), &quote["price"], text(&quote["as_of"]));
        ensure!(price.is_number() && !as_of.is_empty(), "the reply has no dated price");
        ensure!(quote["stale"] == false, "the price is stale, as of {as_of}");
        Ok(format!("{symbol} {price} as of {as_of}, in {} ms", started.elapsed().as_millis()))
    }

    async fn backtest(&self, paper: &Client) -> Result<String> {
        let (job, started) =
            (paper.call("run_backtest", self.small_backtest()).await?, Instant::now());
        loop {
            let polled = paper.call("get_backtest", json!({"job_id": job["job_id"]})).await?;
            if polled["status"] == "succeeded" {
                return Ok(format!(
                    "job {} ended with equity {}",
                    text(&job["job_id"]),
                    polled["final_equity"]
                ));
            }
            ensure!(
                started.elapsed() < BACKTEST_WAIT,
                "the job is still {}",
                text(&polled["status"])
            );
            tokio::time::sleep(started.elapsed() / 2 + Duration::from_millis(100)).await;
        }
    }

    /// Asking again under the same id shows that it is on record, with no other tool.
    async fn order(&self, paper: &Client) -> Result<String> {
        let request = self.smallest_order();
        let order = paper.call("place_paper_order", request.clone()).await?;
        let (id, status) = (text(&order["order_id"]), text(&order["status"]));
        let again = paper.call("place_paper_order", request).await?;
        ensure!(
            again["order_id"] == id && again["source"] == "mcp",
            "order {id} is not on record as it was placed"
        );
        ensure!(
            status == "pending_approval" || order["standing_approval"] == true,
            "order {id} is {status}, unapproved"
        );
        let is_withdrawn = status != "filled" && self.withdraw(paper, &id).await.is_ok();
        let end = if is_withdrawn { ", and now withdrawn" } else { "" };
        Ok(format!(
            "order {id} for {} is on record from mcp as {status}{end}",
            order["estimated_amount"]
        ))
    }

    async fn withdraw(&self, paper: &Client, id: &str) -> Result<()> {
        match self.args.token {
            Some(_) => drop(paper.call("cancel_paper_order", json!({"order_id": id})).await?),
            None => drop(
                self.install
                    .app
                    .orders
                    .cancel_order(&self.install.actor().await?, &id.parse()?)
                    .await?,
            ),
        }
        Ok(())
    }

    async fn boundary(&self, reader: &Client) -> Result<String> {
        let seen = reader.tools().await?;
        let acting = tools::all().filter(|tool| !tool.is_read_only() && seen.contains(tool.name));
        let acting = joined(acting.map(|tool| tool.name));
        ensure!(acting.is_empty(), "it sees {acting}");
        for (tool, arguments) in
            [("run_backtest", self.small_backtest()), ("place_paper_order", self.smallest_order())]
        {
            ensure!(reader.try_call(tool, arguments).await?.is_err(), "it can call {tool} by name");
        }
        Ok(format!("it sees {} tools, and can neither backtest nor order", seen.len()))
    }

    fn small_backtest(&self) -> Value {
        json!({"symbols": [self.args.symbol], "entry": "C>MA(C,3)", "exit": "C<=MA(C,3)", "cash": 50_000})
    }

    fn smallest_order(&self) -> Value {
        let Args { symbol, quantity, .. } = &self.args;
        json!({"symbol": symbol, "side": "buy", "quantity": quantity, "client_order_id": format!("verify-{}", random_id())})
    }
}
