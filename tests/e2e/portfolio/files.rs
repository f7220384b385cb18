//! One statement, saved in many ways, and then damaged at random.

use panqian_service::portfolio::Upload;
use serde_json::json;

use crate::support::World;

const TRADES: &str = "成交日期,证券代码,证券名称,操作,成交数量,发生金额,资金余额,合同编号
2026-02-27,,,银行转证券,0,50000.00,50000.00,
2026-03-02,000002,万科A,证券买入,1000,-7005.07,42994.93,1
2026-03-02,000002,万科A,证券卖出,400,2893.52,45888.45,2
2026-03-03,204001,GC001,融券回购,100,-10000.10,35888.35,3
2026-03-04,204001,GC001,融券购回,100,10000.50,45888.85,3
";

const PADDED: &str = "人民币: 余额:900.00  可用:200.00  参考市值:650.00  资产:850.00
--------------------------------------

证券代码    证券名称    证券数量    成本价    当前价
000002      万  科Ａ    100.00                6.5000
";

async fn read(world: &World, bytes: &[u8]) -> Result<String, String> {
    let upload = Upload { bytes, account: None, date: None };
    let read = world
        .app
        .portfolios
        .preview_import(&"me".parse().unwrap(), upload)
        .await
        .map_err(|why| why.message)?;
    let held = read
        .holdings
        .iter()
        .map(|it| format!("{} {} {} @{}; ", it.symbol, it.name, it.shares, json!(it.cost)));
    Ok(format!("{}{}", held.collect::<String>(), json!(read.cash)))
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let world = World::at("2026-03-09 08:42").await;
    let (header, rows) = TRADES.split_once('\n').unwrap();
    let newest_first = format!("{header}\n{}", rows.lines().rev().collect::<Vec<_>>().join("\n"));
    let as_formulas =
        TRADES.replace("000002", "=\"000002\"").replace(',', "\t").replace('\n', "\t\r\n");
    let utf16 =
        format!("\u{FEFF}{as_formulas}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 10] = [
        TRADES.into(),
        encoding_rs::GB18030.encode(&as_formulas).0.into(),
        utf16,
        newest_first.into(),
        TRADES.replace("2026-03-02", "46083").replace("2026-03-03", "20260303.0").into(),
        format!("{TRADES}5,,合计,,,45888.85\n打印时间：三月,1\n")
            .replace("-7005.07", "7005.07-")
            .into(),
        TRADES.replace('\n', "\r").into(),
        TRADES.replace("000002", "2").replace("2026-03-0", "2026/3/").into(),
        TRADES.replace(',', ";").replace("-7005.07", "(7,005.07)").into(),
        format!("对账单 \"三月\n\n{TRADES},,,\n{header}\n合计,,,,,45888.85\n数据仅供参考\n").into(),
    ];
    for form in forms {
        let expected = "000002.SZ 万科A 600 @7.00506667; 45888.85";
        assert_eq!(
            read(&world, &form).await.as_deref(),
            Ok(expected),
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
    assert_eq!(
        read(&world, PADDED.as_bytes()).await.as_deref(),
        Ok("000002.SZ 万科A 100 @null; 200")
    );
}

#[tokio::test]
async fn a_damaged_file_is_read_or_refused_and_never_panics() {
    const PIECES: [&str; 14] = [
        "\"",
        ",",
        "\n",
        "-",
        "9999999999999",
        "99999999999999999999999999",
        ".",
        "0.00000001",
        "<tr><td>",
        "（",
        " ",
        "0",
        "卖出",
        "现金",
    ];
    let world = World::at("2026-03-09 08:42").await;
    let holdings = "代码,名称,份额,成本,价格,市值\n600036,招商银行,900,35000,42,37800\n113052.SH,兴业转债,1,100,121,1210\n";
    let (mut random, mut refused) = (fastrand::Rng::with_seed(920), 0);
    for round in 0..3_000 {
        let mut bytes = Vec::from([TRADES, PADDED, holdings][round % 3]);
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            let cut = at..bytes.len().min(at + random.usize(..4));
            bytes.splice(cut, PIECES[random.usize(..PIECES.len())].bytes());
        }
        refused += usize::from(read(&world, &bytes).await.is_err());
    }
    assert!((300..2_900).contains(&refused), "{refused}");
}
