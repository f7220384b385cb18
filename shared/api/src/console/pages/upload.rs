//! Bringing a broker's file into the ledger. Its preview stores nothing: the file rides in the form.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use maud::{Markup, html};
use panqian_domain::refusal::{Result, invalid};
use panqian_domain::time::parse_date;
use panqian_service::portfolio::{Imported, Upload};

use super::{portfolio, symbol};
use crate::console::fields::FILE_MEGABYTES_MAX;
use crate::console::layout::{Page, Tab};
use crate::console::widgets::{fact, named, or_unknown};
use crate::console::{Notice, ROOT, Visit};

const IMPORTS_MAX: usize = 50;
const ROWS_MAX: usize = 200;

pub async fn show(visit: Visit) -> Result<Page> {
    let ledger = visit.app.portfolios.ledger(&visit.user).await?;
    let standing: Vec<_> =
        (1_usize..).zip(&ledger.imports).filter(|(_, import)| !import.undone).collect();
    let body = html! {
        section.card {
            form method="post" action={ (ROOT) "/upload" } enctype="multipart/form-data" {
                (visit.credentials())
                // No `accept`: WeChat's picker greys out files whose type it does not know.
                label { span { "文件" } input type="file" name="file" required; }
                (options(&visit))
                button.primary { "预览" }
            }
            p.muted {
                "同花顺、通达信、东方财富、QMT、天天基金、基金E账户等导出的持仓或交割单，不用改格式，最大 "
                (FILE_MEGABYTES_MAX) " MB。确认之前不会保存。"
            }
        }
        @if !standing.is_empty() {
            section.card {
                h2 { "导入记录" }
                @for (number, import) in standing.iter().rev().take(IMPORTS_MAX) {
                    div.row {
                        (named(&import.account, html! {
                            (import.label) br; "导入于 " (import.at.to_minute())
                        }))
                        (visit.guarded_button("/upload/undo", number, "撤销"))
                    }
                }
                @if standing.len() > IMPORTS_MAX {
                    p.muted { "共 " (standing.len()) " 次，只列出最近的 " (IMPORTS_MAX) " 次。" }
                }
            }
        }
    };
    Ok(Tab::Portfolio.page("导入持仓", body))
}

pub async fn preview(visit: Visit) -> Result<Page> {
    let bytes = file(&visit)?;
    let read = visit.app.portfolios.preview_import(&visit.user, upload(&visit, &bytes)?).await;
    let carried = html! { input type="hidden" name="data" value=(BASE64.encode(&bytes)); };
    let body = html! {
        @match &read {
            Ok(imported) => (account(imported)),
            Err(refusal) => p.notice.bad role="alert" { (refusal.message) },
        }
        section.card {
            @if read.as_ref().is_ok_and(|imported| imported.number.is_some()) {
                (visit.form("/upload/confirm", html! {
                    (carried)
                    @for name in ["account", "date"] {
                        input type="hidden" name=(name) value=(visit.fields.text(name));
                    }
                    div.pair { a.button href=(visit.to("/upload")) { "取消" } button.primary { "确认导入" } }
                }))
            } @else {
                (visit.form("/upload", html! {
                    (carried)
                    (options(&visit))
                    div.pair { a.button href=(visit.to("/upload")) { "换一个文件" } button { "重新预览" } }
                }))
            }
        }
    };
    Ok(Tab::Portfolio.page("导入预览", body))
}

pub async fn confirm(visit: Visit) -> Result<Notice> {
    let (imported, _) =
        visit.app.portfolios.import(&visit.user, upload(&visit, &file(&visit)?)?).await?;
    let text = match imported.number {
        Some(_) => format!("已导入到“{}”：{}", imported.account, imported.label),
        None => "账本里已经有这份文件的内容，没有重复导入".to_owned(),
    };
    Ok(Notice::done(text).on(visit.to("/portfolio")))
}

pub async fn undo(visit: Visit) -> Result<Notice> {
    let number = visit.fields.text("id").parse().map_err(|_| invalid("请选择要撤销的导入"))?;
    let undone =
        visit.app.orders.undo_record(&visit.person.actor(), &visit.user, Some(number)).await?;
    Ok(Notice::done(match undone.reopened {
        Some(_) => undone.to_string(),
        None => "已撤销这次导入".to_owned(),
    }))
}

fn file(visit: &Visit) -> Result<Vec<u8>> {
    let bytes = visit.fields.file.clone().or_else(|| BASE64.decode(visit.fields.text("data")).ok());
    bytes.filter(|bytes| !bytes.is_empty()).ok_or_else(|| invalid("没有收到文件，或者文件是空的"))
}

fn upload<'a>(visit: &'a Visit, bytes: &'a [u8]) -> Result<Upload<'a>> {
    let date = visit.fields.given("date").map(parse_date).transpose()?;
    Ok(Upload { bytes, account: visit.fields.given("account"), date })
}

fn options(visit: &Visit) -> Markup {
    html! {
        div.pair {
            label {
                span { "账户名（可不填）" }
                input name="account" value=(visit.fields.text("account")) placeholder="如：华泰";
            }
            label {
                span { "持仓日期（可不填）" }
                input type="date" name="date" value=(visit.fields.text("date")) max=(visit.app.clock.now().date());
            }
        }
    }
}

fn account(imported: &Imported) -> Markup {
    let Imported { layout, account, label, number, holdings, cash, notes } = imported;
    html! {
        @if number.is_none() { p.notice { "账本里已经有这份文件的内容，不用再导入。" } }
        @for note in notes { p.notice.warn { (note) } }
        section.card {
            dl.facts {
                (fact("格式", layout)) (fact("内容", label)) (fact("账户", account))
                (fact("现金", or_unknown(*cash)))
            }
        }
        section.card {
            h2 { "导入后，这个账户的持仓" }
            @for holding in holdings.iter().take(ROWS_MAX) {
                div.row {
                    (named(symbol::title(&holding.name, &holding.symbol), holding.symbol.to_string()))
                    div.figures {
                        b { (portfolio::shares(holding)) } small { "成本 " (or_unknown(holding.cost)) }
                    }
                }
            }
            @if holdings.is_empty() { p.empty { "没有持仓。" } }
            @if holdings.len() > ROWS_MAX {
                p.muted { "共 " (holdings.len()) " 只，只列出前 " (ROWS_MAX) " 只。" }
            }
        }
    }
}
