use std::io::Read;
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;
use tokio::time::timeout;

use super::{FILES_MAX, call, connect, serve_with_few_files};
use crate::support::Home;

const HALF_A_HEADER: &str = "GET /healthz HTTP/1.1\r\nHost: loc";
const A_WHOLE_REQUEST: &str = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n";
const HALF_A_BODY: &str = "POST /console/sign-in HTTP/1.1\r\nHost: localhost\r\n\
    Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 100\r\n\r\nkey=";

fn is_closed_soon(mut stream: TcpStream) -> bool {
    stream.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
    stream.read_to_end(&mut Vec::new()).is_ok()
}

#[test]
fn a_connection_that_sends_no_whole_header_is_closed() {
    let home = Home::new();
    let (_server, url) = home.serve();
    let (silent, unfinished) = (connect(&url, ""), connect(&url, HALF_A_HEADER));
    assert!(is_closed_soon(silent) && is_closed_soon(unfinished));
}

#[tokio::test]
async fn stalled_connections_make_room_for_a_real_client() {
    let home = Home::new();
    home.ok("user set me");
    let token = home.ok("token create agent --scope read");
    let (_server, url) = Home::serve_by(&mut serve_with_few_files(&home));
    for sent in ["", HALF_A_HEADER, A_WHOLE_REQUEST, HALF_A_BODY] {
        let _stalled = Vec::from_iter((0..FILES_MAX + 6).map(|_| connect(&url, sent)));
        // Sooner than any timeout would close them.
        let answer = timeout(Duration::from_secs(8), call(&url, &token, "get_profile", json!({})));
        assert_eq!(answer.await.expect(sent)["user_id"], "me");
    }
}
