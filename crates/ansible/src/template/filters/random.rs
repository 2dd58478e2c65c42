//! Random choices. With a seed they equal Python's, so a schedule spread by host name stays where Ansible put it.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::Signed;
use rackwright_core::value::{BigInteger, Value};
use sha2::{Digest, Sha512};

use crate::template::function::{Function, FunctionCall, shallow};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[shallow("random", "start step seed", random), shallow("shuffle", "seed", shuffle)];

fn random(call: &FunctionCall<'_>) -> Result {
    let mut twister = Twister::new(&seed(call, call.get("seed"))?);
    let Some(end) = BigInteger::of(&call.input) else { return random_item(call, &mut twister) };
    let given = |name| BigInteger::of(call.need(name)?).ok_or_else(|| error(format!("{name} must be an integer")));
    let start = if call.flag("start") { given("start")? } else { BigInt::ZERO };
    let step = if call.flag("step") { given("step")? } else { 1.into() };
    let choices = (end - &start).div_ceil(&step);
    Ok(BigInteger::value(start + step * twister.below(&choices)?))
}

/// Python draws an index, which a dict takes for a key.
fn random_item(call: &FunctionCall<'_>, twister: &mut Twister) -> Result {
    if !matches!(call.input, Value::List(_) | Value::Map(_) | Value::Text(_)) {
        return Err(error("random can only be used on sequences and integers"));
    }
    if call.flag("start") || call.flag("step") {
        return Err(error("start and step can only be used with integer values"));
    }
    let items = call.templar.iterate(&call.input)?;
    let index = twister.index_below(items.len())?;
    match call.input.as_map() {
        Some(map) => map.get(&Value::from(index)).cloned().ok_or_else(|| error("a dict has no order. Use `| list`")),
        None => Ok(items[index].clone()),
    }
}

fn shuffle(call: &FunctionCall<'_>) -> Result {
    if !matches!(call.input, Value::List(_) | Value::Map(_) | Value::Text(_)) {
        return Ok(call.input.clone());
    }
    let mut twister = Twister::new(&seed(call, call.get("seed").filter(|seed| seed.truthy()))?);
    let mut items = call.items()?;
    for last in (1..items.len()).rev() {
        items.swap(last, twister.index_below(last + 1)?);
    }
    Ok(items.into())
}

fn seed(call: &FunctionCall<'_>, given: Option<&Value>) -> Result<Vec<u32>> {
    match given.map(|given| (given, BigInteger::of(given))) {
        Some((_, Some(number))) => Ok(words(&number.to_bytes_be().1)),
        Some((Value::Text(text), _)) => Ok(seed_of_text(text)),
        Some((other, _)) => Err(error(format!("a seed of type '{}' is not supported", other.type_name()))),
        None => {
            call.differs_each_run("a random choice")?;
            Ok(words(&rand::random::<[u8; 32]>()))
        }
    }
}

fn seed_of_text(text: &str) -> Vec<u32> {
    words(&[text.as_bytes(), &Sha512::digest(text)[..]].concat())
}

/// A number in words, the lowest first.
fn words(big_endian: &[u8]) -> Vec<u32> {
    let word = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | u32::from(*byte));
    let mut words: Vec<u32> = big_endian.rchunks(4).map(word).collect();
    while words.len() > 1 && words.last() == Some(&0) {
        words.pop();
    }
    words
}

pub fn seeded_text(alphabet: &str, length: usize, seed: &str) -> Result<String> {
    let alphabet: Vec<char> = alphabet.chars().collect();
    let mut twister = Twister::new(&seed_of_text(seed));
    (0..length).map(|_| Ok(alphabet[twister.index_below(alphabet.len())?])).collect()
}

/// Text fit for a password.
pub fn random_text(alphabet: &str, length: usize) -> Result<String> {
    let alphabet: Vec<char> = alphabet.chars().collect();
    if alphabet.is_empty() && length > 0 {
        return Err(error("there are no characters to choose from"));
    }
    Ok((0..length).map(|_| alphabet[rand::random_range(0..alphabet.len())]).collect())
}

const WORDS: usize = 624;

/// The Mersenne Twister, MT19937.
struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Twister {
    /// The reference code's `init_by_array`.
    fn new(key: &[u32]) -> Self {
        let scrambled = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut state = [19_650_218_u32; WORDS];
        for at in 1..WORDS {
            state[at] = scrambled(state[at - 1], 1_812_433_253).wrapping_add(at as u32);
        }
        let first_pass = WORDS.max(key.len());
        for round in 0..first_pass + WORDS - 1 {
            let at = round % (WORDS - 1) + 1;
            let part = round % key.len();
            state[at] = if round < first_pass {
                (state[at] ^ scrambled(state[at - 1], 1_664_525)).wrapping_add(key[part]).wrapping_add(part as u32)
            } else {
                (state[at] ^ scrambled(state[at - 1], 1_566_083_941)).wrapping_sub(at as u32)
            };
            if at == WORDS - 1 {
                state[0] = state[at];
            }
        }
        state[0] = 0x8000_0000;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let at = self.next;
        self.next = (at + 1) % WORDS;
        let mixed = (self.state[at] & 0x8000_0000) | (self.state[self.next] & 0x7fff_ffff);
        self.state[at] = self.state[(at + 397) % WORDS] ^ (mixed >> 1) ^ if mixed & 1 == 1 { 0x9908_b0df } else { 0 };
        let mut word = self.state[at] ^ (self.state[at] >> 11);
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }

    fn below(&mut self, limit: &BigInt) -> Result<BigInt> {
        if !limit.is_positive() {
            return Err(error("there is nothing to choose from"));
        }
        let bits = limit.bits();
        loop {
            let mut drawn = BigInt::ZERO;
            for low in (0..bits).step_by(32) {
                let surplus = 32_u64.saturating_sub(bits - low);
                drawn += BigInt::from(self.word() >> surplus) << low;
            }
            if drawn < *limit {
                return Ok(drawn);
            }
        }
    }

    fn index_below(&mut self, length: usize) -> Result<usize> {
        usize::try_from(self.below(&length.into())?).map_err(error)
    }
}
