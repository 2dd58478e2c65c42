//! Files and settings as people save them.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::cases::{assert_same, objects_of};
use crate::support::site::{Parts, Site};

fn as_saved_on_windows(text: &str) -> String {
    format!("\u{feff}\r\n# Café\r\n{}\r\n\r\n", text.replace('\n', "  \r\n"))
}

fn make_settings_untidy(folder: &mut Folder) {
    for (name, value) in &mut folder.environment {
        if name.contains("KUBECONFIG") || name == "RACKWRIGHT_LAB_URL" {
            continue;
        }
        let slash = if name.ends_with("R_URL") || name.ends_with("API_URL") { "/" } else { "" };
        *value = format!(" {value}{slash}\r\n");
    }
    let kubeconfig = folder.setting("KUBECONFIG");
    folder.write(kubeconfig, as_saved_on_windows(&folder.read(kubeconfig)));
}

/// As `kubectl get` prints several objects.
fn list_of(items: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "List", "items": items, "metadata": {"resourceVersion": ""}})
}

#[test]
fn files_and_settings_as_people_save_them_give_the_clean_result() {
    for backend in ["netris", "nico"] {
        let clean = Site::empty(Parts::Simulated, backend, |_, _| {});
        clean.run_all(&["cluster"]);

        let mut site = Site::empty(Parts::Simulated, backend, |_, _| {});
        make_settings_untidy(&mut site.folder);
        let mut order = site.order();
        order["metadata"]["managedFields"] =
            json!([{"manager": "kubectl", "fieldsV1": {"f:spec": {".": {}}}, "time": "2026-01-01T00:00:00Z"}]);
        let variables = site.folder.write("vars.yml", as_saved_on_windows("cluster_state: ' Present '\nnote: é"));
        let run = |text: String| {
            let resource = site.folder.write("order", text);
            site.folder.rackwright(&["run", "cluster", "-e", &format!("@{variables}"), "--resource", &resource])
        };
        run(as_saved_on_windows(&serde_yaml::to_string(&list_of(json!([order]))).unwrap())).succeeds();
        assert_same(&objects_of(&site), &objects_of(&clean), backend);
        run(format!("\u{feff}{order:#}\r\n").replace("  ", "\t")).succeeds().says("changed=0");
        run(list_of(json!([order, order])).to_string()).exits(1).says("is a list of 2 objects");
    }
    let folder = Folder::new();
    let site = folder.write("site.yml", as_saved_on_windows(include_str!("../../../inventories/demo-site.yml")));
    folder
        .rackwright(&["plan", "attach", "--site", &site, "--resource", "ExternalIPAttachment/shop", "-n", "osac"])
        .succeeds()
        .says("+ NAT rule shop-dnat");
    let utf16: Vec<u8> = "\u{feff}a: b".encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder
        .run_tasks("- debug:", &["-e", &format!("@{}", folder.write("utf16.yml", utf16))])
        .exits(1)
        .says("utf16.yml is not UTF-8 text");
}
