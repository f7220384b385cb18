//! The tools for orders. None of them can approve one.

mod accounts;
mod excerpt;
mod requests;

use panqian_books::orders::{Order, OrderId, OrderStatus};
use panqian_domain::refusal::{Code, Result};
use panqian_service::orders::OrderView;

use super::{Answered, Call, Tool, UserId};

pub static TOOLS: [Tool; 7] = [
    Tool::of::<accounts::GetPaperAccount>(),
    Tool::of::<accounts::GetOrder>(),
    Tool::command::<requests::PlacePaperOrder>(),
    Tool::command::<requests::CancelPaperOrder>(),
    Tool::command::<requests::PlaceLiveOrder>(),
    Tool::command::<requests::CancelLiveOrder>(),
    Tool::of::<accounts::GetLiveAccount>(),
];

impl Call<'_> {
    /// Another user's order is answered as one that does not exist.
    async fn own_order(&self, user_id: &Option<UserId>, id: &str) -> Result<Order> {
        let (subject, id) = (self.subject(user_id).await?, id.parse::<OrderId>()?);
        if *subject.user()? == id.user { self.reader.order(&id).await } else { Err(id.unknown()) }
    }
}

fn answer(order: &Order) -> Answered<OrderView> {
    Answered::new(order.into(), summary(order))
}

fn summary(order: &Order) -> Vec<String> {
    let mut lines = vec![order.to_string()];
    if order.is_working() {
        lines.extend(order.reviews.last().map(ToString::to_string));
    }
    if order.status == OrderStatus::PendingApproval {
        lines.push("须由本人在控制台或命令行批准，智能体无法代办。请如实告知尚未成交。".to_owned());
    }
    lines
}

/// A request that the gate turned down is on record, and is still a failure.
fn answer_to_request(order: &Order) -> Answered<OrderView> {
    let refusal =
        (order.status == OrderStatus::Rejected).then(|| Code::OrderRejected.because(&order.note));
    Answered { refusal, ..answer(order) }
}
