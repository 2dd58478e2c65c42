//! NICo's kinds of object, and their statuses.

use rackwright_core::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Vpc,
    Prefix,
    Peering,
    Instance,
    InstanceType,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Vpc, Self::Prefix, Self::Peering, Self::Instance, Self::InstanceType];

    pub fn route(self) -> &'static str {
        match self {
            Self::Vpc => "vpc",
            Self::Prefix => "vpc-prefix",
            Self::Peering => "vpc-peering",
            Self::Instance => "instance",
            Self::InstanceType => "instance/type",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Vpc => "VPC",
            Self::Prefix => "VPC prefix",
            Self::Peering => "VPC peering",
            Self::Instance => "instance",
            Self::InstanceType => "instance type",
        }
    }
}

pub fn is_leaving(object: &Value) -> bool {
    matches!(object["status"].as_str(), Some("Deleting" | "Terminating" | "Terminated"))
}

/// An object's status, with the last thing that its site said.
pub fn status_of(object: &Value) -> String {
    let history = object["statusHistory"].listed();
    let said =
        history.iter().filter(|entry| entry["status"] == object["status"]).find_map(|entry| entry["message"].as_str());
    match said {
        Some(said) => format!("{} ({said})", object["status"]),
        None => object["status"].to_string(),
    }
}
