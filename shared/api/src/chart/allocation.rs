//! The parts of a whole, as a ring with its legend.

use maud::{Markup, html};

use super::{key, nothing_to_draw};

/// As many as the stylesheet has colours.
const SLICES_MAX: usize = 8;

pub struct AllocationSlice {
    pub name: String,
    pub value: f64,
}

/// Largest first, and the smallest together as the last. Only positive values have a share.
pub fn allocation(title: &str, mut slices: Vec<AllocationSlice>) -> Markup {
    slices.retain(|slice| slice.value.is_finite() && slice.value > 0.0);
    slices.sort_by(|a, b| b.value.total_cmp(&a.value));
    if slices.is_empty() {
        return nothing_to_draw(title);
    }
    let sum = |slices: &[AllocationSlice]| slices.iter().map(|slice| slice.value).sum::<f64>();
    if slices.len() > SLICES_MAX {
        let rest = slices.split_off(SLICES_MAX - 1);
        slices.push(AllocationSlice {
            name: format!("其余 {} 项", rest.len()), value: sum(&rest)
        });
    }
    let percent = |value: f64| 100.0 * value / sum(&slices);
    html! {
        figure.allocation {
            // The circle is 100 around, so a dash's length is a percentage.
            svg viewBox="-20 -20 40 40" role="img" aria-label=(title) {
                @for (index, slice) in slices.iter().enumerate() {
                    circle.{ "s" (index) } r="15.915"
                        stroke-dasharray=(format!("{:.2} 100", percent(slice.value)))
                        transform=(format!("rotate({:.1})", 3.6 * percent(sum(&slices[..index])) - 90.0)) {}
                }
            }
            ul {
                @for (index, slice) in slices.iter().enumerate() {
                    li {
                        (key(&format!("s{index}"), &slice.name)) b {
                            (format!("{:.1}%", percent(slice.value)))
                        }
                    }
                }
            }
        }
    }
}
