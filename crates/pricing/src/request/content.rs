//! Messages, items and blocks, which OpenAI and Anthropic nest in the same way.

use std::borrow::Cow;

use super::{Json, Read, Request};

/// Encrypted reasoning takes over five bytes for each token that it holds. Anything shorter than
/// this is a handle on what the provider has stored.
const MIN_ENCRYPTED_BYTES: usize = 512;

/// A block's `type` may come last, so it is judged once it has all been read.
#[derive(Default)]
struct Block<'a> {
    kind: Option<Cow<'a, str>>,
    has_role: bool,
    has_id: bool,
    /// The `type` of its `source`.
    source: Option<Cow<'a, str>>,
    data_bytes: usize,
    encrypted_bytes: usize,
}

impl<'a> Request<'a> {
    /// Text, a block, or a list of them.
    pub(super) fn content(&mut self, json: &mut Json<'a>) -> Read {
        json.each(&mut |json| {
            if json.peek() != b'{' {
                return json.skip();
            }
            let mut block = Block::default();
            json.object(|json, key| self.block_member(&mut block, json, key))?;
            self.judge(&block);
            Ok(())
        })
    }

    pub(super) fn cache_setting(&mut self, json: &mut Json<'a>) -> Read {
        let ttl = json.member("ttl", Json::text)?;
        self.input.caches_long |= ttl.is_some_and(|ttl| !matches!(&*ttl, "5m" | "30m"));
        Ok(())
    }

    fn block_member(&mut self, block: &mut Block<'a>, json: &mut Json<'a>, key: &str) -> Read {
        match key {
            "type" => block.kind = json.name("the type of a block")?,
            "role" => block.has_role = json.is_set()?,
            "id" => block.has_id = json.is_set()?,
            "content" | "output" | "tool_references" => self.content(json)?,
            "cache_control" | "prompt_cache_breakpoint" => self.cache_setting(json)?,
            "encrypted_content" => block.encrypted_bytes = json.raw()?.len(),
            "image_url" => block.data_bytes = json.raw()?.len(),
            "source" => json.object(|json, key| match key {
                "type" => json.text().map(|kind| block.source = kind),
                "data" => json.raw().map(|data| block.data_bytes = data.len()),
                "content" => self.content(json),
                _ => json.skip(),
            })?,
            // An earlier answer's audio, by its id.
            "audio" => self.stored(json, key)?,
            // These change the tools or the settings in mid-conversation.
            "tools" => self.tool_list(json)?,
            "tool" => json.object(|json, key| match key {
                "definition" => self.tool_list(json),
                "name" => json.skip().map(|()| self.input.tool_references += 1),
                _ => json.skip(),
            })?,
            "reasoning" => self.reasoning(json)?,
            _ => json.skip()?,
        }
        Ok(())
    }

    fn judge(&mut self, block: &Block) {
        // Some servers take an image that has no type.
        let Some(kind) = block.kind.as_deref().or((block.data_bytes > 0).then_some("image")) else {
            if block.has_id && !block.has_role {
                self.input.add_unseen("item_reference");
            }
            return;
        };
        match kind {
            "image" | "image_url" | "input_image" | "computer_screenshot" => {
                self.input.add_image(block.data_bytes);
            }
            "document" if matches!(block.source.as_deref(), Some("text" | "content")) => {}
            // Without an id there is nothing to look up: Anthropic's summary is in the block.
            "reasoning" | "compaction"
                if block.encrypted_bytes >= MIN_ENCRYPTED_BYTES
                    || (!block.has_id && block.encrypted_bytes <= "null".len()) => {}
            "compaction_trigger" => self.compacts = true,
            "tool_reference" => self.input.tool_references += 1,
            _ if is_text(kind) => {}
            _ => self.input.add_unseen(kind),
        }
    }
}

/// Whether all that the model sees of such a block is in the body.
#[rustfmt::skip]
fn is_text(kind: &str) -> bool {
    matches!(
        kind,
        "text" | "message" | "refusal"
        // Anthropic
        | "thinking" | "redacted_thinking" | "tool_use" | "tool_result" | "search_result"
        | "tool_addition" | "tool_removal" | "fallback" | "server_tool_use"
        | "mcp_tool_use" | "mcp_tool_result"
        | "web_search_tool_result" | "web_search_result" | "web_fetch_tool_result" | "web_fetch_result"
        | "tool_search_tool_result" | "tool_search_tool_search_result"
        // Responses
        | "input_text" | "output_text" | "reasoning_text" | "additional_tools" | "configuration_update"
        | "function_call" | "function_call_output" | "custom_tool_call" | "custom_tool_call_output"
        | "local_shell_call" | "local_shell_call_output" | "shell_call" | "shell_call_output"
        | "apply_patch_call" | "apply_patch_call_output" | "computer_call" | "computer_call_output"
        | "tool_search_call" | "tool_search_output"
    )
}
