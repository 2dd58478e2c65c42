//! OpenSSH's certificates: the user's, to log in with, and a host's, to trust its key by.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use russh::keys::ssh_key::certificate::CertType;
use russh::keys::{Algorithm, Certificate, HashAlg, PublicKey, load_openssh_certificate};

use super::config::matches_list;

#[derive(Default)]
pub struct UserCertificates {
    loaded: Vec<Certificate>,
    /// What may explain a refused login.
    pub complaints: Vec<String>,
}

impl UserCertificates {
    pub fn read(paths: &[PathBuf]) -> Self {
        let mut certificates = Self::default();
        for path in paths {
            let mut complain = |why: &str| certificates.complaints.push(format!("{}: {why}", path.display()));
            match load_openssh_certificate(path) {
                Ok(certificate) => {
                    // It is offered all the same, since it is the host's clock that counts.
                    if let Err(why) = check_dates(&certificate) {
                        complain(why);
                    }
                    certificates.loaded.push(certificate);
                }
                Err(error) => complain(&error.to_string()),
            }
        }
        certificates
    }

    pub fn of(&self, key: &PublicKey) -> Vec<Certificate> {
        self.loaded.iter().filter(|certificate| certificate.public_key() == key.key_data()).cloned().collect()
    }
}

/// Says why `certificate` does not prove that its key is that of `host`.
pub fn check_of_host(certificate: &Certificate, host: &str, authorities: &[PublicKey]) -> Result<(), &'static str> {
    if certificate.cert_type() != CertType::Host {
        return Err("it is a user's");
    }
    check_dates(certificate)?;
    let fingerprints: Vec<_> = authorities.iter().map(|key| key.fingerprint(HashAlg::Sha256)).collect();
    certificate.validate_at(now(), &fingerprints).map_err(|_| "no @cert-authority for this host has signed it")?;
    if certificate.signature().algorithm() == (Algorithm::Rsa { hash: None }) {
        return Err("it is signed with SHA-1");
    }
    let principals = certificate.valid_principals();
    if !principals.is_empty() && !matches_list(principals.iter().map(String::as_str), host) {
        return Err("it is for other hosts");
    }
    if !certificate.critical_options().is_empty() {
        return Err("it has critical options");
    }
    Ok(())
}

fn check_dates(certificate: &Certificate) -> Result<(), &'static str> {
    match now() {
        time if time < certificate.valid_after() => Err("it is not yet valid"),
        time if time >= certificate.valid_before() => Err("it has expired"),
        _ => Ok(()),
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
