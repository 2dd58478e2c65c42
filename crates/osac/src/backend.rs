//! What gives a cluster its network.

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Backend {
    Netris,
    Nico,
    Agentless,
    /// DNS without NAT.
    Ci,
    OpenStack,
    Unknown,
}

impl Backend {
    /// Reads a value of `NETWORK_STEPS_COLLECTION`.
    pub fn named(collection: &str) -> Self {
        match collection.trim().to_lowercase().trim_end_matches(".steps") {
            "netris" => Self::Netris,
            "nico" => Self::Nico,
            "agentless_net" => Self::Agentless,
            "ci" => Self::Ci,
            "osac" | "esi" => Self::OpenStack,
            _ => Self::Unknown,
        }
    }

    /// As `NETWORK_STEPS_COLLECTION` has it, before `.steps`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Netris => "netris",
            Self::Nico => "nico",
            Self::Agentless => "agentless_net",
            Self::Ci => "ci",
            Self::OpenStack | Self::Unknown => "",
        }
    }

    /// Whether `cluster_infra` can give a cluster its hosts.
    pub fn provides_hosts(self) -> bool {
        matches!(self, Self::Netris | Self::Nico | Self::Ci)
    }

    /// Whether `external_access` can publish a cluster.
    pub fn publishes(self) -> bool {
        self.provides_hosts() || self == Self::Agentless
    }

    /// What to blame for a VIP that is IPv6, if the backend cannot use one.
    pub fn ipv4_only_part(self) -> Option<&'static str> {
        match self {
            Self::Netris => Some("Netris NAT"),
            Self::Agentless => Some("agentless_net"),
            _ => None,
        }
    }
}
