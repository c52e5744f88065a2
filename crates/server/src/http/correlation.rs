//! The two ids that tie a response to its log lines and audit entries.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use cyclesd_engine::events::new_trace_id;
use cyclesd_protocol::admin::is_lowercase_hex;
use uuid::Uuid;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const TRACE_ID: HeaderName = HeaderName::from_static("x-cycles-trace-id");

pub(crate) struct Correlation {
    request_id: HeaderValue,
    trace_id: HeaderValue,
    /// Those of a valid `traceparent`.
    pub trace_flags: Option<u8>,
}

impl Correlation {
    /// A malformed trace header counts as absent.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        let text = |name| headers.get(name).and_then(|value: &HeaderValue| value.to_str().ok());
        let mut buffer = Uuid::encode_buffer();
        let sent = text(HeaderName::from_static("traceparent")).and_then(parse_traceparent);
        let (sent, trace_flags) = sent.unzip();
        let trace_id = sent.or_else(|| text(TRACE_ID).filter(|id| is_id(id, 32)));
        let trace_id =
            trace_id.unwrap_or_else(|| new_trace_id().simple().encode_lower(&mut buffer));
        let header = |id: &str| HeaderValue::from_str(id).expect("hex digits and hyphens");
        Self {
            trace_id: header(trace_id),
            trace_flags,
            // Ordered by time, so that the audit log's index of them grows at one end.
            request_id: header(Uuid::now_v7().hyphenated().encode_lower(&mut buffer)),
        }
    }

    pub fn request_id(&self) -> &str {
        self.request_id.to_str().unwrap_or_default()
    }

    pub fn trace_id(&self) -> &str {
        self.trace_id.to_str().unwrap_or_default()
    }

    pub(super) fn write(&self, headers: &mut HeaderMap) {
        headers.insert(REQUEST_ID, self.request_id.clone());
        headers.insert(TRACE_ID, self.trace_id.clone());
    }
}

/// The trace id and the flags.
fn parse_traceparent(header: &str) -> Option<(&str, u8)> {
    let (trace_id, rest) = header.strip_prefix("00-")?.split_once('-')?;
    let (span_id, flags) = rest.split_once('-')?;
    (is_id(trace_id, 32) && is_id(span_id, 16) && is_lowercase_hex(flags, 2))
        .then_some((trace_id, u8::from_str_radix(flags, 16).ok()?))
}

fn is_id(text: &str, digits: usize) -> bool {
    is_lowercase_hex(text, digits) && text.bytes().any(|digit| digit != b'0')
}
