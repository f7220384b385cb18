//! The knowledge base, from the owner's files to Dify's retrieval API.

use reqwest::Method;
use serde_json::{Value, json};

use crate::mcp::send;
use crate::support::Home;

#[test]
fn the_owners_file_is_found_in_any_encoding_until_it_is_removed() {
    let (home, folder) = (Home::new(), tempfile::tempdir().unwrap());
    let (notes, image) = (folder.path().join("家规.txt"), folder.path().join("photo.png"));
    std::fs::write(
        &notes,
        encoding_rs::GBK.encode("我们家的教育金只买国债，不买股票。\r\n每年元旦检查一次。").0,
    )
    .unwrap();
    std::fs::write(&image, b"\x89PNG\0\0").unwrap();
    let best =
        || home.json(r#"call search_knowledge {"query":"教育金怎么安排"}"#)["passages"][0].clone();

    let both = home.run(&format!("knowledge add {} {}", notes.display(), image.display()));
    assert!(both.err.contains("不是文本文件") && best().is_null(), "{both:?}");
    home.ok(&format!("knowledge add {}", notes.display()));
    assert_eq!(
        (&best()["source"], &best()["content"]),
        (&json!("家规.txt"), &json!("我们家的教育金只买国债，不买股票。\n每年元旦检查一次。"))
    );
    home.ok("knowledge remove 家规.txt");
    assert!(best().is_null());
}

#[tokio::test]
async fn retrieval_answers_as_dify_expects() {
    let home = Home::new();
    home.ok("user set me");
    let (token, (_server, url)) =
        (home.ok("token create dify --delegate --scope read"), home.serve());
    let url = url.replace("/mcp", "/v1/retrieval");
    let ask = async |id: &str, top_k: u32, threshold: f64| {
        let setting = json!({"top_k": top_k, "score_threshold": threshold});
        let body = json!({"retrieval_setting": setting, "query": "基金的赎回费", "knowledge_id": id, "metadata_condition": null});
        send(Method::POST, &url, &token, &body).await
    };
    let records = ask("panqian", 3, 0.0).await.1["records"].take();
    let scores: Vec<_> = records
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["score"].as_f64().unwrap())
        .collect();
    assert!(
        scores.len() == 3 && scores.is_sorted_by(|a, b| a >= b) && scores[0] < 1.0,
        "{scores:?}"
    );
    assert_eq!(
        (&records[0]["title"], &records[0]["metadata"]),
        (&json!("基金的申购费和赎回费"), &json!({"source": "盘前"}))
    );
    assert_eq!(ask("panqian", 100, scores[0]).await.1["records"], json!([records[0]]));

    let (status, refusal) = ask("other", 3, 0.0).await;
    assert_eq!((status, &refusal["error_code"]), (400, &json!(2001)));
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let on_saving: Value =
        client.post(&url).bearer_auth(&token).send().await.unwrap().json().await.unwrap();
    assert_eq!(on_saving, json!({"records": []}));
}
