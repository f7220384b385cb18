//! What happens to a posted form: it is acted on once, however often it arrives, and the browser is
//! sent on to a page that shows how it went.

use axum::response::{IntoResponse, Redirect, Response};
use panqian_domain::refusal::{Code, Refusal, Result};
use panqian_domain::time::MINUTE;
use serde::{Deserialize, Serialize};

use super::form::Typed;
use super::{Notice, Visit, cookies, layout};

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// On the next page, with whatever was typed into a form that was refused.
    Shown(Notice, Option<Typed>),
    /// The form was about something that is not there, or not this person's.
    Refused(Refusal),
}

pub async fn run(
    visit: Visit,
    act: impl Future<Output = Result<Notice>> + Send + 'static,
) -> Response {
    let id = visit.fields.submission_id();
    let once = {
        let (visit, id) = (visit.clone(), id.clone());
        async move {
            let act = async { answer(&visit, act.await) };
            visit.app.access.submit_once(&visit.person, &id, act).await
        }
    };
    // A phone that loses its signal must not cut an effect off between mark and confirmation.
    let done = visit.app.shutdown.spawn(once).await;
    match done.unwrap_or_else(|_| Err(Code::Internal.because("内部错误"))) {
        // Only the id crosses the redirect, so reloading repeats nothing and no link can put words
        // on a page.
        Ok(Answer::Shown(notice, _)) => {
            let page = notice.page.unwrap_or_else(|| visit.back());
            (cookies::SUBMISSION.set(visit.site, &id, MINUTE), Redirect::to(&page)).into_response()
        }
        Ok(Answer::Refused(refusal)) | Err(refusal) => layout::respond(&visit, Err(refusal)),
    }
}

fn answer(visit: &Visit, done: Result<Notice>) -> Answer {
    let refusal = match done {
        Ok(notice) => return Answer::Shown(notice, None),
        Err(refusal) => refusal,
    };
    match (refusal.code, Typed::of(&visit.fields)) {
        (Code::Forbidden, _) | (Code::NotFound, None) => Answer::Refused(refusal),
        (_, typed) => Answer::Shown(Notice::failed(refusal), typed),
    }
}
