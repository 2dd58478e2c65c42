//! Lists, tuples and ranges, which a template tells apart.

/// Which of Python's sequences a list stands for. Outside a template there are only lists.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sequence {
    #[default]
    List,
    Tuple,
    /// The tuple that `groupby` gives, whose two items have names.
    Group,
    Range {
        start: i128,
        stop: i128,
        step: i128,
    },
}

impl Sequence {
    pub fn type_name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Tuple => "tuple",
            Self::Group => "GroupTuple",
            Self::Range { .. } => "range",
        }
    }

    pub fn is_tuple(self) -> bool {
        matches!(self, Self::Tuple | Self::Group)
    }

    /// Whether Python compares the two by their items.
    pub fn is_like(self, other: Self) -> bool {
        (self.is_tuple() && other.is_tuple()) || self.type_name() == other.type_name()
    }
}
