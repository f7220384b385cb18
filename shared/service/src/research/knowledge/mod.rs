//! The knowledge base: articles that ship with Panqian, and the owner's own documents.

mod index;

use std::sync::Arc;

use panqian_domain::refusal::{Code, Result, invalid};
use panqian_domain::text::{echo, one_line};
use panqian_domain::time::MINUTE;
use panqian_market::clock::{Clock, TtlCell};
use panqian_store::Store;
use serde::{Deserialize, Serialize};

use self::index::Index;
pub use self::index::Passage;
use crate::research::records;

/// Compressed, this much Chinese fits in one item of the table.
const DOCUMENT_BYTES_MAX: usize = 500_000;
/// Each instance holds them all in memory, and Dify waits five seconds for a cold one.
const LIBRARY_BYTES_MAX: usize = 5_000_000;
const NAME_CHARS_MAX: usize = 100;

const BUILT_IN: [&str; 5] = [
    include_str!("../../../knowledge/signal.md"),
    include_str!("../../../knowledge/trading.md"),
    include_str!("../../../knowledge/fees.md"),
    include_str!("../../../knowledge/funds.md"),
    include_str!("../../../knowledge/risk.md"),
];

/// Markdown or plain text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub name: String,
    pub text: String,
}

/// An index, with the documents that it is good for.
pub struct Library {
    own: Vec<Document>,
    pub index: Index,
}

impl Library {
    fn new(own: Vec<Document>) -> Self {
        let texts = own.iter().map(|document| (document.name.as_str(), document.text.as_str()));
        let index = Index::new(BUILT_IN.map(|text| ("盘前", text)).into_iter().chain(texts));
        Self { own, index }
    }
}

pub struct Knowledge {
    pub(crate) store: Store,
    pub(crate) clock: Clock,
    pub(crate) library: TtlCell<Arc<Library>>,
}

impl Knowledge {
    /// Adds documents, or replaces those of the same names. If any is refused, none is stored.
    pub async fn add_documents(&self, added: &[Document]) -> Result<()> {
        for (index, Document { name, text }) in added.iter().enumerate() {
            let flaw = match text {
                _ if name.chars().count() > NAME_CHARS_MAX || *name != one_line(name) => {
                    "的文件名过长或含有控制字符"
                }
                _ if added[..index].iter().any(|other| other.name == *name) => "出现了两次",
                text if text.trim().is_empty() => "是空的",
                text if text.contains('\0') => "不是文本文件，请先另存为 Markdown 或纯文本",
                text if text.len() > DOCUMENT_BYTES_MAX => "超过 500 KB，请拆成几个文件",
                _ => continue,
            };
            return Err(invalid(format!("“{}”{flaw}", echo(name))));
        }
        let mut kept = self.documents().await?;
        kept.retain(|old| added.iter().all(|new| new.name != old.name));
        if kept.iter().chain(added).map(|document| document.text.len()).sum::<usize>()
            > LIBRARY_BYTES_MAX
        {
            return Err(invalid("知识库总共不能超过 5 MB"));
        }
        for document in added {
            self.store.put(&records::document(&document.name), document).await?;
        }
        self.library.forget().await;
        Ok(())
    }

    pub async fn remove_document(&self, name: &str) -> Result<()> {
        let key = records::document(name);
        if self.store.get(&key).await?.is_none() {
            return Err(Code::NotFound.because(format!("知识库里没有“{}”", echo(name))));
        }
        self.store.remove(&key).await?;
        self.library.forget().await;
        Ok(())
    }

    /// The owner's own.
    pub async fn documents(&self) -> Result<Vec<Document>> {
        self.store.list(&records::documents()).await?.into_iter().collect()
    }

    /// Another instance's change shows within a minute.
    pub async fn knowledge(&self) -> Result<Arc<Library>> {
        let renew = |old: Option<Arc<Library>>| async {
            let own = self.documents().await?;
            Ok(old.filter(|old| old.own == own).unwrap_or_else(|| Library::new(own).into()))
        };
        self.library.or_renew(self.clock.now(), |_| MINUTE, renew).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(query: &str) -> Option<String> {
        Library::new(Vec::new()).index.search(query, 1).pop().map(|passage| passage.title)
    }

    #[test]
    fn a_question_finds_the_passage_that_answers_it() {
        for (query, expected) in [
            ("什么是最大回撤", "最大回撤"),
            ("评分78是什么意思？", "评分是什么意思"),
            ("今天买的股票今天能卖吗", "T+1"),
            ("qdii净值怎么还没更新", "QDII 基金的净值"),
            ("卖股票要交多少印花税", "印花税"),
            ("科创板最少买几股", "一手"),
            ("A类和C类有啥区别", "A 类和 C 类"),
            ("纳指ETF溢价高能买吗", "溢价"),
            ("我该选哪个风险等级", "风险等级怎么选"),
            ("前复权", "复权"),
        ] {
            assert!(
                best(query).is_some_and(|title| title.contains(expected)),
                "{query}: {:?}",
                best(query)
            );
        }
    }

    #[test]
    fn a_question_on_something_else_finds_nothing() {
        for query in ["红烧肉怎么做", "什么是量子纠缠", "hello", "？"] {
            assert_eq!(best(query), None, "{query}");
        }
    }
}
