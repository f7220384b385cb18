//! Instruments that resolve on a new install, before the full directory is fetched.

/// A symbol, its official name, and the short names that mean nothing else.
///
/// Where an index shares its digits with a stock, both are here, since a bare code means the stock.
pub const WELL_KNOWN: &str = "\
000001.SH 上证指数 上证综指 沪指 大盘
399001.SZ 深证成指 深成指
399006.SZ 创业板指 创指
000300.SH 沪深300 沪深300指数
000016.SH 上证50
000688.SH 科创50
000852.SH 中证1000
000905.SH 中证500
899050.BJ 北证50
000001.SZ 平安银行
000002.SZ 万科A 万科
000016.SZ 深康佳A
000333.SZ 美的集团 美的
000568.SZ 泸州老窖
000651.SZ 格力电器 格力
000688.SZ 国城矿业
000852.SZ 石化机械
000858.SZ 五粮液
000905.SZ 厦门港务
002415.SZ 海康威视 海康
002475.SZ 立讯精密 立讯
002594.SZ 比亚迪
300059.SZ 东方财富 东财
300124.SZ 汇川技术
300750.SZ 宁德时代 宁德 宁王
300760.SZ 迈瑞医疗 迈瑞
600000.SH 浦发银行 浦发
600028.SH 中国石化 中石化
600030.SH 中信证券
600036.SH 招商银行 招行
600276.SH 恒瑞医药 恒瑞
600519.SH 贵州茅台 茅台
600809.SH 山西汾酒 汾酒
600887.SH 伊利股份 伊利
600900.SH 长江电力
600941.SH 中国移动
601012.SH 隆基绿能
601088.SH 中国神华 神华
601166.SH 兴业银行
601288.SH 农业银行 农行
601318.SH 中国平安
601328.SH 交通银行 交行
601398.SH 工商银行 工行
601628.SH 中国人寿
601857.SH 中国石油 中石油
601899.SH 紫金矿业
601939.SH 建设银行 建行
601988.SH 中国银行 中行
603259.SH 药明康德
688981.SH 中芯国际 中芯
159915.SZ 创业板ETF易方达
159919.SZ 沪深300ETF嘉实
159920.SZ 恒生ETF华夏
510050.SH 上证50ETF华夏
510300.SH 沪深300ETF华泰柏瑞
510500.SH 中证500ETF南方
510880.SH 红利ETF华泰柏瑞
511260.SH 十年国债ETF国泰
511880.SH 银华日利ETF 银华日利
511990.SH 华宝添益ETF 华宝添益
512480.SH 半导体ETF国联安
512800.SH 银行ETF华宝
512880.SH 证券ETF国泰
513100.SH 纳指ETF国泰
513500.SH 标普500ETF博时
518880.SH 黄金ETF华安
588000.SH 科创50ETF华夏
000001.OF 华夏成长混合
005827.OF 易方达蓝筹精选混合
110022.OF 易方达消费行业股票
BTC-USDT 比特币 BTC
ETH-USDT 以太坊 ETH
";
