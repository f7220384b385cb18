//! Every page and action of someone who is signed in.

mod alerts;
mod backtests;
mod briefing;
mod channels;
mod deliveries;
mod more;
mod order;
mod orders;
mod portfolio;
mod preferences;
mod reconcile;
mod sessions;
mod switches;
mod symbol;
mod tokens;
mod upload;

use axum::Router;

use super::{action, download, page, preview};

pub fn routes() -> Router {
    Router::new()
        .route("/", page(briefing::show))
        .route("/symbol", page(symbol::show))
        .route("/portfolio", page(portfolio::show).merge(action(portfolio::revalue)))
        .route("/export/{file}", download(portfolio::export))
        .route("/upload", page(upload::show).merge(preview(upload::preview)))
        .route("/upload/confirm", action(upload::confirm))
        .route("/upload/undo", action(upload::undo))
        .route("/backtests", page(backtests::list))
        .route("/backtests/{id}", page(backtests::show))
        .route("/orders", page(orders::show))
        .route("/orders/{id}", page(order::show))
        .route("/orders/approve", action(order::approve))
        .route("/orders/reject", action(order::reject))
        .route("/orders/cancel", action(order::cancel))
        .route("/orders/fill", action(order::record_fill))
        .route("/orders/close", action(order::close_ticket))
        .route("/switches", page(switches::show).merge(action(switches::throw)))
        .route("/more", page(more::show))
        .route("/members", page(more::members))
        .route("/preferences", page(preferences::show).merge(action(preferences::save)))
        .route("/watch", action(preferences::watch))
        .route("/unwatch", action(preferences::unwatch))
        .route("/channels", page(channels::show).merge(action(channels::add)))
        .route("/channels/test", action(channels::test))
        .route("/channels/remove", action(channels::remove))
        .route("/channels/show-amounts", action(channels::show_amounts))
        .route("/channels/hide-amounts", action(channels::hide_amounts))
        .route("/alerts", page(alerts::show).merge(action(alerts::add)))
        .route("/alerts/remove", action(alerts::remove))
        .route("/deliveries", page(deliveries::list))
        .route("/delivery", page(deliveries::show).merge(action(deliveries::remedy)))
        .route("/reconcile", page(reconcile::show))
        .route("/tokens", page(tokens::list))
        .route("/token", page(tokens::show))
        .route("/token/revoke", action(tokens::revoke))
        .route("/sessions", page(sessions::show))
        .route("/sessions/end", action(sessions::end))
}
