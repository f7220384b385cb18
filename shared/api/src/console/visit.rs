//! One request by someone who is signed in.

use std::fmt::Display;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::Response;
use maud::{Markup, html};
use panqian_domain::refusal::{Code, Result};
use panqian_domain::user::Handle;
use panqian_service::App;
use panqian_service::access::sessions::Person;
use panqian_store::ids::random_id;
use url::form_urlencoded::Serializer;

use super::action::Answer;
use super::fields::Fields;
use super::form::{self, Typed};
use super::guard::Site;
use super::notice::Notice;
use super::{ROOT, cookies, layout};

pub type Visit = Arc<Admitted>;

pub struct Admitted {
    pub app: Arc<App>,
    pub person: Person,
    /// Whose data it is about: the person's own, unless the owner has named a member.
    pub user: Handle,
    pub fields: Fields,
    pub site: Site,
    /// How the last action went.
    pub notice: Option<Notice>,
    /// What was typed into the last form, if that was refused.
    typed: Option<Typed>,
    /// The path and query, as the browser has them.
    pub here: String,
}

/// No page or action is reached but through this.
pub async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    match Admitted::check(app, Request::from_parts(head.clone(), body)).await {
        Ok(visit) => {
            let mut request = Request::from_parts(head, Default::default());
            request.extensions_mut().insert(Arc::new(visit));
            next.run(request).await
        }
        Err(refusal) => layout::refuse(&refusal),
    }
}

impl Admitted {
    async fn check(app: Arc<App>, request: Request) -> Result<Self> {
        let cookie = cookies::SESSION.read(request.headers()).unwrap_or_default().to_owned();
        let person = app.access.person(&cookie).await?;
        let reads_only = matches!(*request.method(), Method::GET | Method::HEAD);
        let site = *request.extensions().get::<Site>().expect("the guard runs first");
        let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
        let here = format!("{ROOT}{}{query}", request.uri().path().trim_end_matches('/'));
        let answer = match cookies::SUBMISSION.read(request.headers()) {
            Some(id) if reads_only => app.access.answer_to(&person, id).await?,
            _ => None,
        };
        let (notice, typed) = match answer {
            Some(Answer::Shown(notice, typed)) => (Some(notice), typed),
            Some(Answer::Refused(_)) | None => (None, None),
        };

        let fields = Fields::read(request).await?;
        if !reads_only && !person.sent_form(fields.text("csrf")) {
            return Err(Code::Forbidden.because("这个表单已经失效，没有执行。请刷新页面后重试"));
        }
        let user = fields.given("user").map_or(Ok(person.user().clone()), str::parse)?;
        if !person.may_see(&user) {
            return Err(Code::Forbidden.because("只有管理员可以查看其他成员的数据"));
        }
        Ok(Self { app, person, user, fields, site, notice, typed, here })
    }

    pub fn is_own(&self) -> bool {
        self.user == *self.person.user()
    }

    /// Whom a list or a switch covers. The owner's own cover everyone, which is `None`.
    pub fn scope(&self) -> Option<&Handle> {
        Some(&self.user).filter(|_| !(self.person.is_owner() && self.is_own()))
    }

    pub fn covers(&self, user: &Handle) -> bool {
        self.scope().is_none_or(|only| only == user)
    }

    /// The address of a page about the same user.
    pub fn to(&self, path: &str) -> String {
        self.link(path, &[])
    }

    pub fn link(&self, path: &str, query: &[(&str, &(dyn Display + Sync))]) -> String {
        self.link_about(&self.user, path, query)
    }

    pub fn link_about(
        &self,
        user: &Handle,
        path: &str,
        query: &[(&str, &(dyn Display + Sync))],
    ) -> String {
        let mut pairs = Serializer::new(String::new());
        pairs.extend_pairs(query.iter().map(|(name, value)| (name, value.to_string())));
        if user != self.person.user() {
            pairs.append_pair("user", &user.to_string());
        }
        format!("{ROOT}{path}?{}", pairs.finish()).trim_end_matches('?').to_owned()
    }

    pub fn form(&self, action: &str, controls: Markup) -> Markup {
        let controls = form::complete(action, &controls, self.typed.as_ref());
        html! { form method="post" action={ (ROOT) (action) } { (self.credentials()) (controls) } }
    }

    /// A form that is one button, which sends `id`.
    pub fn button(&self, action: &str, id: impl Display, label: &str) -> Markup {
        self.form(action, html! { button.small name="id" value=(id.to_string()) { (label) } })
    }

    /// The same behind one more tap, for what cannot be taken back.
    pub fn guarded_button(&self, action: &str, id: impl Display, label: &str) -> Markup {
        html! { details.guarded { summary { span { (label) } } (self.button(action, id, label)) } }
    }

    /// A form that only asks for a page.
    pub fn search(&self, path: &str, controls: Markup) -> Markup {
        html! {
            form.inline action={ (ROOT) (path) } {
                @if !self.is_own() { input type="hidden" name="user" value=(self.user); }
                (controls)
            }
        }
    }

    /// What every posted form carries.
    pub fn credentials(&self) -> Markup {
        html! {
            input type="hidden" name="csrf" value=(self.person.form_token());
            input type="hidden" name="once" value=(random_id());
            input type="hidden" name="user" value=(self.user);
            input type="hidden" name="back" value=(self.here);
        }
    }

    /// The page that the form was on.
    pub fn back(&self) -> String {
        let is_ours = |path: &&str| {
            path.starts_with(ROOT) && path.bytes().all(|byte| byte.is_ascii_graphic())
        };
        self.fields.given("back").filter(is_ours).map_or_else(|| self.to(""), str::to_owned)
    }
}
