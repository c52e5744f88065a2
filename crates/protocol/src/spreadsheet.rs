/// Puts an apostrophe before what a spreadsheet would run as a formula. Some also begin a new cell
/// at a semicolon or a tab.
pub fn spreadsheet_text(cell: &str) -> String {
    let defuse = |part: &str| {
        let runs = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        [if runs { "'" } else { "" }, part].concat()
    };
    cell.split_inclusive([';', '\t', '\r', '\n']).map(defuse).collect()
}
