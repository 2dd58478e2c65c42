//! The file systems that are mounted from a device or a server.

use rackwright_core::value::{Map, map};

use super::disks::uuid_of;
use super::survey::Survey;

pub fn mounts(survey: &Survey<'_>) -> Vec<Map> {
    let sources = survey.rows("findmnt --list --noheadings --notruncate --output TARGET,SOURCE");
    let mut mounts: Vec<Map> = Vec::new();
    for row in survey.rows("mounts") {
        let [device, point, kind, options, dump, pass] = row[..] else { continue };
        if !survey.has(&format!("size {point}")) || kind == "none" {
            continue;
        }
        // findmnt gives the part of a file system that is bound in brackets.
        let is_bound =
            sources.iter().any(|row| matches!(row[..], [at, source] if at == point && source.ends_with(']')));
        let mut mount = map! {
            "mount" => unescaped(point),
            "device" => unescaped(device),
            "fstype" => kind,
            "options" => if is_bound && !options.contains("bind") { format!("{options},bind") } else { options.into() },
            "dump" => dump.parse::<i64>().ok(),
            "passno" => pass.parse::<i64>().ok(),
            "uuid" => uuid_of(survey, device).unwrap_or("N/A"),
        };
        mount.extend(usage(survey.text(&format!("size {point}"))));
        // A later mount hides an earlier one at the same place.
        mounts.retain(|earlier| earlier.get("mount") != mount.get("mount"));
        mounts.push(mount);
    }
    mounts
}

fn usage(printed: &str) -> Map {
    let numbers: Vec<i128> =
        printed.split(' ').filter_map(|number| number.parse::<u64>().ok()).map(Into::into).collect();
    let [block_size, unit, blocks, free_blocks, inodes, free_inodes] = numbers[..] else {
        return map! { "note" => "Could not get extra information" };
    };
    map! {
        "size_total" => unit.saturating_mul(blocks),
        "size_available" => unit.saturating_mul(free_blocks),
        "block_size" => block_size,
        "block_total" => blocks,
        "block_available" => free_blocks,
        "block_used" => blocks - free_blocks,
        "inode_total" => inodes,
        "inode_available" => free_inodes,
        "inode_used" => inodes - free_inodes,
    }
}

/// The kernel writes these four characters in octal.
fn unescaped(field: &str) -> String {
    field.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n").replace(r"\134", r"\")
}
