//! Charts in SVG. Sizes are attributes in percent, so they need no inline style and text keeps its
//! size at any width.

use cyclesd_protocol::{Unit, money};
use maud::{Markup, html};

use super::show;

fn percent(share: f64) -> String {
    format!("{:.2}%", share.clamp(0.0, 1.0) * 100.0)
}

/// A bar filled to `share`, and more faintly for `pending` beyond that.
pub(crate) fn meter(tone: &str, share: f64, pending: f64) -> Markup {
    html! {
        svg class={ "meter " (tone) } aria-hidden="true" {
            rect.pending width=(percent(share + pending)) height="100%" {}
            rect width=(percent(share)) height="100%" {}
        }
    }
}

/// The first of 2, 4, 6, 8, 10, 20 and so on to reach `most`, so that its half is round too.
fn axis_top(most: i64) -> i64 {
    let power = 10_i64.pow(most.max(1).ilog10());
    let mut tops = [2, 4, 6, 8, 10].into_iter().map(|step| power.saturating_mul(step));
    tops.find(|&top| top >= most).unwrap_or(most)
}

/// One column for each labelled amount, in order. Where refunds outweigh spend, it hangs below zero.
pub(crate) fn columns(unit: Unit, amounts: &[(String, i64)], none: &str) -> Markup {
    let size = |amount: i64| amount.saturating_abs();
    let Some((peak, most)) = amounts.iter().max_by_key(|it| size(it.1)).filter(|it| it.1 != 0)
    else {
        return super::empty(none);
    };
    let end = |sign: i64| match amounts.iter().any(|it| it.1.signum() == sign) {
        true => sign * axis_top(size(*most)),
        false => 0,
    };
    let (top, bottom, slot) = (end(1), end(-1), 1.0 / amounts.len() as f64);
    let depth = |amount: i64| (top as f64 - amount as f64) / (top as f64 - bottom as f64);
    let summary =
        format!("Spend over time. The largest was {} at {peak}.", money::rounded(unit, *most));
    let step = amounts.len().div_ceil(8);
    html! {
        div.chart role="img" aria-label=(summary) {
            div.scale { @for mark in [top, (top + bottom) / 2, bottom] {
                span { (money::rounded(unit, mark)) }
            } }
            svg.plot {
                @for y in ["0%", "50%", "100%"] { line x2="100%" y1=(y) y2=(y) {} }
                @for (index, (label, amount)) in amounts.iter().enumerate() {
                    @let (upper, lower) = (depth(*amount.max(&0)), depth(*amount.min(&0)));
                    rect x=(percent((index as f64 + 0.12) * slot)) width=(percent(slot * 0.76))
                        y=(percent(upper)) height=(percent(lower - upper)) rx="2" {
                        title { (label) ": " (money::rounded(unit, *amount)) }
                    }
                }
            }
            svg.ticks { @for (index, (label, _)) in amounts.iter().enumerate().step_by(step) {
                text x=(percent((index as f64 + 0.5) * slot)) y="16" { (label) }
            } }
        }
    }
}

/// Labelled amounts as bars, measured against the largest.
pub(crate) fn ranking(
    amounts: &[(Markup, i64)],
    show: impl Fn(i64) -> Markup,
    none: &str,
) -> Markup {
    let Some(most) = amounts.iter().map(|(_, amount)| *amount).max() else {
        return super::empty(none);
    };
    html! {
        ol.ranking { @for (label, amount) in amounts { li {
            span { (label) } (show(*amount))
            (meter("info", *amount as f64 / most.max(1) as f64, 0.0))
        } } }
    }
}

pub(crate) struct Slice {
    pub label: String,
    pub count: i64,
    pub address: String,
}

pub(crate) fn donut(title: &str, slices: &[Slice]) -> Markup {
    let total: i64 = slices.iter().map(|slice| slice.count).sum();
    let share = |count: i64| count as f64 * 100.0 / total.max(1) as f64;
    let ring = html! {
        div.donut {
            svg viewBox="0 0 40 40" aria-hidden="true" {
                circle.track cx="20" cy="20" r="17" {}
                @for (index, slice) in slices.iter().enumerate() {
                    @let before = share(slices[..index].iter().map(|it| it.count).sum());
                    circle class={ "series-" (index) } cx="20" cy="20" r="17" pathLength="100"
                        stroke-dasharray=(format!("0 {before:.2} {:.2} 100", share(slice.count))) {}
                }
            }
            ul {
                @for (index, slice) in slices.iter().enumerate().filter(|it| it.1.count > 0) {
                    li class={ "series-" (index) } {
                        a href=(slice.address) { (slice.label) } span {
                            (show::grouped(slice.count))
                        }
                    }
                }
                @if total == 0 { li.muted { "None" } }
            }
        }
    };
    super::card(title, show::grouped(total), ring)
}
