//! A rebalance as a hypothesis: what it needs, and what it would come to.

use std::collections::BTreeMap;

use panqian_books::portfolio::PortfolioReport;
use panqian_books::portfolio::scenario::{Basis, Hypothesis, Leg, is_cash};
use panqian_domain::amount::Weight;
use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::rules::Side;
use panqian_service::market_view::MarketView;
use serde_json::{Value, json};

use super::Read;
use super::metrics::{Asked, Measured};
use super::paging::{List, PAGE_MAX, Reply};
use crate::Object;

/// With full codes in place of the names that it gives its holdings.
pub(super) async fn with_codes(
    market_view: &MarketView<'_>,
    report: &PortfolioReport,
    mut given: Hypothesis,
) -> Result<Hypothesis> {
    if let Some(targets) = &mut given.targets {
        rename(market_view, report, targets).await?;
    }
    if let Some(fees) = &mut given.fees {
        rename(market_view, report, &mut fees.funds).await?;
    }
    Ok(given)
}

/// It stops at a name that is no holding's, for which the scenario is refused anyway.
async fn rename<T: Copy>(
    market_view: &MarketView<'_>,
    report: &PortfolioReport,
    typed: &mut BTreeMap<String, T>,
) -> Result<()> {
    for (name, value) in typed.clone().into_iter().filter(|(name, _)| !is_cash(name)) {
        let Ok(holding) = market_view.holding(report, &name).await else { break };
        typed.remove(&name);
        if typed.insert(holding.symbol.to_string(), value).is_some() {
            return Err(invalid(format!("{} 写了两次", holding.symbol)));
        }
    }
    Ok(())
}

fn basis(read: &Read) -> Result<Basis<'_>> {
    let basis = Basis::of(&read.report, read.today)?;
    match read.is_stale() {
        true => Err(Code::StaleData
            .because("无法计算调仓情景：报告已过期，请运行 panqian portfolio publish")),
        false => Ok(basis),
    }
}

/// No scenario is more than an assumption, whatever it finds.
fn as_hypothesis(mut result: Value) -> Value {
    result["targetAuthority"] = "hypothesis".into();
    result["stateChanged"] = false.into();
    result["executionEligibility"] = "unknown".into();
    result["executionAvailable"] = false.into();
    result
}

pub(super) fn context(asked: &Asked) -> Result<Reply<Measured>> {
    let Asked { read, given, .. } = asked;
    let (report, total, ranked) = (&read.report, read.report.total(), read.report.ranked());
    let blocker = basis(read).err().map(|why| why.message);
    let mut missing = given.missing();
    missing.retain(|it| ["targets", "fees", "budget", "reuseProceeds"].contains(it));
    let investable = match read.cash_roles().and_then(|cash| cash.investable) {
        Some(investable) => format!("可投资的有 {investable} 元"),
        None => "可投资的现金未知".to_owned(),
    };
    asked.paged(List { label: "targets 里的持仓", len: ranked.len(), usual: PAGE_MAX }, |page| {
        let values = page.of(&ranked).iter().map(|it| (it.symbol.to_string(), it.value()));
        let values = values.chain([("cash".to_owned(), report.cash.map(|_| report.cash_value()))]);
        let targets: Object =
            values.map(|(code, value)| (code, json!(value.map(|it| Weight::of(it, total))))).collect();
        let template = json!({
            "reportId": report.report_id,
            "evidenceVersion": report.evidence_version,
            "contentHash": read.provenance.content_hash,
            "strategyId": report.strategy.as_ref().map(|strategy| &strategy.strategy_id),
            "targets": targets,
            "fees": {"commissionRate": null, "commissionMin": null, "purchaseRate": null, "redemptionRate": null, "funds": {}},
            "budget": null,
            "reuseProceeds": null,
        });
        let mut lines = vec![
            format!("组合总额 {total} 元。计算调仓情景还需要向用户问清："),
            "· targets：每只持仓和 cash 的目标权重，合计为 1，不能加入新产品。模板里是现在的权重".into(),
            "· fees：费率写成小数。funds 可按基金代码另定 purchaseRate、redemptionRate 和免赎回费的 freeShares".into(),
            format!("· budget：最多动用多少现有现金，{investable}"),
            "· reuseProceeds：卖出所得能否用于这次买入".into(),
            format!("填好后作为 scenario 传给 portfolio.rebalance.scenario：{template}"),
        ];
        lines.extend(blocker.clone());
        let result = json!({
            "total": total,
            "cash": read.cash_roles(),
            "strategy": report.strategy,
            "missing": missing,
            "blocker": blocker,
            "template": template,
        });
        (as_hypothesis(result), lines)
    })
}

pub(super) fn scenario(asked: &Asked) -> Result<Reply<Measured>> {
    let mut outcome = basis(&asked.read)?.run(&asked.given, &asked.read.provenance.content_hash)?;
    let legs = std::mem::take(&mut outcome.legs);
    let (status, verdict) = match &outcome.failed_constraints[..] {
        [] => ("feasible-under-assumptions", "算得通".to_owned()),
        failed => ("infeasible", format!("算不通：{}", failed.join("；"))),
    };
    let shifts = outcome.groups.iter().chain(&outcome.tags);
    let shifts = shifts.filter(|it| it.before.to_string() != it.after.to_string());
    asked.paged(List { label: "买卖", len: legs.len(), usual: PAGE_MAX }, |page| {
        let mut lines =
            vec![format!("在这些假设下{verdict}。这只是计算，没有下单，账户也没有变化")];
        lines.extend(page.of(&legs).iter().map(leg_line));
        lines.push(format!(
            "费用合计 {} 元，调整后现金 {} 元，总额 {} 元",
            outcome.fees, outcome.cash_after, outcome.total_after
        ));
        lines.extend(shifts.clone().map(|it| format!("{} {} → {}", it.label, it.before, it.after)));
        let mut result = json!(outcome);
        (result["legs"], result["status"]) = (json!(page.of(&legs)), status.into());
        (as_hypothesis(result), lines)
    })
}

fn leg_line(Leg { side, name, symbol, shares, gross, fee, .. }: &Leg) -> String {
    let side = if *side == Side::Buy { "买入" } else { "卖出" };
    format!("{side} {name} {symbol} 数量 {shares}，金额 {gross}，费用 {fee}")
}
