//! Who runs a tool decides whether a call has a bound. A tool that the caller runs ends the call.
//! One that the provider runs feeds the model again, any number of times.

use std::borrow::Cow;

use super::{Json, Read, Request, push_within};
use crate::Refusal;

const MAX_TOOLS: usize = 10_000;
const MAX_ADVISORS: usize = 8;

/// For the hidden prompt of a tool that the provider defines. Anthropic's `memory` takes about 1,400.
const SUPPLIED_TOOL: u64 = 2_048;

/// For a family of them, such as those that drive a browser.
pub(super) const SUPPLIED_TOOLSET: u64 = 16_384;

pub(super) enum Runner {
    Caller { supplied_tokens: u64 },
    Provider,
}

#[derive(Default)]
struct Tool<'a> {
    kind: Option<Cow<'a, str>>,
    name: Option<Cow<'a, str>>,
    model: Option<Cow<'a, str>>,
    executes_at_caller: bool,
    has_container: bool,
}

impl<'a> Request<'a> {
    pub(super) fn tool_list(&mut self, json: &mut Json<'a>) -> Read {
        json.each(&mut |json| {
            let mut tool = Tool::default();
            let (span, ()) = json
                .spanned(|json| json.object(|json, key| self.tool_member(&mut tool, json, key)))?;
            self.input.largest_tool_bytes = self.input.largest_tool_bytes.max(span.len() as u64);

            let kind = tool.kind.take().unwrap_or("function".into());
            if kind == "namespace" {
                return Ok(());
            }
            let runner = runner(undated(&kind), &tool);
            if let Some(model) = tool.model.filter(|_| undated(&kind) == "advisor") {
                push_within(&mut self.advisors, model, MAX_ADVISORS, "advisors")?;
            }
            self.add_tool(tool.name.unwrap_or(kind.clone()), &kind, runner)
        })
    }

    pub(super) fn add_tool(
        &mut self,
        name: Cow<'a, str>,
        kind: &str,
        runner: Option<Runner>,
    ) -> Read {
        match runner {
            Some(Runner::Caller { supplied_tokens }) => {
                self.input.supplied_tokens += supplied_tokens
            }
            Some(Runner::Provider) => self.runs_at_provider(kind),
            None => return Err(Refusal::UnknownTool(Refusal::quoted(kind))),
        }
        push_within(&mut self.tools, name, MAX_TOOLS, "tools")
    }

    fn tool_member(&mut self, tool: &mut Tool<'a>, json: &mut Json<'a>, key: &str) -> Read {
        match key {
            "type" => tool.kind = json.name("the type of a tool")?,
            "name" | "function" | "custom" => {
                let name =
                    if key == "name" { json.text() } else { json.member("name", Json::text) }?;
                // A policy would check one name, and the provider might use the other.
                if name.is_some() && tool.name.is_some() && name != tool.name {
                    return Err(Refusal::Field { field: "a tool", expected: "given one name" });
                }
                tool.name = name.or(tool.name.take());
            }
            "model" => tool.model = json.text()?,
            "execution" => tool.executes_at_caller = json.text()?.as_deref() == Some("client"),
            "environment" => {
                let kind = json.member("type", Json::text)?;
                tool.has_container = kind.is_some_and(|kind| kind != "local");
            }
            "tools" => self.tool_list(json)?,
            "cache_control" => self.cache_setting(json)?,
            _ => json.skip()?,
        }
        Ok(())
    }
}

/// A type without its version: `bash_20250124`, or `web_search_2025_08_26`.
fn undated(kind: &str) -> &str {
    let is_version = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    kind.split_once("_20").filter(|(_, rest)| is_version(rest)).map_or(kind, |(name, _)| name)
}

#[rustfmt::skip]
fn runner(kind: &str, tool: &Tool) -> Option<Runner> {
    let supplied_tokens = match kind {
        "function" | "custom" => 0,
        "apply_patch" | "bash" | "local_shell" | "memory" | "text_editor" | "wait" => SUPPLIED_TOOL,
        "shell" if !tool.has_container => SUPPLIED_TOOL,
        "tool_search" | "video_read" if tool.executes_at_caller => SUPPLIED_TOOL,
        "browser_toolset" | "computer" | "computer_toolset" | "computer_use_preview" => SUPPLIED_TOOLSET,
        "advisor" | "browser_search" | "clock" | "code_execution" | "code_interpreter"
        | "file_search" | "image_generation" | "mcp" | "mcp_toolset" | "programmatic_tool_calling"
        | "shell" | "tool_search" | "tool_search_tool_bm25" | "tool_search_tool_regex"
        | "video_read" | "web_fetch" | "web_search" | "web_search_preview" => {
            return Some(Runner::Provider);
        }
        _ => return kind.starts_with("openrouter:").then_some(Runner::Provider),
    };
    Some(Runner::Caller { supplied_tokens })
}
