//! A rebalance as a hypothesis: what it needs, and what it would come to.

use panqian_domain::amount::{Money, Weight};
use panqian_domain::portfolio::scenario::{Basis, Hypothesis};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::rules::Side;
use serde_json::{Value, json};

use super::Read;
use super::metrics::Figures;
use crate::tools::Object;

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

pub(super) fn context(read: &Read, given: &Hypothesis) -> Figures {
    let (report, total) = (&read.report, read.report.total());
    let weights = report
        .ranked()
        .into_iter()
        .map(|it| (it.symbol.to_string(), Weight::of(it.value().unwrap_or(Money::ZERO), total)));
    let mut weights: Vec<_> = weights.collect();
    weights.push((
        "cash".into(),
        Weight::of(report.cash.map(|it| it.total()).unwrap_or_default(), total),
    ));
    let template = json!({
        "reportId": report.report_id,
        "evidenceVersion": report.evidence_version,
        "contentHash": read.provenance.content_hash,
        "strategyId": report.strategy.as_ref().map(|strategy| &strategy.strategy_id),
        "targets": weights.into_iter().map(|(code, weight)| (code, json!(weight))).collect::<Object>(),
        "fees": {"commissionRate": null, "commissionMin": null, "purchaseRate": null, "redemptionRate": null, "funds": {}},
        "budget": null,
        "reuseProceeds": null,
    });
    let blocker = basis(read).err().map(|why| why.message);
    let missing: Vec<_> = given
        .missing()
        .into_iter()
        .filter(|&it| ["targets", "fees", "budget", "reuseProceeds"].contains(&it))
        .collect();
    let mut lines = vec![
        format!("组合总额 {total} 元。计算调仓情景还需要向用户问清："),
        "· targets：每只持仓和 cash 的目标权重，合计为 1，不能加入新产品。模板里是现在的权重".into(),
        "· fees：费率写成小数。funds 可按基金代码另定 purchaseRate、redemptionRate 和免赎回费的 freeShares".into(),
        format!("· budget：最多动用多少现有现金，可投资的有 {} 元", report.investable_cash().unwrap_or_default()),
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
}

pub(super) fn scenario(read: &Read, given: &Hypothesis) -> Result<Figures> {
    let outcome = basis(read)?.run(given, &read.provenance.content_hash)?;
    let is_feasible = outcome.failed_constraints.is_empty();
    let mut lines = vec![format!(
        "在这些假设下{}。这只是计算，没有下单，账户也没有变化",
        if is_feasible { "算得通" } else { "算不通" }
    )];
    lines.extend(outcome.failed_constraints.iter().map(|failure| format!("不满足：{failure}")));
    lines.extend(outcome.legs.iter().map(|leg| {
        let side = if leg.side == Side::Buy { "买入" } else { "卖出" };
        format!(
            "{side} {} {} 数量 {}，金额 {}，费用 {}",
            leg.name, leg.symbol, leg.shares, leg.gross, leg.fee
        )
    }));
    lines.push(format!(
        "费用合计 {} 元，调整后现金 {} 元，总额 {} 元",
        outcome.fees, outcome.cash_after, outcome.total_after
    ));
    let shifts = outcome
        .groups
        .iter()
        .chain(&outcome.tags)
        .filter(|it| it.before.to_string() != it.after.to_string());
    lines.extend(shifts.map(|shift| format!("{} {} → {}", shift.label, shift.before, shift.after)));
    let mut result = json!(outcome);
    result["status"] = if is_feasible { "feasible-under-assumptions" } else { "infeasible" }.into();
    Ok((as_hypothesis(result), lines))
}
