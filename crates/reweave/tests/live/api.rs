//! The HTTP API, the health route and the metrics.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use crate::lab::{BRISK, Lab, SERVE, SMALL};

const TOKEN: &str = "a-token-for-this-test";

fn send(address: &str, request: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn get(address: &str, path: &str) -> String {
    send(address, &format!("GET {path} HTTP/1.1\r\n\r\n"))
}

fn post(address: &str, path: &str, token: &str, body: &str) -> String {
    let head = format!("POST {path} HTTP/1.1\r\nAuthorization: Bearer {token}\r\n");
    send(
        address,
        &format!("{head}Content-Length: {}\r\n\r\n{body}", body.len()),
    )
}

fn code(answer: &str) -> &str {
    &answer[9..12]
}

fn address(lab: &Lab) -> String {
    let log = lab.log();
    log.rsplit("http://")
        .next()
        .unwrap()
        .split(' ')
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn anyone_may_read_and_only_the_token_or_the_socket_may_change() {
    let mut lab = Lab::managed(SMALL, "--pause 0", BRISK);
    let drain = r#"{"parts": ["leaf(2,1)"], "reason": "by HTTP"}"#;
    assert_eq!(code(&post(&address(&lab), "/v1/drain", "", drain)), "401");
    assert_eq!(
        fs::metadata(lab.path("state/manager.sock"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o660
    );

    fs::write(lab.path("token"), format!("{TOKEN}\n")).unwrap();
    let guid = lab.fabric.key(lab.part("leaf(2,1)"));
    fs::write(lab.path("names"), format!("{guid} \"rack \\ 7\"\n")).unwrap();
    lab.serve(
        &format!("{SERVE} --pause 0 --token-file token --node-name-map names"),
        BRISK,
    );
    lab.settled(|_| true);
    let address = address(&lab);
    assert_eq!(code(&get(&address, "/health")), "200");
    for wrong in ["", &TOKEN[..8], &format!("{TOKEN}x"), &TOKEN.to_uppercase()] {
        for path in ["/v1/drain", "/v1/restore", "/v1/handover"] {
            assert_eq!(code(&post(&address, path, wrong, drain)), "401");
        }
    }
    assert_eq!(lab.settled(|_| true).drains, []);
    for (answer, expected) in [
        (get(&address, "/v1/drain"), "405"),
        (get(&address, "/nothing"), "404"),
        (get(&address, "/v1/journal?last=many"), "400"),
        (post(&address, "/v1/drain", TOKEN, "{"), "400"),
        (
            post(&address, "/v1/drain", TOKEN, r#"{"parts": ["leaf(2,1)"]}"#),
            "400",
        ),
        (post(&address, "/v1/handover", TOKEN, ""), "409"),
        (
            send(
                &address,
                "POST /v1/drain HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n",
            ),
            "413",
        ),
        (send(&address, "\u{1}\r\n\r\n"), "400"),
    ] {
        assert_eq!(code(&answer), expected, "{answer}");
    }

    // A client that says nothing keeps nobody else waiting.
    let _idle = TcpStream::connect(&address).unwrap();
    assert_eq!(code(&post(&address, "/v1/drain", TOKEN, drain)), "200");
    lab.settled(|status| status.drains[0].in_effect);
    assert_eq!(lab.proved().transit("leaf(2,1)"), 0);
    assert!(get(&address, "/v1/journal?last=50").contains("by HTTP"));
    let metrics = get(&address, "/metrics");
    let drained = format!(
        r#"reweave_out_of_service{{key="{guid}",part="rack \\ 7 [{guid}]",state="drained"}} 1"#
    );
    for line in [
        "reweave_settled 1",
        "reweave_plans_total 1",
        r#"reweave_drains{by="operator"} 1"#,
        &drained,
    ] {
        assert!(
            metrics.lines().any(|found| found == line),
            "no {line} in {metrics}"
        );
    }

    lab.run(&format!(
        "restore leaf(2,1) --manager {address} --token-file token"
    ))
    .exits(0);
    // With no token, the command finds the socket by itself.
    lab.run(&format!("drain leaf(1,1) --reason x --manager {address}"))
        .exits(0);
    assert_eq!(
        lab.run(&format!("status --manager {address} --json"))
            .json()["drains"][0]["reason"],
        "x"
    );
}
