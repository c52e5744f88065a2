//! Text from tenants and agents, made safe to print on one line.

/// Starts an escape sequence, breaks a line, or reorders the text around it.
fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out active characters as JSON and TOML do, so text in either format keeps its meaning.
pub fn inert(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => spelled.push_str("\\n"),
            _ if is_active(c) => spelled.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => spelled.push(c),
        }
    }
    spelled
}
