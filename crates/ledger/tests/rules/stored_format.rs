//! Key hashes and fingerprints outlive the binary that wrote them. If one of these changes, a retry
//! across an upgrade is charged twice or refused: fix the code, never the expected value.

use serde_json::json;

use crate::world::stored_hashes;

#[test]
fn key_hashes_and_fingerprints_never_change() {
    let subject = json!({
        "tenant": "acme", "workspace": "w", "app": "a", "workflow": "f", "agent": "Bot",
        "toolset": "t", "dimensions": {"run": "1"},
    });
    let action = json!({"kind": "llm", "name": "chat", "tags": ["b", "a"]});
    let amount = json!({"unit": "TOKENS", "amount": 9_007_199_254_740_993_i64});
    let metadata = json!({"z": 1.5, "a": ["é", null]});
    let metrics = json!({
        "tokens_input": 1, "tokens_output": 2, "latency_ms": 3, "model_version": "m",
        "custom": metadata,
    });
    for (kind, mut body, expected) in [
        (
            "decide",
            json!({
                "subject": subject, "action": action, "estimate": amount, "metadata": metadata,
            }),
            "2bef45142748a27a 7f1ff6d4d1a0a9f6afbf3aa0a3edfbe6",
        ),
        (
            "reserve",
            json!({"subject": subject, "action": action, "estimate": amount}),
            "44c23a0483bcd5a3 63eecec26f4e56d9abdb97b037d7d082",
        ),
        (
            "reserve",
            json!({
                "subject": subject, "action": action, "estimate": amount, "ttl_ms": 2000,
                "grace_period_ms": 0, "overage_policy": "REJECT", "dry_run": true,
                "metadata": metadata,
            }),
            "44c23a0483bcd5a3 ae662856954d9478ab5c8661a5733a56",
        ),
        (
            "event",
            json!({
                "subject": subject, "action": action, "actual": amount,
                "overage_policy": "REJECT", "metrics": metrics, "client_time_ms": 4,
                "metadata": metadata,
            }),
            "8c6a87c9ff47925e e85e6fce93184c9eb060247d22cbe289",
        ),
        (
            "commit",
            json!({"actual": amount, "metrics": metrics, "metadata": metadata}),
            "a1217863e6e1547a 1e645f07033b08924c35fb6951e0c2b5",
        ),
        ("commit", json!({"actual": amount}), "a1217863e6e1547a b44d031cdbcea8e620c78495af408fd6"),
        ("release", json!({"reason": "done"}), "a1217863e6e1547a 66e3c63c8c8df11c36acfc5ab22acf57"),
        (
            "extend",
            json!({"extend_by_ms": 5, "metadata": metadata}),
            "20987c3646a003e8 743292db82bf9ca57744a24f54ca30d5",
        ),
        (
            "fund",
            json!({
                "operation": "RESET_SPENT", "amount": amount, "spent": amount,
                "reason": "new month", "metadata": metadata,
            }),
            "95fd8b0e86390596 7b06ff3aa103890862b14faca1a0e085",
        ),
    ] {
        body["idempotency_key"] = "k".into();
        assert_eq!(stored_hashes(kind, &body), expected, "{kind} {body}");
    }
}
