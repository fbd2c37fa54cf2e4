//! Redirects, retries, limits and proxies.

use std::sync::atomic::{AtomicU32, Ordering};
use std::{thread, time::Duration};

use inquest_tests::{Proxy, Reply, dead_url, step, step_output};
use serde_json::json;

use super::{OTHER, POLICY, agent, assert_failed, getting, installation, paths, run, server};

#[test]
fn each_redirect_is_judged_again_and_is_evidence() {
    let server = server(|request| match request.path.split_once("?to=") {
        Some((_, location)) => Reply::text(302, "moved").with_header("location", location),
        None if request.path == "/v1/loop" => Reply::text(307, "").with_header("location", "loop"),
        None => Reply::text(200, "7"),
    });
    let inquest = installation(&server);
    for (location, phrase) in [
        ("https://cdn.example.com/v1", "does not declare the host"),
        ("/admin", "the path is not one"),
        ("/v1/../admin", "the path is not one"),
        ("http://api.example.com/v1", "must start with https://"),
        (&dead_url().replace("http", "https"), "no user, password or port"),
    ] {
        assert_failed(&run(&inquest, &getting(&format!("/v1?to={location}")), &[]), phrase);
    }
    assert_eq!(server.requests().len(), 5);
    assert_failed(&run(&inquest, &getting("/v1/loop"), &[]), "more than 3 redirects");

    let mut moved =
        agent(json!({"url": "https://api.example.com/v1?to=//CDN.example.com./new", "headers": {"x-a": "b"}}));
    moved["permissions"]["web"][OTHER] = json!({});
    let report = run(&inquest, &moved, &[]);
    assert_eq!(step_output(&report, "read")["value"], "7");
    assert_eq!(step(&report, "read")["evidence"], json!(["e1", "e2"]));
    let last = server.requests().pop().unwrap();
    assert_eq!((last.headers["host"].as_str(), last.headers.get("x-a")), (OTHER, None));
}

#[test]
fn a_rate_limit_is_waited_out_as_often_as_the_policy_says() {
    let tries = AtomicU32::new(0);
    let server = server(move |request| match request.path.as_str() {
        "/v1/tomorrow" => Reply::text(429, "").with_header("retry-after", "86400"),
        "/v1/down" => Reply::text(503, ""),
        _ if tries.fetch_add(1, Ordering::SeqCst) == 0 => Reply::text(429, "slow down"),
        _ => Reply::text(200, "7"),
    });
    let inquest = installation(&server).with_policy("[web]\n'api.example.com' = { retries = 1 }");
    let report = run(&inquest, &getting("/v1/busy"), &[]);
    assert_eq!(step_output(&report, "read")["value"], "7");
    assert_eq!([&report["usage"]["calls"], &report["usage"]["requests"]], [1, 2]);
    assert!(inquest.read(&inquest.export(&report)).contains("slow down"), "the refusal is kept too");
    assert_failed(&run(&inquest, &getting("/v1/tomorrow"), &[]), "HTTP 429");
    assert_failed(&run(&inquest, &getting("/v1/down"), &[]), "HTTP 503");
    assert_eq!(paths(&server)[2..], ["/v1/tomorrow", "/v1/down", "/v1/down"]);
}

#[test]
fn the_hosts_rate_and_the_runs_limits_hold_requests_back() {
    let mut two = getting("/v1/a");
    two["permissions"]["limits"] = json!({"time": "3s"});
    let second = json!({"id": "second", "tool": "web.request", "with": {"url": "https://api.example.com/v1/b"}});
    two["steps"].as_array_mut().unwrap().insert(0, second);
    for (policy, phrase) in [
        ("[web]\n'api.example.com' = { requests_per_minute = 1 }".to_owned(), "time limit of 3s ran out"),
        (format!("limits.requests = 1\n{POLICY}"), "limit of 1 requests"),
    ] {
        let server = server(|_| Reply::text(200, "7"));
        assert_failed(&run(&installation(&server).with_policy(&policy), &two, &[]), phrase);
        assert_eq!(paths(&server), ["/v1/b"]);
    }
}

#[test]
fn a_huge_or_slow_reply_fails_its_step() {
    let server = server(|request| {
        if request.path == "/v1/slow" {
            thread::sleep(Duration::from_secs(10));
        }
        Reply::text(200, " ".repeat(4 << 20) + "1")
    });
    let (inquest, mut slow) = (installation(&server), getting("/v1/slow"));
    assert_failed(&run(&inquest, &getting("/v1/huge"), &[]), "larger than 4194304 bytes");
    slow["permissions"]["limits"] = json!({"time": "500ms"});
    assert_failed(&run(&inquest, &slow, &[]), "time limit");
}

#[test]
fn proxy_variables_are_ignored() {
    let (server, proxy) = (server(|_| Reply::text(200, "7")), Proxy::with_hook("", |_| Reply::text(403, "")));
    let variables = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let inquest =
        variables.into_iter().fold(installation(&server), |inquest, name| inquest.with_env(name, proxy.url()));
    assert_eq!(run(&inquest, &getting("/v1"), &[])["status"], "complete");
    assert!(proxy.requests().is_empty());
}
