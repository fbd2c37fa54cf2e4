//! Each API's requests, replies and errors.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

fn message(blocks: Value, stop_reason: &str) -> Reply {
    Reply::json(200, &json!({"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop_reason}))
}

fn anthropic_error(status: u16, kind: &str, message: &str) -> Reply {
    Reply::json(status, &json!({"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_1"}))
}

fn openai_error(status: u16, code: &str, message: &str) -> Reply {
    let error = json!({"message": message, "type": "invalid_request_error", "param": null, "code": code});
    Reply::json(status, &json!({"error": error}))
}

fn keys(value: &Value) -> Vec<&String> {
    value.as_object().unwrap().keys().collect()
}

fn answer() -> String {
    json!({"claims": [claim("It is unused.")]}).to_string()
}

#[test]
fn anthropic_gets_its_own_request_and_an_overload_is_retried() {
    let was_asked = AtomicBool::new(false);
    let model = server(move |_| match was_asked.swap(true, Ordering::SeqCst) {
        false => anthropic_error(529, "overloaded_error", "Overloaded"),
        true => {
            message(json!([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": answer()}]), "end_turn")
        }
    });
    let inquest = with_model(Inquest::new(), "anthropic", model.url(), "");
    let report = on_demo(&account_agent(), &inquest);
    assert_eq!(kept(&report), ["It is unused."]);
    assert_eq!(step(&report, "review")["evidence"].as_array().unwrap().len(), 2);
    assert_replays(&inquest, &report);

    let request = &model.requests()[1];
    let headers = [&request.headers["x-api-key"], &request.headers["anthropic-version"]];
    assert_eq!((request.path.as_str(), headers.map(String::as_str)), ("/v1/messages", [KEY, "2023-06-01"]));
    let body = body(request);
    assert_eq!(keys(&body), ["model", "max_tokens", "system", "messages", "output_config"]);
    assert_eq!(body["output_config"]["format"]["type"], "json_schema");
    assert_eq!(body["output_config"]["format"]["schema"]["additionalProperties"], false);
}

#[test]
fn a_compatible_server_gets_its_own_request_and_may_fence_its_answer() {
    let model = server(|_| completion(&format!("Here:\n```json\n{}\n```", answer())));
    let inquest = with_model(Inquest::new(), "openai", &format!("{}/v1/", model.url()), "max_output_tokens = 99");
    assert_eq!(kept(&on_demo(&account_agent(), &inquest)), ["It is unused."]);
    let request = &model.requests()[0];
    assert_eq!([&request.path, &request.headers["authorization"]], ["/v1/chat/completions", &format!("Bearer {KEY}")]);
    let body = body(request);
    assert_eq!(keys(&body), ["model", "max_completion_tokens", "messages", "response_format"]);
    assert_eq!(body["max_completion_tokens"], 99);
    assert_eq!(body["response_format"]["json_schema"]["strict"], true);
}

#[test]
fn every_unusable_reply_is_named_and_leaves_the_report_standing() {
    let text = json!([{"type": "text", "text": answer()}]);
    let choice =
        |message, reason| Reply::json(200, &json!({"choices": [{"message": message, "finish_reason": reason}]}));
    for (provider, reply, reason, tries) in [
        ("anthropic", anthropic_error(400, "invalid_request_error", "messages: too long"), "messages: too long", 1),
        ("anthropic", anthropic_error(401, "authentication_error", KEY), "401 (authentication_error): [redacted]", 1),
        ("anthropic", anthropic_error(429, "rate_limit_error", "Wait").with_header("retry-after", "900"), "429", 1),
        ("anthropic", message(text.clone(), "refusal"), "declined", 1),
        ("anthropic", message(text.clone(), "max_tokens"), "limit of tokens", 1),
        ("anthropic", message(text, "model_context_window_exceeded"), "context window", 1),
        ("openai", openai_error(401, "invalid_api_key", &format!("Bad key {KEY}")), "Bad key [redacted]", 1),
        ("openai", openai_error(429, "insufficient_quota", "Pay"), "insufficient_quota", 1),
        ("openai", Reply::text(502, "<html>"), "HTTP 502", 3),
        ("openai", choice(json!({"content": null, "refusal": "No"}), "stop"), "declined", 1),
        ("openai", choice(json!({"content": answer()}), "content_filter"), "declined", 1),
        ("openai", choice(json!({"content": "{"}), "length"), "limit of tokens", 1),
        ("openai", choice(json!({"content": null, "tool_calls": [{}]}), "tool_calls"), "holds no answer", 1),
        ("openai", completion("} {"), "not a list of claims", 1),
    ] {
        let model = server(move |_| reply.clone());
        let inquest = with_model(Inquest::new(), provider, model.url(), "");
        let report = assert_stands(&inquest, &account_agent(), reason);
        assert_eq!(model.requests().len(), tries, "{reason}");
        assert!(!inquest.read(&inquest.export(&report)).contains(KEY));
    }
}
