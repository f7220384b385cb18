//! The Shenzhen exchange's calendar, which the other two exchanges share.

use std::sync::Arc;

use async_trait::async_trait;
use panqian_domain::calendar::is_weekend;
use panqian_domain::quote::Source;
use panqian_domain::time::Date;
use serde_json::Value;

use super::read::{self, malformed};
use crate::fetch::{Fetcher, ProviderSite};
use crate::{Provider, ProviderError, ProviderResult};

static SITE: ProviderSite = ProviderSite::new("https://www.szse.cn", 300, 3);

pub struct Szse(pub Arc<Fetcher>);

#[async_trait]
impl Provider for Szse {
    fn source(&self) -> Source {
        Source::Szse
    }

    fn fetcher(&self) -> &Fetcher {
        &self.0
    }

    async fn month(&self, month: Date) -> ProviderResult<Vec<(Date, bool)>> {
        let path = format!(
            "/api/report/exchange/onepersistenthour/monthList?month={}",
            month.strftime("%Y-%m")
        );
        let reply: Value = self.0.json(&SITE, &path).await?;
        let read = |row: &Value| match (
            read::date(&read::text(&row["jyrq"]))?,
            read::text(&row["jybz"]).as_str(),
        ) {
            (day, _) if day.first_of_month() != month.first_of_month() => {
                Err(ProviderError::broken("答复的不是所问的月份"))
            }
            (day, "1") if !is_weekend(day) => Ok((day, true)),
            (day, "0") => Ok((day, false)),
            _ => Err(malformed()),
        };
        let days = reply["data"]
            .as_array()
            .ok_or_else(malformed)?
            .iter()
            .map(read)
            .collect::<ProviderResult<Vec<_>>>()?;
        // No month has ever been shut throughout. Believing one would silence every briefing in it.
        if days.is_empty() || days.iter().any(|&(_, open)| open) {
            Ok(days)
        } else {
            Err(malformed())
        }
    }
}
