//! Published reports: their hash, how they are filed, and the one way to read them.

use panqian_books::portfolio::PortfolioReport;
use panqian_domain::amount::Money;
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::text::echo;
use panqian_domain::time::Date;
use panqian_domain::user::Handle;
use panqian_store::internal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Portfolios, parts};
use crate::portfolio::records;

const HASH_FIELD: &str = "contentHash";
const HASH_PREFIX: &str = "sha256:";
/// A gap lists this many dates on each side of it.
const NEARBY_DATES: usize = 5;

/// A report that never changes.
#[derive(Clone, Debug)]
pub struct Published {
    pub report: PortfolioReport,
    /// What was hashed: its canonical JSON (RFC 8785), without the hash.
    text: String,
    hash: String,
}

/// A report's entry in the list of days.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Valuation {
    pub date: Date,
    pub total: Money,
    /// Holdings that the total leaves out.
    pub unpriced: usize,
    pub(super) hash: String,
}

/// The JSON Schema of `portfolio-report@1`.
pub fn report_schema() -> Value {
    let mut schema = json!(schemars::schema_for!(PortfolioReport));
    schema["title"] = json!("portfolio-report@1");
    schema["properties"][HASH_FIELD] = json!({
        "type": "string",
        "pattern": "^sha256:[0-9a-f]{64}$",
        "description": "去掉本字段后，按 RFC 8785 规范化的 JSON 的 SHA-256。导入时可以不填",
    });
    schema
}

fn bad_report(why: impl std::fmt::Display) -> Refusal {
    Code::BadReport.because(format!("这份报告不能使用：{why}"))
}

impl Published {
    /// Names the report after its content.
    pub(super) fn new(mut report: PortfolioReport) -> Result<Self> {
        if Money::checked(report.total().decimal()).is_none() {
            return Err(bad_report("组合总额超过十万亿元，账本里的数量应该有误，请撤销那次导入"));
        }
        let canonical = |report: &_| serde_json_canonicalizer::to_string(report).map_err(internal);
        report.report_id =
            format!("{}-{}", report.snapshot_date, &parts::hash(&canonical(&report)?)[..10]);
        let text = canonical(&report)?;
        Ok(Self { report, hash: parts::hash(&text), text })
    }

    /// Checks a report that was made elsewhere.
    pub(super) fn from_json(json: &str) -> Result<Self> {
        let mut fields: serde_json::Map<_, _> = serde_json::from_str(json)
            .map_err(|error| bad_report(format!("不是有效的 JSON（{error}）")))?;
        let stated = fields.remove(HASH_FIELD);
        if fields
            .get("snapshotDate")
            .and_then(Value::as_str)
            .is_none_or(|it| it.parse::<Date>().is_err())
        {
            return Err(bad_report("快照日期（snapshotDate）未知"));
        }
        let text = serde_json_canonicalizer::to_string(&fields).map_err(bad_report)?;
        let report = serde_path_to_error::deserialize(Value::Object(fields));
        let report: PortfolioReport = report.map_err(|error| {
            bad_report(format!("{}：{}", echo(&error.path().to_string()), error.inner()))
        })?;
        report.check().map_err(bad_report)?;
        let published = Self { report, hash: parts::hash(&text), text };
        match stated {
            Some(stated) if stated != published.content_hash() => {
                Err(bad_report("内容与 contentHash 不符，生成之后被改动过"))
            }
            _ => Ok(published),
        }
    }

    pub fn content_hash(&self) -> String {
        format!("{HASH_PREFIX}{}", self.hash)
    }

    /// As it was hashed, with the hash added.
    pub fn to_json(&self) -> Result<Value> {
        let mut report: Value = serde_json::from_str(&self.text).map_err(internal)?;
        report[HASH_FIELD] = self.content_hash().into();
        Ok(report)
    }

    pub(super) fn valuation(&self) -> Valuation {
        let (report, hash) = (&self.report, self.hash.clone());
        Valuation {
            date: report.snapshot_date,
            total: report.total(),
            unpriced: report.unpriced().count(),
            hash,
        }
    }
}

impl Portfolios {
    /// `None` for a user without a ledger.
    pub async fn latest_report(&self, user: &Handle) -> Result<Option<Published>> {
        match self.store.get(&records::current_report(user)).await? {
            Some(current) => self.open_report(user, &current.report.hash).await.map(Some),
            None => Ok(None),
        }
    }

    /// The latest, or the last that was made for exactly `date`.
    pub async fn report(&self, user: &Handle, date: Option<Date>) -> Result<Published> {
        let Some(date) = date else {
            return self.latest_report(user).await?.ok_or_else(|| {
                Code::NoSnapshot
                    .because("还没有持仓记录。请在控制台上传券商导出的文件，或运行 panqian import")
            });
        };
        if let Some(valuation) = self.store.get(&records::valuation(user, date)).await? {
            return self.open_report(user, &valuation.hash).await;
        }
        let history = self.portfolio_history(user).await?;
        let after = history.partition_point(|it| it.date < date);
        let nearby =
            history.iter().take(after + NEARBY_DATES).skip(after.saturating_sub(NEARBY_DATES));
        let nearby: Vec<_> = nearby.map(|it| it.date.to_string()).collect();
        Err(Code::NoSnapshot.because(match history.len() {
            0 => format!("{date} 没有快照，也没有其他日期的"),
            count => {
                format!("{date} 没有快照。共有 {count} 天的快照，附近的是 {}", nearby.join("、"))
            }
        }))
    }

    /// Any report that was ever published, by its `reportId` or its `contentHash`.
    pub async fn report_named(&self, user: &Handle, name: &str) -> Result<Published> {
        let hashes: Vec<_> = match name.strip_prefix(HASH_PREFIX) {
            Some(hash) => {
                let first = self.store.get(&records::report_part(user, hash, 0)).await?;
                first.into_iter().map(|part| part.hash).collect()
            }
            None => {
                let named = self.store.list(&records::reports_named(user, name)).await?;
                named.into_iter().map(|it| it.map(|it| it.hash)).collect::<Result<_>>()?
            }
        };
        match &hashes[..] {
            [only] => self.open_report(user, only).await,
            [] => Err(Code::NotFound.because(format!("没有“{}”这份报告", echo(name)))),
            several => Err(Code::Conflict.because(format!(
                "有 {} 份导入的报告都叫这个名字，请改用 contentHash：{HASH_PREFIX}{}",
                several.len(),
                several.join(&format!("、{HASH_PREFIX}"))
            ))),
        }
    }

    /// One entry for each day that has a report, oldest first.
    pub async fn portfolio_history(&self, user: &Handle) -> Result<Vec<Valuation>> {
        self.store.list(&records::valuations(user)).await?.into_iter().collect()
    }

    pub(super) async fn open_report(&self, user: &Handle, hash: &str) -> Result<Published> {
        let stored = self.store.list(&records::report(user, hash)).await?;
        let text = parts::join(&stored.into_iter().collect::<Result<Vec<_>>>()?, hash)?;
        let report = serde_json::from_str(&text).map_err(bad_report)?;
        Ok(Published { report, text, hash: hash.to_owned() })
    }

    /// From here on [`Self::report_named`] opens it.
    pub(super) async fn store_report(&self, user: &Handle, published: &Published) -> Result<()> {
        let Published { report, text, hash } = published;
        parts::write(&self.store, text, hash, |at| records::report_part(user, hash, at)).await?;
        let name = records::report_name(user, &report.report_id, hash);
        self.store.put(&name, &published.valuation()).await
    }

    /// Stores it as its own day's report, and leaves the latest as it is.
    pub(super) async fn file_past_report(&self, user: &Handle, past: &Published) -> Result<()> {
        self.store_report(user, past).await?;
        self.store
            .put(&records::valuation(user, past.report.snapshot_date), &past.valuation())
            .await
    }
}
