//! The words for a [`Difference`] between the device, which is its first side, and the host.

use crate::diagnostic::text::count;
use crate::layout::{Difference, Leaf};

/// How many members are shown before the first that differs, and from it on.
const BEFORE: usize = 3;
const AFTER: usize = 5;

/// `side` is such as "on the device".
pub(super) fn fact(difference: &Difference<'_>, side: &str) -> String {
    let [device, host] = [0, 1].map(|which| difference.leaves[which].get(difference.first[which]));
    let place = |leaf: &Leaf<'_>| format!("`{}` at offset {}", leaf.type_name, leaf.offset);
    match (device, host) {
        (Some(device), Some(host)) if device.path.is_empty() && host.path.is_empty() => format!(
            "it is `{}` of {} {side}, and `{}` of {} on the host",
            device.type_name,
            count(device.size, "byte"),
            host.type_name,
            host.size
        ),
        (Some(device), Some(host)) if (device.offset, device.type_name) == (host.offset, host.type_name) => {
            format!("member `{}` has {} {side}, and {} on the host", device.path, count(device.size, "byte"), host.size)
        }
        (Some(device), Some(host)) => {
            let subject = if device.path.is_empty() { "it".to_owned() } else { format!("member `{}`", device.path) };
            format!("{subject} is {} {side}, and {} on the host", place(device), place(host))
        }
        (Some(only), None) => format!("member `{}`, {}, exists only {side}", only.path, place(only)),
        (None, Some(only)) => format!("member `{}`, {}, exists only on the host", only.path, place(only)),
        (None, None) => {
            format!("it has {} {side}, and {} on the host", count(difference.sizes[0], "byte"), difference.sizes[1])
        }
    }
}

/// The members around the first that differs, which is marked.
pub(super) fn table(difference: &Difference<'_>, heading: &str) -> String {
    let before = difference.first[0].min(difference.first[1]).min(BEFORE);
    let [device, host] = [(0, heading), (1, "host")].map(|(which, heading)| {
        let leaves = &difference.leaves[which];
        let from = difference.first[which] - before;
        let mut lines =
            vec![format!("{heading}: {}, {}", difference.type_names[which], count(difference.sizes[which], "byte"))];
        lines.extend((!leaves.is_empty()).then(|| "offset  size".to_owned()));
        let line = |leaf: &Leaf<'_>| {
            format!("{:6}{:6}  {}", leaf.offset, leaf.size, [&leaf.path, leaf.type_name].join(" ").trim())
        };
        lines.extend(leaves.iter().skip(from).take(before + AFTER).map(line));
        lines.extend((leaves.len() > from + before + AFTER).then(|| "   ...".to_owned()));
        lines
    });
    let width = device.iter().map(|line| line.chars().count()).max().unwrap_or(0);
    let row = |index: usize| {
        let [left, right] = [&device, &host].map(|lines| lines.get(index).map_or("", String::as_str));
        format!("{} {left:width$} | {right}", if index == 2 + before { '>' } else { ' ' }).trim_end().to_owned()
    };
    (0..device.len().max(host.len())).map(row).collect::<Vec<_>>().join("\n")
}
