//! Where hosts have got to.

/// Sorts the hosts that started some steps. One that is unreachable, or ended its play, is in no list.
#[derive(Default)]
pub struct Progress {
    pub alive: Vec<String>,
    pub failed: Vec<String>,
    /// By `meta: end_role`.
    pub left_role: Vec<String>,
}

impl Progress {
    pub fn of(alive: Vec<String>) -> Self {
        Self { alive, ..Self::default() }
    }

    /// Takes out the living hosts that are to go through more steps. [`Self::join`] brings them back.
    pub fn take_alive_if(&mut self, is_taken: impl Fn(&String) -> bool) -> Vec<String> {
        self.alive.extract_if(.., |host| is_taken(host)).collect()
    }

    pub fn join(&mut self, other: Self) {
        self.alive.extend(other.alive);
        self.failed.extend(other.failed);
        self.left_role.extend(other.left_role);
    }
}
