//! Searching the knowledge base.

use panqian_domain::refusal::Result;
use panqian_service::research::knowledge::Passage;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fit::{fullest, limit};
use super::{Answered, Call, Request};

const PASSAGES_DEFAULT: usize = 3;
pub const PASSAGES_MAX: usize = 20;

/// 检索知识库：怎么看信号、交易规则、费用、基金和 QDII、风险等级，以及管理员添加的资料。
/// 里面没有行情。找不到时 passages 为空，请如实告知，不要编造。
#[derive(Deserialize, JsonSchema)]
pub struct SearchKnowledge {
    /// 问题或关键词，如 什么是最大回撤
    query: String,
    /// 最多返回几段，1 至 20，默认 3，段落长时更少
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Passages {
    /// 最相关的在前
    passages: Vec<Passage>,
}

impl Request for SearchKnowledge {
    const NAME: &str = "search_knowledge";
    type Answer = Passages;

    async fn run(self, call: &Call<'_>) -> Result<Answered<Passages>> {
        let limit = limit(self.limit, PASSAGES_MAX)?.unwrap_or(PASSAGES_DEFAULT);
        let found = call.reader.knowledge().await?.index.search(&self.query, limit);
        Ok(match self.limit {
            Some(_) => describe(&found),
            None => fullest(found.len(), |count| describe(&found[..count])),
        })
    }
}

fn describe(passages: &[Passage]) -> Answered<Passages> {
    let texts =
        passages.iter().map(|passage| format!("【{}】\n{}", passage.title, passage.content));
    let text = match passages {
        [] => "知识库里没有相关的内容。".to_owned(),
        _ => texts.collect::<Vec<_>>().join("\n\n"),
    };
    Answered::new(Passages { passages: passages.to_vec() }, [text])
}
