//! Amounts as people write them: `$12.50`, `1.5M tokens`, `20 credits`, `3 risk points`.
//!
//! All arithmetic is on integers, so nothing is lost between the text and the ledger.

use std::fmt;

use crate::{Amount, Count, SignedAmount, Unit};

/// A dollar is 100,000,000 microcents.
const DOLLAR_DECIMALS: u32 = 8;

/// Letters that may follow a number, and the zeros that each stands for.
const MAGNITUDES: [(char, u32); 4] = [('T', 12), ('B', 9), ('M', 6), ('k', 3)];

const EXAMPLES: &str = "$12.50, 12.50 USD, 1.5M tokens, 20 credits or 3 risk points";

/// Reads an amount that is not negative. A bare number is in `default_unit`, and counts dollars
/// if that is [`Unit::UsdMicrocents`]. A unit in the text wins, so compare the one returned.
pub fn parse(text: &str, default_unit: Option<Unit>) -> Result<(Unit, i64), String> {
    let text = text.trim();
    let unsigned = text.trim_start_matches('$').trim_start();
    if unsigned.starts_with('-') {
        return Err("must not be negative".into());
    }
    let has_dollar_sign = text.starts_with('$');
    let is_numeric = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',' | '_');
    let (number, suffix) =
        unsigned.split_at(unsigned.find(|c| !is_numeric(c)).unwrap_or(unsigned.len()));
    let unreadable = || format!("must be an amount such as {EXAMPLES}");
    if !number.contains(|c: char| c.is_ascii_digit()) {
        return Err(unreadable());
    }
    if suffix.trim_start().starts_with(|c: char| c.is_ascii_digit()) {
        return Err("must have no space between its digits: 1,200.50".into());
    }
    let (zeros, named) = read_suffix(suffix).ok_or_else(unreadable)?;
    let (unit, decimals) = match (has_dollar_sign, named, default_unit) {
        (true, None | Some(DOLLARS), _) => DOLLARS,
        (true, Some(_), _) => return Err("has both a dollar sign and another unit".into()),
        (false, Some(named), _) => named,
        (false, None, Some(Unit::UsdMicrocents)) => DOLLARS,
        (false, None, Some(unit)) => (unit, 0),
        (false, None, None) => return Err(format!("needs a unit, as in {EXAMPLES}")),
    };
    let (whole, fraction) = read_digits(number)?;
    let Some(padding) = ((decimals + zeros) as usize).checked_sub(fraction.len()) else {
        return Err(format!("must be a multiple of {}", display(unit, 1)));
    };
    let amount = format!("0{whole}{fraction}{}", "0".repeat(padding)).parse();
    Ok((unit, amount.map_err(|_| format!("must be at most {}", display(unit, i64::MAX)))?))
}

/// As [`parse`], of a text that must name its unit.
pub fn parse_amount(text: &str) -> Result<Amount, String> {
    let (unit, amount) = parse(text, None)?;
    Ok(Amount { unit, amount: Count::new(amount).expect("no sign is read") })
}

impl fmt::Display for SignedAmount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&display(self.unit, self.amount))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unit.of(self.amount.get()).fmt(f)
    }
}

/// The exact amount, which [`parse`] reads back unless it is negative.
pub fn display(unit: Unit, amount: i64) -> String {
    written(unit, amount < 0, amount.unsigned_abs())
}

/// The exact amount for a spreadsheet: dollars, or the unit's own count, and nothing but the number.
pub fn plain(unit: Unit, amount: i128) -> String {
    format!("{}{}", sign(amount < 0), number(unit, amount.unsigned_abs()).replace(',', ""))
}

/// What a [`plain`] number counts.
pub fn plain_unit(unit: Unit) -> String {
    if unit == Unit::UsdMicrocents { "USD".into() } else { format!("{}s", noun(unit)) }
}

/// For tables and charts. Dollars are rounded to the cent, or below ten cents to two digits, so
/// that no amount looks like zero. Other units are exact below a million, and then `1.23M tokens`.
pub fn rounded(unit: Unit, amount: i64) -> String {
    let size = amount.unsigned_abs();
    let to_nearest = |step: u64| (size + step / 2) / step * step;
    let digits = size.checked_ilog10().map_or(0, |log| log + 1);
    if unit == Unit::UsdMicrocents {
        let dropped = digits.saturating_sub(2).min(DOLLAR_DECIMALS - 2);
        return written(unit, amount < 0, to_nearest(10_u64.pow(dropped)));
    }
    let three_digits = to_nearest(10_u64.pow(digits.saturating_sub(3)));
    match MAGNITUDES.iter().find(|(_, zeros)| three_digits >= 10_u64.pow(*zeros)) {
        Some((letter, zeros)) if digits > 6 => {
            let number = decimal(three_digits.into(), *zeros, 0);
            format!("{}{number}{letter} {}s", sign(amount < 0), noun(unit))
        }
        _ => display(unit, amount),
    }
}

/// A unit, and how many decimals of the written number make one of it.
type Denomination = (Unit, u32);

const DOLLARS: Denomination = (Unit::UsdMicrocents, DOLLAR_DECIMALS);

/// The zeros of the magnitude, and the unit if one is named.
fn read_suffix(suffix: &str) -> Option<(u32, Option<Denomination>)> {
    let words = suffix.to_ascii_lowercase().replace(|c: char| c.is_whitespace() || c == '_', "");
    let magnitudes = MAGNITUDES.iter().filter_map(|(letter, zeros)| {
        Some((*zeros, words.strip_prefix(letter.to_ascii_lowercase())?))
    });
    [(0, &*words)].into_iter().chain(magnitudes).find_map(|(zeros, name)| {
        let named = match name.strip_suffix('s').unwrap_or(name) {
            _ if name.is_empty() => return Some((zeros, None)),
            "usd" | "dollar" => DOLLARS,
            "microcent" | "usdmicrocent" => (Unit::UsdMicrocents, 0),
            "token" => (Unit::Tokens, 0),
            "credit" => (Unit::Credits, 0),
            "riskpoint" => (Unit::RiskPoints, 0),
            _ => return None,
        };
        Some((zeros, Some(named)))
    })
}

/// The digits before the point, and those after it without trailing zeros.
fn read_digits(number: &str) -> Result<(String, &str), String> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if is_ambiguous(whole, fraction) {
        let small = number.strip_suffix('0').map_or(format!("{number}0"), String::from);
        return Err(format!("{number} is ambiguous: write {whole},{fraction} or {small}"));
    }
    let groups: Vec<_> = whole.split([',', '_']).collect();
    // Much of the world writes one and a half as 1,5 or 0,500. Neither may pass for a larger number.
    let in_thousands = groups.len() == 1
        || (begins_thousands(groups[0]) && groups[1..].iter().all(|group| group.len() == 3));
    if in_thousands && fraction.bytes().all(|digit| digit.is_ascii_digit()) {
        Ok((groups.concat(), fraction.trim_end_matches('0')))
    } else {
        Err("must have a point before decimals and commas only between thousands: 1,200.50".into())
    }
}

fn begins_thousands(digits: &str) -> bool {
    (1..=3).contains(&digits.len()) && !digits.starts_with('0')
}

/// Much of the world writes a thousand as 1.000, so such a number is neither read nor written.
fn is_ambiguous(whole: &str, fraction: &str) -> bool {
    begins_thousands(whole) && fraction.len() == 3
}

fn written(unit: Unit, negative: bool, size: u64) -> String {
    let (sign, number) = (sign(negative), number(unit, size.into()));
    match unit {
        Unit::UsdMicrocents => format!("{sign}${number}"),
        _ if size == 1 => format!("{sign}1 {}", noun(unit)),
        _ => format!("{sign}{number} {}s", noun(unit)),
    }
}

fn number(unit: Unit, size: u128) -> String {
    if unit == Unit::UsdMicrocents {
        decimal(size, DOLLAR_DECIMALS, 2)
    } else {
        decimal(size, 0, 0)
    }
}

/// `size / 10^decimals`, with commas between thousands and at least `shown` decimals.
fn decimal(size: u128, decimals: u32, shown: usize) -> String {
    let digits = format!("{size:0width$}", width = decimals as usize + 1);
    let (whole, fraction) = digits.split_at(digits.len() - decimals as usize);
    let mut text = whole.to_owned();
    for at in (1..whole.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    match format!("{:0<shown$}", fraction.trim_end_matches('0')) {
        fraction if fraction.is_empty() => text,
        fraction if is_ambiguous(whole, &fraction) => format!("{text}.{fraction}0"),
        fraction => format!("{text}.{fraction}"),
    }
}

fn sign(negative: bool) -> &'static str {
    if negative { "-" } else { "" }
}

fn noun(unit: Unit) -> &'static str {
    match unit {
        Unit::UsdMicrocents => "microcent",
        Unit::Tokens => "token",
        Unit::Credits => "credit",
        Unit::RiskPoints => "risk point",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::Unit::*;

    #[test]
    fn amounts_are_read_exactly() {
        for (text, unit, amount) in [
            ("$12.50", UsdMicrocents, 1_250_000_000),
            (" $ 1,200.5 USD ", UsdMicrocents, 120_050_000_000),
            ("0.07usd", UsdMicrocents, 7_000_000),
            ("$.000000010", UsdMicrocents, 1),
            ("$0.125", UsdMicrocents, 12_500_000),
            ("$1.1250", UsdMicrocents, 112_500_000),
            ("$1,000.125", UsdMicrocents, 100_012_500_000),
            ("$2k", UsdMicrocents, 200_000_000_000),
            ("5 USD_MICROCENTS", UsdMicrocents, 5),
            ("5 microcents", UsdMicrocents, 5),
            ("1.5M tokens", Tokens, 1_500_000),
            ("1_000TOKENS", Tokens, 1_000),
            ("1 credit", Credits, 1),
            ("3 risk points", RiskPoints, 3),
        ] {
            assert_eq!(parse(text, None), Ok((unit, amount)), "{text}");
        }
    }

    #[test]
    fn a_bare_number_is_in_the_default_unit() {
        assert_eq!(parse("5", Some(UsdMicrocents)), Ok((UsdMicrocents, 500_000_000)));
        assert_eq!(parse("5k", Some(Tokens)), Ok((Tokens, 5_000)));
        assert_eq!(parse("$5", Some(Tokens)), Ok((UsdMicrocents, 500_000_000)));
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (text, cause) in [
            ("", "such as"),
            ("$.", "such as"),
            ("5 euros", "such as"),
            ("1e3 tokens", "such as"),
            ("5", "needs a unit"),
            ("-$5", "negative"),
            ("$-5", "negative"),
            ("$5 tokens", "both"),
            ("$1,50", "commas"),
            ("$0,500", "commas"),
            ("$1.000,50", "commas"),
            ("200.000 tokens", "ambiguous: write 200,000 or 200.00"),
            ("$1.000", "ambiguous"),
            ("$1.125", "write 1,125 or 1.1250"),
            ("1.500k credits", "ambiguous"),
            ("200\u{a0}000 tokens", "no space"),
            ("1.5 tokens", "multiple of 1 token"),
            ("$0.000000001", "multiple of $0.00000001"),
            ("$92233720368.54775808", "at most $92,233,720,368.54775807"),
        ] {
            let refusal = parse(text, None).unwrap_err();
            assert!(refusal.contains(cause), "{text}: {refusal}");
        }
    }

    #[test]
    fn amounts_are_shown_exactly_or_rounded() {
        for (unit, amount, exact, short) in [
            (UsdMicrocents, 0, "$0.00", "$0.00"),
            (UsdMicrocents, 1, "$0.00000001", "$0.00000001"),
            (UsdMicrocents, 423_456, "$0.00423456", "$0.0042"),
            (UsdMicrocents, -12_500_000, "-$0.125", "-$0.13"),
            (UsdMicrocents, 112_500_000, "$1.1250", "$1.13"),
            (UsdMicrocents, 99_999_999_999, "$999.99999999", "$1,000.00"),
            (UsdMicrocents, i64::MIN, "-$92,233,720,368.54775808", "-$92,233,720,368.55"),
            (Tokens, 999_999, "999,999 tokens", "999,999 tokens"),
            (Tokens, 1_234_567, "1,234,567 tokens", "1.23M tokens"),
            (Credits, -999_999_999, "-999,999,999 credits", "-1B credits"),
            (RiskPoints, 1, "1 risk point", "1 risk point"),
        ] {
            assert_eq!((&*display(unit, amount), &*rounded(unit, amount)), (exact, short));
        }
    }

    #[test]
    fn a_spreadsheet_gets_the_number_alone() {
        assert_eq!(plain(UsdMicrocents, -123_450_000_000), "-1234.50");
        assert_eq!(plain(UsdMicrocents, 112_500_000), "1.1250");
        assert_eq!(plain(Tokens, 1 << 64), "18446744073709551616");
    }

    proptest! {
        #![proptest_config(Config {
            cases: 2_000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn what_is_shown_reads_back(unit in select(Unit::ALL), bits: i64, shift in 0..63) {
            let amount = (bits & i64::MAX) >> shift;
            prop_assert_eq!(parse(&display(unit, amount), None), Ok((unit, amount)));
            // Halved, so that rounding up stays in range.
            let (_, near) = parse(&rounded(unit, amount / 2), None).unwrap();
            prop_assert!(near.abs_diff(amount / 2) <= amount as u64 / 40, "{near}");
        }

        #[test]
        fn any_text_is_read_or_refused(
            text in "[$ -]{0,2}[0-9.,_]{0,24} ?[kMBT]?(usd|tokens|risk points|\\PC{0,3})",
            default_unit in prop::option::of(select(Unit::ALL)),
        ) {
            if let Ok((unit, amount)) = parse(&text, default_unit) {
                prop_assert!(amount >= 0);
                prop_assert_eq!(parse(&display(unit, amount), None), Ok((unit, amount)));
            }
        }
    }
}
