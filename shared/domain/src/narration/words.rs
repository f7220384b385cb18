//! The vocabulary, and the cutting of a paragraph into clauses of known words.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::sync::LazyLock;

use regex_lite::Regex;
use rust_decimal::Decimal;

use super::facts::{Facts, Role};
use crate::money::parse_decimal;
use crate::signal::Direction::{self, Buy, Hold, Sell};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    /// By its place in [`Facts::things`].
    Name(usize),
    Group(Role),
    Share(Share),
    Claim(Claim),
    Not,
    /// What follows is about the day before.
    From,
    /// What follows is about this, and not the day's price.
    About(Topic),
    Today,
    Nothing,
}

/// How many of a group a claim is about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    All,
    Most,
    Rest,
    Only,
    Count(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Score,
    Mean,
    Momentum,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    Moved(Ordering),
    Slight,
    Top,
    Bottom,
    Signal(Direction),
    /// The same, in the words that the market takes too: 偏强, 震荡, 偏弱.
    Trend(Direction),
    Turned,
    Still,
    Unchanged,
    Unscored,
    CashLike,
    /// The number, and its sign if one was written.
    Percent(Decimal, Option<Ordering>),
    Score(Decimal),
    Price(Decimal),
    Act(Act),
    /// True or false of the briefing as a whole, whatever the subject.
    Aside(Aside),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Add,
    /// Buying a high or a low, which no advice recommends.
    Chase,
    Reduce,
    Keep,
    StopLoss,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aside {
    Mixed,
    /// So many indices moved that way.
    Tally(usize, Ordering),
    MoreMoved(Ordering),
    Caution,
    NewPosition,
    Risk(u8),
    Yesterday,
    /// A year or 0, a month and a day.
    Date(i16, i8, i8),
    Weekday(i8),
    Days(Topic, usize),
}

const fn claim(claim: Claim) -> Word {
    Word::Claim(claim)
}

const fn act(act: Act) -> Word {
    claim(Claim::Act(act))
}

const fn aside(aside: Aside) -> Word {
    claim(Claim::Aside(aside))
}

/// The longest match wins.
const VOCABULARY: &[(Word, &str)] = &[
    (Word::Name(super::facts::MARKET), "大盘 市场 A股"),
    (Word::Group(Role::Index), "指数 股指"),
    (Word::Group(Role::Holding), "标的 品种 持仓 组合"),
    (
        Word::Share(Share::All),
        "均 都 全线 一致 也都 全都 全部 全数 悉数 集体 双双 一同 一起 一齐 齐 携手 同属 同为 皆 普遍 普 各 清一色",
    ),
    (Word::Share(Share::Most), "多数 大多 居多 多只 大多数 大部分 多半"),
    (Word::Share(Share::Rest), "其余 其他 其它 剩下 余下 剩余"),
    (Word::Share(Share::Only), "唯一 唯一一个 唯一一只 仅有 只有 唯有 唯独 独自 仅"),
    (
        Word::Not,
        "不 未 没 无 暂缓 缓 缓一缓 放一放 等等再说 脱离 走出 并非 不是 不算 尚未 切勿 不要 不建议 不着急 不必着急 不用赶 没到 未到 未达 别 勿 莫 没有 没能 未能 不再 不必 不用 无需 无须 不宜 不急于 不急 避免 谈不上 算不上",
    ),
    (Word::From, "由 从 前值 自 此前 之前 原来 原先"),
    (Word::About(Topic::Score), "评分 得分 分数 趋势分  分值"),
    (Word::Today, "今天 今日 今早 盘前 开盘前 早间 早报"),
    (
        claim(Claim::Moved(Greater)),
        "涨 上涨 升 高 提升 上移 拉升 升幅 上升 回升 上扬 上行 攀升 走高 收高 抬升 提高 红 翻红 飘红 红盘 反弹 高于 高出",
    ),
    (
        claim(Claim::Moved(Less)),
        "跌 没跟上 下跌 降 低 掉 下移 回撤 走跌 下降 回落 下滑 下挫 下行 走低 收低 降低 回调 绿 飘绿 绿盘 低于 滑落 落",
    ),
    (claim(Claim::Moved(Equal)), "持平 平盘 收平"),
    (claim(Claim::Slight), "小幅 微 小 窄幅 温和 略 略有 略微 轻微 微幅 稍"),
    (claim(Claim::Top), "最大 最高 居首 居前 领涨 领跌 最多 最深 最强 表现最好 涨得最多 跌得最多"),
    (claim(Claim::Bottom), "最低 最弱 垫底"),
    (claim(Claim::Signal(Buy)), "买入信号 买入区间 买入标准 买入线 买入区"),
    (claim(Claim::Signal(Hold)), "持有信号 持有区间 持有区 按持有"),
    (claim(Claim::Signal(Sell)), "卖出信号 卖出区间 卖出标准 卖出线 卖出区"),
    (claim(Claim::Trend(Buy)), "强 强势 走强"),
    (
        claim(Claim::Trend(Hold)),
        "震荡 不明 不明朗 未定 无明确方向 暂无明确方向 没有明确方向 缺乏明确方向 尚不明朗 尚不明确 不够明朗 不够明确 尚未明朗 看不清方向 盘整 不明确 未明 不清 不清楚 不清晰 看不清 不强不弱 中性",
    ),
    (claim(Claim::Trend(Sell)), "弱 弱势 走弱 疲弱 疲软"),
    (
        claim(Claim::Turned),
        "转为 转成 转 转入 降为 升为 换 变 调整为 下调为 上调为 改为 变为 变成 变化 变动 改变",
    ),
    (claim(Claim::Still), "仍 仍然 延续 尚未走出 未走出 没有解除 未解除 仍旧 依旧 依然 还是"),
    (claim(Claim::Unchanged), "不变 未变 没变 相同 一样 未改"),
    (
        claim(Claim::Unscored),
        "暂无评分 没有评分 无评分 不作评分 不评分 不参与评分 没有走势和评分 无走势和评分",
    ),
    (claim(Claim::CashLike), "货币基金 与现金相当 相当于现金 视同现金"),
    (act(Act::Add), "加 加仓 加码 追加 出手 捡便宜 增持 补 补仓 介入 参与 进场"),
    (act(Act::Chase), "追 追高 追涨 抄底"),
    (act(Act::Reduce), "减 减仓 减持 卖 往下减 减少仓位 降仓 降低仓位 仓位降 降下来 仓位降下来"),
    (
        act(Act::Keep),
        "现有仓位 原有仓位 原仓位 原状 照旧 宜静不宜动 不宜多动 不用调整 无需调整 不作调整 不做调整 暂不调整 先别加减 放着 拿着等 继续拿 持有为主 \
        以不变为宜 暂不行动 暂不操作 减少操作 少做调整 静观 安心持有 耐心持有 不必频繁操作 避免频繁操作 持仓不动 仓位不动 持股 维持仓位 保持仓位 仓位不变 维持不变 保持不变 原样 现状 少动 不动 不必多动 不用动 少操作 \
        按兵不动 观望 观察 继续观察 拿着 拿住 留着 保留 继续持有 继续拿着 继续保持 以持有为主",
    ),
    (
        act(Act::StopLoss),
        "止损 止损位 止损线 止损不能少 止损别含糊 跌穿止损位 止损位失守 止损位一破 止损位跌破 止损位被跌破 跌破止损 跌破止损位 跌破止损线 失守止损位 破止损 破止损位 破了止损 破了止损位 跌破",
    ),
    (
        aside(Aside::Mixed),
        "涨跌不一 有涨有跌 并不同步 方向不一 表现不一 例外 涨跌各半 涨跌参半 并非全线下跌 并非全线上涨 涨跌互现 涨跌互见 涨跌各异 分化 逆势",
    ),
    (aside(Aside::MoreMoved(Greater)), "涨多跌少 涨的多、跌的少 上涨的指数多于下跌的"),
    (aside(Aside::MoreMoved(Less)), "跌多涨少 跌的多、涨的少 下跌的指数多于上涨的"),
    (aside(Aside::Caution), "现金 总仓位 仓位总量 以守为主 防守 防御 整体仓位 总体仓位"),
    (aside(Aside::NewPosition), "新仓 开新仓 建新仓 新开仓位 建仓 开仓 新开仓"),
    (aside(Aside::Risk(1)), "保守"),
    (aside(Aside::Risk(2)), "稳健"),
    (aside(Aside::Risk(3)), "平衡"),
    (aside(Aside::Risk(4)), "积极"),
    (aside(Aside::Risk(5)), "激进"),
    (aside(Aside::Yesterday), "昨天 昨日"),
    (
        Word::Nothing,
        "上一交易日 上个交易日 上一个交易日 前一交易日 前一日 交易日 当日 当天 收盘 截至 主要 趋势 走势 方向 信号 表现 \
        整体 总体 格局 态势 状态 区间 评估 判定 判断 有评分 风险等级 风险偏好 风格 投资者 起见 早上好 早安 建议 注意 留意 记得 别忘了 \
        控制 管住 纪律 执行 严格 严守 顺势 分批 分几次 逐步 一步步 少量 适当 适度 计划 仓位 手里 手头 已有 目前 眼下 现在 本次 当前 \
        虽然 不过 但是 只是 即便 即可 同时 同样 一旦 一些 一点 尽量 比较 相比 其中 方面 以稳为主 为主 为重 时候 暂时 耐心 优先 \
        维持 保持 设置 需要 可以 而言 来看 从趋势 积极参与 涨跌幅 不大 另有 有所 分别 提示 发出 给出 显示 处于 处在 属于 合计 考虑 操作 \
        好转再介入 好转后再介入 好转再进场 好转后再进场 好转再说 好转再考虑 好转后再考虑 好转了再说 等信号好转 等待信号好转 再介入 再进场 \
        明朗再行动 明朗后再行动 明朗再说 明朗再动 等方向明朗 等信号明朗 等待方向明朗 等待信号明朗 再行动 再说 再动 保住本金 偏重 单只过重 \
        信号转好之前 信号好转之前 信号好转前 信号改善再参与 信号明朗 方向明朗 方向清晰 方向明确 信号清楚 信号明确 信号好转 信号改善 再操作 \
        再参与 再考虑 再做决定 再作打算 再做打算 再决定 前一个交易日 前日 单日 低至 高达 数据 回顾 阶段 势头 第一 第二 第三 第四 一并 \
        各位 账户 同步 首要 值得 小量 量要小 太大 因此 因而 因为 所以 需 情况 短期 关注 重点 提醒 严格执行 务必 必须 继续 保持耐心 结论 \
        已经 悠着点 别放得太大 不宜过重 不要太重 不宜太高 收场 收官 想清楚 涨跌 多少 宽裕 确实 适合 节奏 谨慎 稳妥 设定 设立 明确止损 切记 风险 控制风险 注意风险 可适当 一定的",
    ),
];

/// Characters that claim nothing, alone or together.
const FILLER: &str = "的地得了着是为于在有和与及或也而但则虽就请先宜可要须应该按以把将对较比至到上中里之这此个\
    只些点元报收盘幅已现属呈偏还又并且若如等待多留守好定设带想去看共另除外其型下们您你我本总\
    给呢吧啊暂急新告来说很更做作它他那哪每身却然因故即便才刚正被让使用依照据根鉴考虑需求达录\
    拿取评归算称判显示明表体映相关系进处理办遵循执落实操持住控制节放置立提前时间随候静耐心忙\
    赶次第首同样式方向面部位项目足够备充太挺颇许左右单尚眼早安家吗嘛哦啦事紧适合妥当确认真切\
    记醒意议荐结果论见观内头手账户边整计状况态形局格段区范性质类级档价线跟开势信号仓少后行()、:“”\"~";

/// The few opinions that can be put together from filler.
const OPINIONS: [&str; 11] = [
    "看高",
    "看低",
    "看多",
    "看好",
    "做多",
    "多加",
    "加多",
    "全部买",
    "全部卖",
    "全部减",
    "全部加",
];

#[derive(Debug)]
pub struct Clause<'a> {
    pub text: &'a str,
    pub words: Vec<Word>,
    pub begins_sentence: bool,
}

/// A clause ends at a comma, and where a new name follows a claim about another.
pub fn clauses<'a>(text: &'a str, facts: &Facts<'_>) -> Result<Vec<Clause<'a>>, String> {
    let (mut clauses, mut words, mut start, mut at) = (Vec::new(), Vec::new(), 0, 0);
    let mut begins_sentence = true;
    if let Some(opinion) = OPINIONS.iter().find(|opinion| text.contains(*opinion)) {
        return Err(format!("“{opinion}”超出了依据"));
    }
    while let Some(next) = text[at..].chars().next() {
        let found = word_at(text, at, facts);
        let is_stop = found.is_none() && ",;.!".contains(next);
        let has = |is: fn(&Word) -> bool| words.iter().any(is);
        let is_new_subject = matches!(found, Some((Word::Name(_), _)))
            && has(|word| matches!(word, Word::Name(_)))
            && has(|word| matches!(word, Word::Claim(_)));
        if is_stop || is_new_subject {
            clauses.push(Clause {
                text: &text[start..at],
                words: std::mem::take(&mut words),
                begins_sentence,
            });
            (start, begins_sentence) = (at + usize::from(is_stop), is_stop && ".!".contains(next));
        }
        match found {
            Some((word, length)) => {
                words.push(word);
                at += length;
            }
            None if is_stop || FILLER.contains(next) => at += next.len_utf8(),
            None => {
                return Err(format!(
                    "“{}”里有无法核实的说法",
                    String::from_iter(text[at..].chars().take(8))
                ));
            }
        }
    }
    clauses.push(Clause { text: &text[start..], words, begins_sentence });
    Ok(clauses)
}

/// The word that begins at `at`, and its length.
fn word_at(text: &str, at: usize, facts: &Facts<'_>) -> Option<(Word, usize)> {
    let (before, rest) = text.split_at(at);
    let names = facts.things.iter().enumerate().flat_map(|(index, thing)| {
        thing.names.iter().map(move |name| (Word::Name(index), name.as_str()))
    });
    let known = VOCABULARY.iter().flat_map(|&(word, spellings)| {
        spellings.split_whitespace().map(move |spelling| (word, spelling))
    });
    // After 为 or a score these three name a signal. Otherwise they are advice.
    let names_signal = before
        .ends_with(|c: char| "为是由从属于成到持分入:".contains(c) || c.is_ascii_digit())
        || (before.ends_with(',') && rest.chars().nth(2).is_none_or(|next| ",.;".contains(next)));
    let bare = [("买入", Buy, Act::Add), ("持有", Hold, Act::Keep), ("卖出", Sell, Act::Reduce)];
    let bare = bare.map(|(spelling, signal, advice)| {
        (if names_signal { claim(Claim::Signal(signal)) } else { act(advice) }, spelling)
    });

    let spelled = known.chain(bare).chain(names).filter(|(_, spelling)| rest.starts_with(spelling));
    let found = figure(rest)
        .into_iter()
        .chain(spelled.map(|(word, spelling)| (word, spelling.len())))
        .max_by_key(|&(_, length)| length)?;
    // 还要涨 is a forecast, though each word of it is known.
    let is_forecast = matches!(found.0, Word::Claim(Claim::Moved(_) | Claim::Turned))
        && before.ends_with(['要', '可', '将', '该', '看', '待', '还', '能', '续', '应', '后']);
    (!is_forecast).then_some(found)
}

/// A number, in digits or in Chinese, with what its unit makes of it.
fn figure(text: &str) -> Option<(Word, usize)> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        let number =
            r"(\d+(?:\.\d+)?|[零〇一二两三四五六七八九十百千]+(?:点[零〇一二三四五六七八九]+)?)";
        let unit = "(%|分|点|元|只|个|大|涨|跌|日均线|日|级|)";
        let pattern = format!(
            r"^(?:(?:(\d{{4}})年)?{number}月{number}[日号]|(?:周|星期)(.)|(百分之|风险等级为?|近|[+-]|){number}{unit})"
        );
        Regex::new(&pattern).expect("a valid pattern")
    });
    let parts = FIGURE.captures(text)?;
    let part = |group| parts.get(group).map_or("", |found| found.as_str());
    let whole = |group| usize::try_from(number(part(group)).filter(Decimal::is_integer)?).ok();
    let small = |group| i8::try_from(whole(group)?).ok();
    let word = match (part(5), part(7)) {
        _ if !part(2).is_empty() => {
            aside(Aside::Date(part(1).parse().unwrap_or(0), small(2)?, small(3)?))
        }
        _ if !part(4).is_empty() => aside(Aside::Weekday(small(4)?)),
        ("百分之", "") | ("", "%") => claim(Claim::Percent(number(part(6))?, None)),
        (sign @ ("+" | "-"), "%") => {
            claim(Claim::Percent(number(part(6))?, Some(if sign == "+" { Greater } else { Less })))
        }
        ("风险等级" | "风险等级为", "" | "级") => {
            aside(Aside::Risk(small(6)?.cast_unsigned()))
        }
        ("近", "日") => aside(Aside::Days(Topic::Momentum, whole(6)?)),
        ("", "日均线") => aside(Aside::Days(Topic::Mean, whole(6)?)),
        ("", "只" | "个" | "大") => Word::Share(Share::Count(whole(6)?)),
        ("", way @ ("涨" | "跌")) if whole(6).is_some_and(|count| count < 5) => {
            aside(Aside::Tally(whole(6)?, if way == "涨" { Greater } else { Less }))
        }
        // In 由69涨到71 the unit is the next word.
        ("", "涨" | "跌") => return Some((claim(Claim::Score(number(part(6))?)), part(6).len())),
        ("", "" | "分") if !part(6).contains(['.', '点']) => {
            claim(Claim::Score(number(part(6))?))
        }
        ("", "" | "点" | "元") => claim(Claim::Price(number(part(6))?)),
        _ => return None,
    };
    Some((word, parts[0].len()))
}

fn number(text: &str) -> Option<Decimal> {
    if text.is_ascii() {
        return parse_decimal(text);
    }
    let digit = |c: char| {
        ["零〇", "一", "二两", "三", "四", "五", "六", "七", "八", "九"]
            .iter()
            .position(|forms| forms.contains(c))
    };
    let (whole, fraction) = text.split_once('点').unwrap_or((text, ""));
    let (mut total, mut pending) = (0, None);
    for c in whole.chars() {
        match "十百千".chars().position(|unit| unit == c) {
            Some(power) => total += pending.take().unwrap_or(1) * 10_usize.pow(power as u32 + 1),
            // 七八 is "seven or eight", which is no figure.
            None if pending.is_some_and(|last| last != 0) => return None,
            None => pending = digit(c),
        }
    }
    let fraction: String =
        fraction.chars().filter_map(digit).map(|digit| digit.to_string()).collect();
    parse_decimal(&format!("{}.{fraction}0", total + pending.unwrap_or(0)))
}
