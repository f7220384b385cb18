//! What a request carries: the names in its path, and its query or its form with at most one file.

use std::borrow::Cow;
use std::str::FromStr;

use axum::extract::{FromRequest, Multipart, RawPathParams, Request};
use axum::http::{StatusCode, header};
use axum::{Form, RequestExt};
use panqian_domain::refusal::{Refusal, Result, invalid};
use panqian_domain::text::narrow;
use panqian_store::ids::{digest, random_id};
use url::form_urlencoded;

pub const FILE_MEGABYTES_MAX: usize = 2;
/// Room for a file that comes back from its preview as Base64. Lambda takes 6 MB, encoded again.
pub const BODY_BYTES_MAX: usize = (FILE_MEGABYTES_MAX << 20) * 3 / 2;
const FIELDS_MAX: usize = 64;

#[derive(Default)]
pub struct Fields {
    texts: Vec<(String, String)>,
    pub file: Option<Vec<u8>>,
}

impl Fields {
    pub async fn read(mut request: Request) -> Result<Self> {
        let path = request.extract_parts::<RawPathParams>().await;
        let mut fields = Self::read_form(request).await?;
        fields
            .texts
            .splice(..0, path.iter().flatten().map(|(name, text)| (name.into(), text.into())));
        Ok(fields)
    }

    async fn read_form(request: Request) -> Result<Self> {
        let kind = request.headers().get(header::CONTENT_TYPE);
        if request.method().is_safe()
            || !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"))
        {
            let Form(texts) = Form::from_request(request, &())
                .await
                .map_err(|error| unreadable(error.status()))?;
            return Ok(Self { texts, file: None });
        }
        let mut parts = Multipart::from_request(request, &())
            .await
            .map_err(|error| unreadable(error.status()))?;
        let mut fields = Self::default();
        for _ in 0..FIELDS_MAX {
            let Some(part) =
                parts.next_field().await.map_err(|error| unreadable(error.status()))?
            else {
                return Ok(fields);
            };
            let (name, is_file) =
                (part.name().unwrap_or_default().to_owned(), part.file_name().is_some());
            let bytes = part.bytes().await.map_err(|error| unreadable(error.status()))?;
            if bytes.len() > FILE_MEGABYTES_MAX << 20 {
                return Err(unreadable(StatusCode::PAYLOAD_TOO_LARGE));
            }
            match is_file {
                true => fields.file = Some(bytes.into()),
                false => fields.texts.push((name, String::from_utf8_lossy(&bytes).into_owned())),
            }
        }
        Err(unreadable(StatusCode::BAD_REQUEST))
    }

    /// Trimmed, and empty if it was not sent.
    pub fn text(&self, name: &str) -> &str {
        self.texts.iter().find(|(field, _)| field == name).map_or("", |(_, text)| text.trim())
    }

    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// What was sent for a field, if that is not what its form showed. An untouched field may be out
    /// of date by now, and must not be written back.
    pub fn changed(&self, name: &str) -> Option<&str> {
        let shown = self.shown().find(|(field, _)| field == name).unwrap_or_default().1;
        Some(self.text(name)).filter(|sent| *sent != shown.trim())
    }

    pub fn changes(&self) -> Vec<(String, String)> {
        let change = |(name, _): (Cow<'_, str>, _)| {
            Some((name.to_string(), self.changed(&name)?.to_owned()))
        };
        self.shown().filter_map(change).collect()
    }

    fn shown(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.text("shown").as_bytes())
    }

    /// The same for a second tap on one page, and for nothing else.
    pub fn submission_id(&self) -> String {
        match self.given("once") {
            Some(_) => digest(&format!("{:?}", self.texts)),
            None => random_id(),
        }
    }

    pub fn parse<T: FromStr<Err = Refusal>>(&self, name: &str) -> Result<T> {
        self.text(name).parse()
    }

    /// `None` if it was left empty. `label` is its name on the page.
    pub fn figure<T: FromStr<Err = &'static str>>(
        &self,
        name: &str,
        label: &str,
    ) -> Result<Option<T>> {
        self.given(name)
            .map(|text| narrow(text).parse().map_err(|why| invalid(format!("{label}{why}"))))
            .transpose()
    }

    /// For a form with a [`confirmation`](super::widgets::confirmation).
    pub fn check_confirmed(&self) -> Result<()> {
        self.given("confirmed").map(drop).ok_or_else(|| invalid("请先勾选确认"))
    }
}

fn unreadable(status: StatusCode) -> Refusal {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            invalid(format!("文件不能超过 {FILE_MEGABYTES_MAX} MB，更大的请用 panqian import 导入"))
        }
        _ => invalid("无法读取提交的内容，请返回重试"),
    }
}
