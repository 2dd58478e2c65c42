//! The modules of `nvidia.bare_metal`.

use super::site::{site_with, use_the_modules};

#[test]
fn answers_to_the_nvidia_modules_names_and_results() {
    let site = site_with(|_| {});
    use_the_modules(&site).succeeds();
    assert_eq!(site.names_in("nico", "vpc"), ["management"]);
}
