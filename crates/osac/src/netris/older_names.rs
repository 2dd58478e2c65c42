//! A resource whose objects may have been made under an older name. They keep that name, and are not made again.

use rackwright_ansible::modules::Result;
use rackwright_ansible::modules::resource::Presence;
use rackwright_core::value::Map;

/// What one resource has in Netris under one name.
pub trait UnderOneName {
    /// Whether any of it exists. What only has the name, and is someone else's, does not count.
    fn is_there(&self) -> Result<bool>;

    /// Gives the module's result.
    fn make(&self) -> Result<Map>;

    fn remove(&self) -> Result<()>;
}

/// A removal takes what there is under both names.
pub fn bring_to<T: UnderOneName>(state: Presence, current: &T, older: Option<&T>) -> Result<Map> {
    let older = match older {
        Some(older) if older.is_there()? => Some(older),
        _ => None,
    };
    if state == Presence::Absent {
        current.remove()?;
        older.map(T::remove).transpose()?;
        return Ok(Map::new());
    }
    match older {
        Some(older) if !current.is_there()? => older.make(),
        _ => current.make(),
    }
}
