//! Plain HTTP requests.

mod reply;
mod request;

pub use reply::Reply;
pub(crate) use reply::{LARGEST_REPLY, whole_body};
pub use request::{Request, Tls};

pub fn is_loopback(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(url::Host::Domain("localhost")),
    }
}
