//! `panqian token`: what agents authenticate with.

use anyhow::Result;
use panqian_domain::profile::Handle;
use panqian_domain::time::{DAY, HOUR, Moment, Time, add_days, parse_date};
use panqian_service::tokens::{Grant, Scope, Token};
use serde_json::{Value, json};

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
    },
    /// List the tokens
    List,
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
        Command::Create { name, user, scope, allow, expires } => {
            let expires_at = expires.map(|expiry| match expiry {
                Expiry::After(seconds) => app.now().plus(seconds),
                Expiry::At(moment) => moment,
            });
            let (scopes, allow) = (scope.into_iter().collect(), allow.into_iter().collect());
            let grant = Grant {
                name: name.clone(),
                user: install.user_or_owner(user).await?,
                scopes,
                allow,
                expires_at,
            };
            let token = app.create_token(grant).await?;
            out.show(json!({"name": name, "token": token}), &token);
            return Ok(Done::Well);
        }
        Command::List => app.tokens().await?,
        Command::Allow { name, tools } => {
            vec![app.allow_tools(&name, &tools.into_iter().collect()).await?]
        }
        Command::Revoke { name } => vec![app.revoke_token(&name).await?],
    };
    let now = app.now();
    let row = |token: &Token| {
        let Grant { name, user, scopes, allow, expires_at } = &token.grant;
        let expires = expires_at.map_or("never".into(), |at| at.to_minute().to_string());
        [
            name.to_string(),
            user.to_string(),
            joined(scopes),
            allow.len().to_string(),
            expires,
            status(token, now).into(),
        ]
    };
    let views: Vec<_> = tokens.iter().map(|token| view(token, now)).collect();
    out.show(
        json!({"tokens": views}),
        table(["NAME", "USER", "SCOPES", "TOOLS", "EXPIRES", "STATUS"], tokens.iter().map(row)),
    );
    Ok(Done::Well)
}

fn status(token: &Token, now: Moment) -> &'static str {
    match token.revoked_at {
        Some(_) => "revoked",
        None if token.is_valid(now) => "active",
        None => "expired",
    }
}

fn view(token: &Token, now: Moment) -> Value {
    let mut view = json!(token.grant);
    view["created_at"] = json!(token.created_at);
    view["status"] = json!(status(token, now));
    view
}
