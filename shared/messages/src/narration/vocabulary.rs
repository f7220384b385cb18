//! Every word that a narration may use. To let more true sentences pass, add words here, and run
//! the labelled narrations in `tests/e2e`.

use std::cmp::Ordering::{Equal, Greater, Less};

use panqian_quant::signal::Direction::{Buy, Hold, Sell};

use super::facts::{InstrumentRole, MARKET};
use super::words::{AdvisedAction, Aside, Claim, Rank, Share, Topic, Word};

pub const fn claim(claim: Claim) -> Word {
    Word::Claim(claim)
}

pub const fn act(act: AdvisedAction) -> Word {
    claim(Claim::Act(act))
}

pub const fn aside(aside: Aside) -> Word {
    claim(Claim::Aside(aside))
}

/// The longest match wins.
pub const VOCABULARY: &[(Word, &str)] = &[
    (Word::Name(MARKET), "大盘 市场 沪深两市 两市 A股"),
    (Word::Group(InstrumentRole::Index), "指数 股指 各大指数"),
    (Word::Group(InstrumentRole::Holding), "标的 品种 股票 个股 持仓 组合"),
    (
        Word::Share(Share::All),
        "均 都 全线 两者 二者 三者 也都 全都 全部 全数 悉数 集体 双双 一同 一起 一齐 齐 携手 同属 同为 皆 普遍 普 各 清一色",
    ),
    (Word::Share(Share::Most), "多数 大多 占多数 居多 多只 大多数 大部分 多半"),
    (Word::Share(Share::Rest), "其余 其他 其它 剩下 余下 剩余"),
    (Word::Share(Share::Only), "唯一 唯一一个 唯一一只 仅有 只有 唯有 唯独 独自 仅"),
    (
        Word::Not,
        "不 未 没 无 无一 摆脱 暂无 暂缓 缓 缓一缓 放一放 等等再说 脱离 走出 并非 不是 不算 尚未 切勿 不要 不建议 不着急 不必着急 不用赶 没到 未到 未达 别 勿 莫 没有 没能 未能 不再 不必 不用 无需 无须 不宜 不急于 不急 避免 谈不上 算不上",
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
        "跌 没跟上 没有跟上 下跌 降 低 掉 下移 回撤 走跌 下降 回落 下滑 下挫 下行 走低 收低 降低 回调 绿 飘绿 绿盘 低于 滑落 落",
    ),
    (claim(Claim::Moved(Equal)), "持平 平盘 收平"),
    (claim(Claim::Slight), "小幅 微 小 窄幅 温和 略 略有 略微 轻微 微幅 稍"),
    (claim(Claim::Among(1, Rank::Largest)), "最大 居首 领涨 领跌 领先 最多 最深 涨得最多 跌得最多"),
    (claim(Claim::Among(2, Rank::Largest)), "居前 靠前 较大 紧随其后"),
    (claim(Claim::Among(1, Rank::Best)), "最高 最强 表现最好 表现最佳 最佳"),
    (claim(Claim::Among(1, Rank::Worst)), "最低 最弱 最差 垫底"),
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
        "转为 转成 转 升级为 降级为 调为 改 有变 有变化 有变动 转入 降为 升为 换 变 调整为 下调为 上调为 改为 变为 变成 变化 变动 改变",
    ),
    (
        claim(Claim::Still),
        "仍 仍然 仍未摆脱 未摆脱 未能摆脱 延续 尚未走出 未走出 没有解除 未解除 仍旧 依旧 依然 还是",
    ),
    (claim(Claim::Unchanged), "不变 未变 没变 未改变 未变化 一致 相同 一样 未改"),
    (
        claim(Claim::Unscored),
        "暂无评分 没有评分 无评分 不作评分 不评分 不参与评分 没有走势和评分 无走势和评分",
    ),
    (claim(Claim::CashLike), "货币基金 与现金相当 相当于现金 视同现金"),
    (act(AdvisedAction::Add), "加 加仓 加码 追加 出手 捡便宜 增持 补 补仓 介入 参与 进场"),
    (act(AdvisedAction::Chase), "追 再追高 追高 追涨 抄底"),
    (
        act(AdvisedAction::Reduce),
        "减 减仓 减持 卖 往下减 减少仓位 降仓 降低仓位 仓位降 降下来 仓位降下来",
    ),
    (
        act(AdvisedAction::Keep),
        "现有仓位 原有仓位 不必多操作 不用多操作 不增不减 不必调整 只持有 持有即可 持有为宜 多看少动 持仓观望 原仓位 原状 照旧 宜静不宜动 不宜多动 不用调整 无需调整 不作调整 不做调整 暂不调整 先别加减 放着 拿着等 继续拿 持有为主 \
        以不变为宜 暂不行动 暂不操作 减少操作 少做调整 静观 安心持有 耐心持有 不必频繁操作 避免频繁操作 持仓不动 仓位不动 持股 维持仓位 保持仓位 仓位不变 仓位维持不变 仓位保持不变 原样 现状 少动 不动 不必多动 不用动 少操作 \
        按兵不动 观望 观察 继续观察 拿着 拿住 留着 保留 继续持有 继续拿着 继续保持 以持有为主",
    ),
    (
        act(AdvisedAction::StopLoss),
        "止损 止损位 止损线 止损不能少 止损别含糊 跌穿止损位 止损位失守 止损位一破 止损位跌破 止损位被跌破 跌破止损 跌破止损位 跌破止损线 失守止损位 破止损 破止损位 破了止损 破了止损位 跌破",
    ),
    (
        aside(Aside::Mixed),
        "涨跌不一 有涨有跌 分化明显 并不同步 方向不一 表现不一 例外 涨跌各半 涨跌参半 并非全线下跌 并非全线上涨 涨跌互现 涨跌互见 涨跌各异 分化 逆势",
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
        保住本金 单只过重 最后 其次 尽管 不宜过急 过急 通过 一是 二是 三是 四是 做法 做法相同 盯住 波动不大 \
        定好 设好 就好 为好 做好 控制好 守好 带好 您好 进行 放在 拿到 多留 留多 较多 多备 买入信号方面 持有信号方面 卖出信号方面 加仓方面 减仓方面 持有方面 出现 本期 好在 不少 为宜 更为 总的来说 总之 综合 适时 前一个交易日 前日 单日 低至 高达 数据 回顾 阶段 势头 第一 第二 第三 第四 一并 \
        各位 账户 同步 首要 值得 小量 量要小 太大 因此 因而 因为 所以 需 情况 短期 关注 重点 提醒 严格执行 务必 必须 继续 保持耐心 结论 \
        已经 悠着点 别放得太大 不宜过重 不要太重 不宜太高 收场 收官 想清楚 涨跌 多少 宽裕 确实 适合 节奏 谨慎 稳妥 设定 设立 明确止损 切记 风险 控制风险 注意风险 可适当 一定的",
    ),
];

/// Characters that claim nothing, alone or together.
pub const FILLER: &str = "的地得了着是为于在有和与及或也而但则虽就请先宜可要须应该按以把对较比至到上中里之这此个只\
    些点元报收盘幅已现属呈偏还又并且若如等待留守定设带想去看共另除外其型下们您你我本总给呢吧\
    啊暂急新告来说做作它他那哪每身却然因故即便才刚正被让使用依照据根鉴考虑需求达录度占取评归\
    算称判显示明表体映相关系处理办遵循执落实操持住控制节置立提前时间随候静耐忙赶次第首同样式\
    方向面部位项目足够备充太挺颇许左右单尚眼早安家吗嘛哦啦事紧适合妥当确认真切记醒意议荐结果\
    论见观内头手账户边整计状况态形局格段区范性质类级档价线跟开势号仓后行()、:“”\"~";

/// Opinions and comparisons that can be put together from known words, and cannot be checked.
pub const OPINIONS: &str =
    "看高 看低 可以上 全部买 全部卖 全部减 全部加 没有风险 无风险 没风险 风险不大";
