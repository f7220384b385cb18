//! `panqian token`: what agents authenticate with.

use anyhow::Result;
use panqian_domain::time::{DAY, HOUR, Moment, Time, add_days, parse_date};
use panqian_domain::user::Handle;
use panqian_service::access::calls::{CALL_DAYS, CallRecord, Usage};
use panqian_service::access::tokens::{CALLS_A_MINUTE, Grant, Scope, Token};
use serde_json::json;

use crate::install::Install;
use crate::output::{Done, joined, table};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a token and print it, once
    Create {
        name: Handle,
        /// Whose data it reaches [default: the owner's]
        #[arg(long)]
        user: Option<Handle>,
        /// Any of read, prefs, compute, paper and live
        #[arg(long, value_name = "S,…", value_delimiter = ',', required = true)]
        scope: Vec<Scope>,
        /// The tools that it may call [default: all that its scopes admit today]
        #[arg(long, value_name = "TOOL,…", value_delimiter = ',')]
        allow: Vec<String>,
        /// A lifetime such as 90d or 12h, a last day, or an instant [default: never]
        #[arg(long, value_name = "WHEN", value_parser = Expiry::parse)]
        expires: Option<Expiry>,
        /// For Dify: it speaks for many people, each named by an outside id. See `user link`
        #[arg(long)]
        delegate: bool,
        /// The most tool calls a minute
        #[arg(long, value_name = "N", default_value_t = CALLS_A_MINUTE, value_parser = clap::value_parser!(u32).range(1..))]
        rate: u32,
    },
    /// List the tokens, with their last use and their errors in the last 100 calls
    List,
    /// Show a token's latest calls
    Log {
        /// [default: those of `panqian call`]
        name: Option<Handle>,
        #[arg(long, default_value_t = 20)]
        limit: usize,
    },
    /// Replace the tools that a token may call
    Allow {
        name: Handle,
        /// [default: all that its scopes admit today]
        #[arg(value_name = "TOOL,…", value_delimiter = ',')]
        tools: Vec<String>,
    },
    /// Make a token fail from its next call on
    Revoke { name: Handle },
}

#[derive(Clone, Copy)]
pub enum Expiry {
    After(i64),
    At(Moment),
}

impl Expiry {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let lifetime = |(unit, seconds)| {
            Some(Self::After(
                i64::from(
                    text.strip_suffix(unit)?.parse::<u16>().ok().filter(|&count| count <= 9_999)?,
                ) * seconds,
            ))
        };
        let day = parse_date(text).ok().filter(|_| !text.contains(':'));
        let instant = day.map(|day| Moment::at(add_days(day, 1), Time::MIN)).or(text.parse().ok());
        (lifetime(('d', DAY)).or(lifetime(('h', HOUR))).or(instant.map(Self::At)))
            .ok_or("write 90d, 12h, 2027-06-30 or 2027-06-30T15:00:00+08:00")
    }
}

pub async fn run(install: &Install, command: Command) -> Result<Done> {
    let Install { app, out, .. } = install;
    let tokens = match command {
        Command::Create { name, user, scope, allow, expires, delegate, rate } => {
            let expires_at = expires.map(|expiry| match expiry {
                Expiry::After(seconds) => app.clock.now().plus(seconds),
                Expiry::At(moment) => moment,
            });
            let (scopes, allow) = (scope.into_iter().collect(), allow.into_iter().collect());
            let grant = Grant {
                name: name.clone(),
                user: install.user_or_owner(user).await?,
                scopes,
                allow,
                expires_at,
                delegate,
                calls_a_minute: rate,
            };
            let token = app.access.create_token(grant).await?;
            out.show(json!({"name": name, "token": token}), &token);
            return Ok(Done::Well);
        }
        Command::Log { name, limit } => {
            let calls = app.access.calls(name.as_ref(), limit).await?;
            out.show(
                json!({"calls": calls}),
                table(["TIME", "TOOL", "FOR", "RESULT", "ARGUMENTS"], calls.iter().map(call_row)),
            );
            return Ok(Done::Well);
        }
        Command::List => app.access.tokens().await?,
        Command::Allow { name, tools } => {
            vec![app.access.allow_tools(&name, &tools.into_iter().collect()).await?]
        }
        Command::Revoke { name } => vec![app.access.revoke_token(&name).await?],
    };
    let (mut views, mut rows, mut remarks) = (Vec::new(), Vec::new(), Vec::new());
    for token in &tokens {
        let (usage, status) = (app.access.usage(token).await?, status(token, app.clock.now()));
        let mut view = json!(token.grant);
        (view["created_at"], view["status"], view["usage"]) =
            (json!(token.created_at), json!(status), json!(usage));
        view["standing_approval"] = json!(token.standing);
        views.push(view);
        let standing =
            token.standing.iter().filter(|it| status == "active" && app.clock.now() < it.until);
        remarks.extend(standing.map(|it| {
            format!("\n{} trades on paper unasked until {}", token.grant.name, it.until.to_minute())
        }));
        rows.push(row(token, &usage, app.clock.now()));
        if usage.over_rate > 0 {
            let (name, calls) = (&token.grant.name, usage.over_rate);
            remarks.push(format!("\nCalls refused for being over the rate of {name}: {calls}"));
        }
        if !usage.missing_tools.is_empty() {
            remarks.push(format!(
                "\n{} allows tools that no longer exist: {}",
                token.grant.name,
                joined(&usage.missing_tools)
            ));
        }
    }
    let listing = table(
        ["NAME", "USER", "SCOPES", "TOOLS", "EXPIRES", "LAST USED", "ERRORS", "STATUS"],
        rows,
    );
    out.show(json!({"tokens": views}), listing + &remarks.concat());
    Ok(Done::Well)
}

fn status(token: &Token, now: Moment) -> &'static str {
    match token.revoked_at {
        Some(_) => "revoked",
        None if token.is_valid(now) => "active",
        None => "expired",
    }
}

fn row(token: &Token, usage: &Usage, now: Moment) -> [String; 8] {
    let grant = &token.grant;
    let may_have_expired_calls = now.since(token.created_at) > CALL_DAYS * DAY;
    let when = |at: Option<Moment>| at.map_or("never".into(), |at| at.to_minute().to_string());
    let rate = (100 * usage.recent_errors).checked_div(usage.recent_calls);
    [
        grant.name.to_string(),
        if grant.delegate { "(delegate)".into() } else { grant.user.to_string() },
        joined(&grant.scopes),
        grant.allow.len().to_string(),
        when(grant.expires_at),
        match usage.last_used {
            None if may_have_expired_calls => format!("not in {CALL_DAYS} days"),
            at => when(at),
        },
        rate.map_or("-".into(), |percent| format!("{percent}% of {}", usage.recent_calls)),
        status(token, now).into(),
    ]
}

fn call_row(call: &CallRecord) -> [String; 5] {
    let result = call.error_code.map_or("ok".into(), |code| code.to_string());
    [
        call.at.to_string(),
        call.tool.clone(),
        call.subject.clone().unwrap_or_default(),
        result,
        call.arguments.clone(),
    ]
}
