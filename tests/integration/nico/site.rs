//! A site on NICo, and tasks for it.

use serde_json::Value;

use crate::support::Ran;
use crate::support::site::{Parts, Site};

/// The management VPC's id.
pub const MANAGEMENT: &str = "33333333-3333-3333-3333-333333333333";

pub fn site_with(adjust: impl FnOnce(&mut Value)) -> Site {
    Site::empty(Parts::Simulated, "nico", |site, _| adjust(&mut site["nico"]))
}

/// Uses every module once, under its `nvidia.bare_metal` name.
pub fn use_the_modules(site: &Site) -> Ran {
    let tasks = r#"
        - environment: {NVIDIA_BMM_API_PATH_PREFIX: nico}
          vars:
            site: "{{ lookup('env', 'NVIDIA_BMM_SITE_ID') }}"
            block_id: "{{ lookup('env', 'NVIDIA_BMM_DEFAULT_IP_BLOCK_ID') }}"
          block:
            - nvidia.bare_metal.vpc:
                name: blue
                site_id: "{{ site }}"
                network_virtualization_type: FNN
                labels: {keep_me: a}
              register: vpc
            - nvidia.bare_metal.vpc: {name: blue, site_id: "{{ site }}", description: changed, labels: {more: b}}
              register: described
            - nvidia.bare_metal.vpc_prefix:
                name: blue-hosts
                vpc_id: "{{ vpc.resource.id }}"
                ip_block_id: "{{ block_id }}"
                prefix_length: 30
              register: prefix
            - nvidia.bare_metal.vpc_peering:
                vpc1_id: "{{ vpc.resource.id }}"
                vpc2_id: "{{ management }}"
                site_id: "{{ site }}"
              loop: [1, 2]
              register: peered
            - {nvidia.bare_metal.instance_type_info: {site_id: "{{ site }}"}, register: types}
            - nvidia.bare_metal.instance:
                name: blue-1
                tenant_id: "{{ vpc.resource.tenant_id }}"
                vpc_id: "{{ vpc.resource.id }}"
                instance_type_id: "{{ types.resources[0].id }}"
                ipxe_script: '#!ipxe'
                user_data: "hostname:   blue\n"
                ssh_key_group_ids: [""]
                interfaces: [{vpc_prefix_id: "{{ prefix.resource.id }}", is_physical: true}]
              register: instance
            - nvidia.bare_metal.instance: {id: "{{ instance.resource.id }}", description: renamed, trigger_reboot: true}
            - nvidia.bare_metal.instance: {id: "{{ instance.resource.id }}", user_data: "hostname: blue"}
              register: rewritten
            - nvidia.bare_metal.instance: {id: "{{ instance.resource.id }}", reboot_with_custom_ipxe: true}
              register: refused
              ignore_errors: true
            - {nvidia.bare_metal.instance_info: {vpc_id: "{{ vpc.resource.id }}"}, register: listed}
            - assert:
                that:
                  - described.resource.labels.keep_me == 'a' and described is changed
                  - described.resource.description == 'changed'
                  - prefix.resource.prefix == '10.50.0.0/30'
                  - peered.results | map(attribute='changed') == [true, false]
                  - rewritten is not changed and refused is failed
                  - instance.resource.status == 'Ready'
                  - listed.resources[0].interfaces[0].mac_address is string
            - nvidia.bare_metal.instance: {name: blue-1, state: absent}
            - nvidia.bare_metal.vpc_peering: {id: "{{ peered.results[0].resource.id }}", state: absent}
            - nvidia.bare_metal.vpc_prefix: {id: "{{ prefix.resource.id }}", state: absent}
            - nvidia.bare_metal.vpc: {name: blue, site_id: "{{ site }}", state: absent}
    "#;
    site.folder.run_tasks(tasks, &["-e", &format!("management={MANAGEMENT}")])
}
