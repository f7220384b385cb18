//! Enough of a browser for the console: cookies, redirects and forms.

use std::collections::BTreeMap;

use reqwest::header::{COOKIE, HeaderMap, LOCATION, SET_COOKIE};
use reqwest::{Client, Method, RequestBuilder, Url, redirect};

use super::form::Form;
use crate::support::{Home, Shared, World, on_loopback};

pub type Fields<'a> = &'a [(&'a str, &'a str)];

pub struct Browser {
    /// Such as `http://127.0.0.1:8080`.
    pub origin: String,
    pub cookies: Shared<BTreeMap<String, String>>,
    client: Client,
}

#[derive(Debug)]
pub struct Page {
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl Browser {
    /// A stranger, at the server that `url` belongs to.
    pub fn at(url: &str) -> Self {
        let client =
            Client::builder().no_proxy().tls_certs_only([]).redirect(redirect::Policy::none());
        let origin = Url::parse(url).unwrap().origin().ascii_serialization();
        Self { origin, cookies: Shared::default(), client: client.build().unwrap() }
    }

    pub async fn following(link: &str) -> Self {
        let browser = Self::at(link);
        assert_eq!(browser.sign_in(link).await.status, 200);
        browser
    }

    /// `home` has to be serving.
    pub async fn of(home: &Home, user: &str) -> Self {
        Self::following(&home.ok(&format!("console --user {user}"))).await
    }

    pub async fn in_world(world: &World, user: &str) -> Self {
        Self::following(&link_in(world, user).await).await
    }

    pub async fn sign_in(&self, link: &str) -> Page {
        self.send(self.form("/sign-in", &[("key", key_of(link))])).await
    }

    pub async fn get(&self, path: &str) -> Page {
        self.send(self.request(Method::GET, path)).await
    }

    /// Submits a form of the page at `from`, as a person would.
    pub async fn submit(&self, from: &str, action: &str, fields: Fields<'_>) -> Page {
        let page = self.get(from).await;
        let hidden = ["csrf", "user", "back"].map(|name| (name, page.field(name)));
        let hidden = hidden.iter().map(|(name, value)| (*name, value.as_str()));
        let fields: Vec<_> = fields.iter().copied().chain(hidden).collect();
        self.send(self.form(action, &fields).header("origin", &self.origin)).await
    }

    /// Presses a button of a form that was filled in.
    pub async fn press(&self, form: &Form, label: &str) -> Page {
        let button = form.buttons.iter().find(|(text, _)| text.contains(label)).expect(label);
        let fields = form.fields.iter().chain(&button.1);
        let fields: Vec<_> = fields.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        self.send(self.form(&form.action, &fields).header("origin", &self.origin)).await
    }

    /// Sends a file for its preview.
    pub async fn upload(&self, file: &[u8]) -> Page {
        let part = |head: &str| format!("--edge\r\nContent-Disposition: form-data; {head}\r\n\r\n");
        let head = part(r#"name="csrf""#)
            + &self.form_token().await
            + "\r\n"
            + &part(r#"name="file"; filename="a.xls""#);
        let request = self
            .request(Method::POST, "/upload")
            .header("content-type", "multipart/form-data; boundary=edge");
        self.send(request.body([head.as_bytes(), file, b"\r\n--edge--\r\n"].concat())).await
    }

    pub async fn import(&self, file: &[u8]) -> Page {
        let data = self.upload(file).await.field("data");
        self.submit("/upload", "/upload/confirm", &[("data", &data)]).await
    }

    pub async fn form_token(&self) -> String {
        self.get("/sessions").await.field("csrf")
    }

    /// With `fields` and nothing else.
    pub fn form(&self, action: &str, fields: Fields<'_>) -> RequestBuilder {
        let encoded = Url::parse_with_params(&self.origin, fields).unwrap();
        self.request(Method::POST, action)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(encoded.query().unwrap_or_default().to_owned())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let cookies: Vec<_> =
            self.cookies.get().iter().map(|(name, value)| format!("{name}={value}")).collect();
        self.client
            .request(method, format!("{}/console{path}", self.origin))
            .header(COOKIE, cookies.join("; ").into_bytes())
    }

    pub async fn send(&self, mut request: RequestBuilder) -> Page {
        loop {
            let reply = request.send().await.unwrap();
            for line in reply.headers().get_all(SET_COOKIE) {
                let (name, value) =
                    line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
                self.cookies.get().insert(name.into(), value.into());
            }
            let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
            let Some(next) = headers.get(LOCATION) else {
                let html = String::from_utf8(reply.bytes().await.unwrap().into()).unwrap();
                return Page { status, headers, html };
            };
            request =
                self.request(Method::GET, next.to_str().unwrap().strip_prefix("/console").unwrap());
        }
    }
}

impl Page {
    /// The value of the first control of that name.
    #[track_caller]
    pub fn field(&self, name: &str) -> String {
        let (_, rest) =
            self.html.split_once(&format!(r#"name="{name}" value=""#)).expect(&self.html);
        rest.split('"').next().unwrap().replace("&amp;", "&")
    }

    /// The forms that post to `action`.
    pub fn forms(&self, action: &str) -> Vec<Form> {
        Form::all_in(&self.html).into_iter().filter(|form| form.action == action).collect()
    }

    /// The paths of the console's pages that it links to.
    pub fn links(&self) -> Vec<String> {
        let links = self
            .html
            .split("<a ")
            .filter_map(|tag| tag.split('>').next()?.split_once(r#"href="/console"#));
        links.map(|(_, rest)| rest.split('"').next().unwrap().replace("&amp;", "&")).collect()
    }

    #[track_caller]
    pub fn shows(&self, texts: &[&str]) -> &Self {
        texts
            .iter()
            .for_each(|text| assert!(self.html.contains(text), "no {text} in {}", self.html));
        self
    }

    #[track_caller]
    pub fn hides(&self, texts: &[&str]) -> &Self {
        texts.iter().for_each(|text| assert!(!self.html.contains(text), "{text} in {}", self.html));
        self
    }
}

pub fn key_of(link: &str) -> &str {
    link.split_once("key=").unwrap().1
}

/// A link to a new server on `world`.
pub async fn link_in(world: &World, user: &str) -> String {
    let url = on_loopback(panqian_api::router(world.app.clone())).await;
    world.app.access.sign_in_link(&url.parse().unwrap(), &user.parse().unwrap()).await.unwrap()
}
