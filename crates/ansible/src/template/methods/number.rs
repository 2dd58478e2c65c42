//! The methods of Python's numbers. Jinja has no operators for bits, so playbooks call these.

use num_bigint::BigInt;
use rackwright_core::value::BigInteger;

use crate::template::function::{Function, FunctionCall, strict};
use crate::template::operators::MOST_BITS;
use crate::template::{Result, error};

pub static OF_INTEGERS: &[Function] = &[
    strict("bit_length", "", |call| Ok(own(call)?.bits().into())),
    strict("__and__", "other", |call| Ok(BigInteger::value(own(call)? & other(call)?))),
    strict("__or__", "other", |call| Ok(BigInteger::value(own(call)? | other(call)?))),
    strict("__xor__", "other", |call| Ok(BigInteger::value(own(call)? ^ other(call)?))),
    strict("__lshift__", "other", |call| Ok(BigInteger::value(own(call)? << places(call)?))),
    strict("__rshift__", "other", |call| Ok(BigInteger::value(own(call)? >> places(call)?))),
];

pub static OF_FLOATS: &[Function] =
    &[strict("is_integer", "", |call| Ok((call.input_number()?.fract() == 0.0).into()))];

fn own(call: &FunctionCall<'_>) -> Result<BigInt> {
    BigInteger::of(&call.input).ok_or_else(|| call.expected("an integer"))
}

fn other(call: &FunctionCall<'_>) -> Result<BigInt> {
    call.integer("other").map(BigInt::from)
}

fn places(call: &FunctionCall<'_>) -> Result<u64> {
    let places = u64::try_from(call.integer("other")?).ok().filter(|places| *places <= MOST_BITS);
    places.ok_or_else(|| error(format!("can shift by 0 to {MOST_BITS} places")))
}
