//! Integers beyond 128 bits, such as a hash that is read as a number.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Object, Value};

/// Python reads and prints at most this many.
const MOST_DIGITS: usize = 4300;

/// Never one that [`Value::Int`] could hold.
pub struct BigInteger(BigInt);

impl BigInteger {
    pub fn value(number: BigInt) -> Value {
        number.to_i128().map_or_else(|| Value::object(Self(number)), Value::Int)
    }

    /// An integer of any size.
    pub fn of(value: &Value) -> Option<BigInt> {
        value.as_int().map(BigInt::from).or_else(|| value.as_object::<Self>().map(|big| big.0.clone()))
    }

    /// Digits, with a sign or none.
    pub fn parse(digits: &str, base: u32) -> Option<Value> {
        let is_readable = digits.len() <= MOST_DIGITS && (2..=36).contains(&base);
        is_readable.then(|| BigInt::parse_bytes(digits.as_bytes(), base))?.map(Self::value)
    }

    pub(super) fn to_float(&self) -> Option<f64> {
        self.0.to_f64()
    }
}

impl Object for BigInteger {
    fn type_name(&self) -> &'static str {
        "int"
    }
    fn to_value(&self) -> Option<Value> {
        Some(self.0.to_string().into())
    }
    fn compare(&self, other: &Value) -> Option<Ordering> {
        Some(self.0.cmp(&Self::of(other)?))
    }
}
