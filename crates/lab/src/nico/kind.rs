//! The kinds of object that are simulated.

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

    /// For messages.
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
