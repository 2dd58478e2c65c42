//! A private folder on the host for one task's uploads and downloads. A dry run uses one too.

use rackwright_clients::http::Request;
use rackwright_core::runtime;

use super::program::{NOT_INSTALLED, Program, failure_of};
use crate::connection::LARGEST_FILE;
use crate::modules::{ModuleCall, Result};

/// Saves the URL on the input as `$1`. With a `$2`, certificates are not checked. A URL may hold a password, so it is
/// in no program's arguments.
const DOWNLOAD: &str = r#"if command -v curl > /dev/null; then
  sed 's/[\\"]/\\&/g; s/.*/url = "&"/' | curl -fsSLg ${2:+-k} --connect-timeout 30 -o "$1" -K -
else exec wget -nv ${2:+--no-check-certificate} -T 30 -t 1 -O "$1" -i -; fi"#;

pub struct Scratch<'a> {
    call: &'a ModuleCall<'a>,
    folder: String,
}

pub fn is_url(source: &str) -> bool {
    source.contains("://")
}

impl<'a> Scratch<'a> {
    pub fn new(call: &'a ModuleCall<'a>) -> Result<Self> {
        // /tmp is often in memory, and an archive may be large.
        const MAKE: &str = r#"mktemp -d "${TMPDIR:-/var/tmp}/rackwright-XXXXXX" 2> /dev/null || mktemp -d"#;
        Ok(Self { call, folder: Program::script(MAKE).text(call)? })
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }

    /// Makes a folder inside it, and gives that one's path.
    pub fn folder(&self, name: &str) -> Result<String> {
        let path = self.path(name);
        Program::new("mkdir").args(["-p", &path]).run(self.call)?;
        Ok(path)
    }

    /// Gives the file's path.
    pub fn put(&self, name: &str, content: Vec<u8>) -> Result<String> {
        let path = self.path(name);
        Program::script(r#"exec cat > "$1""#).arg(&path).input(content).run(self.call)?;
        Ok(path)
    }

    /// The host downloads if it has curl or wget. Otherwise this machine does, as for `get_url`.
    pub fn download(&self, name: &str, url: &str, validate_certs: bool) -> Result<String> {
        if url.trim().contains(['\n', '\r']) {
            return Err("a URL must be a single line".into());
        }
        let path = self.path(name);
        let program = Program::script(DOWNLOAD).arg(&path).flag("unchecked", !validate_certs);
        let output = program.input(format!("{}\n", url.trim())).output(self.call)?;
        match output.status {
            0 => Ok(path),
            NOT_INSTALLED => self.put(name, self.download_here(url, validate_certs)?),
            _ => Err(format!("Failure downloading {url}: {}", failure_of(&output).message).into()),
        }
    }

    fn download_here(&self, url: &str, validate_certs: bool) -> Result<Vec<u8>> {
        let mut request = Request::new(http::Method::GET, url.trim());
        request.largest_reply = LARGEST_FILE;
        request.tls.verify = validate_certs;
        let reply = request.send_once(&self.call.gate)?;
        if !reply.status.is_success() {
            return Err(format!("Failure downloading {url}: {}", reply.status).into());
        }
        Ok(reply.body.into())
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        // An archive may have brought folders that their owner cannot write to.
        let remove = Program::script(r#"chmod -R u+rwX -- "$1"; exec rm -rf -- "$1""#).arg(&self.folder);
        if let Err(failure) = runtime::despite_stop(|| remove.run(self.call)) {
            self.call.journal.warn(format!("{} is left on the host: {}", self.folder, failure.message));
        }
    }
}
