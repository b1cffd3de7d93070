//! The certificates for `https` endpoints.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::config::{EtcdConfig, read, read_private};
use crate::error::Error;

/// Only the configured authority is trusted: an etcd cluster has its own.
pub(super) fn configure(config: &EtcdConfig) -> Result<TlsConfig, Error> {
    #[allow(
        deprecated,
        reason = "the provider with post-quantum key exchange is far heavier to build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let roots = config.ca_file.as_deref().map(certificates).transpose()?;
    let files = config.cert_file.as_deref().zip(config.key_file.as_deref());
    let identity = files.map(|(cert, key)| identity(cert, key, &provider));
    Ok(TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&wrapped(
            &roots.unwrap_or_default(),
        )))
        .client_cert(identity.transpose()?)
        .unversioned_rustls_crypto_provider(provider)
        .build())
}

fn identity(cert: &Path, key: &Path, provider: &CryptoProvider) -> Result<ClientCert, Error> {
    let (chain, pem) = (certificates(cert)?, read_private(key)?);
    let no_key = || Error::file(key, "it holds no private key in PEM form");
    let der = PrivateKeyDer::from_pem_slice(&pem).map_err(|_| no_key())?;
    CertifiedKey::from_der(chain.clone(), der, provider).map_err(|error| {
        Error::file(
            key,
            format!("it is not a usable key for {}: {error}", cert.display()),
        )
    })?;
    let key = PrivateKey::from_pem(&pem).map_err(|_| no_key())?;
    Ok(ClientCert::new_with_certs(&wrapped(&chain), key))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| Error::file(path, "it holds no certificate in PEM form"))
}

fn wrapped(chain: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    chain
        .iter()
        .map(|der| Certificate::from_der(der).to_owned())
        .collect()
}
