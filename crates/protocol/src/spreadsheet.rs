/// Puts an apostrophe before what a spreadsheet would run as a formula. Some also begin a new cell
/// at a semicolon or a tab.
pub fn spreadsheet_text(cell: &str) -> String {
    let is_number = |it: &str| it.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if cell.strip_prefix('-').is_some_and(|it| !it.is_empty() && is_number(it)) {
        return cell.into();
    }
    let defuse = |part: &str| {
        let runs = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        [if runs { "'" } else { "" }, part].concat()
    };
    cell.split_inclusive([';', '\t', '\r', '\n']).map(defuse).collect()
}
