//! Finding a running manager.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use reweave_fabric::printable;
use reweave_manager::api::{Address, Client, DEFAULT_ADDRESS, SOCKET, read_token};

/// Where the running manager is.
#[derive(Debug, Args)]
#[command(next_help_heading = "The running manager")]
pub(crate) struct Remote {
    /// Its HOST:PORT, or the path of its socket [env: REWEAVE_MANAGER] [default: 127.0.0.1:9471]
    #[arg(long, value_name = "ADDRESS")]
    manager: Option<String>,
    /// Its state folder, which holds its socket [env: REWEAVE_STATE]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// A file with its token, for orders from another host
    #[arg(long, env = "REWEAVE_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Remote {
    pub(crate) fn client(&self) -> Result<Client> {
        // Either flag goes before both variables, or an order could reach another fabric's manager.
        let address = address(self.manager.clone(), self.state.clone()).or_else(|| {
            let set = |name| env::var_os(name).filter(|value| !value.is_empty());
            let manager = set("REWEAVE_MANAGER").map(|text| text.display().to_string());
            address(manager, set("REWEAVE_STATE").map(PathBuf::from))
        });
        let address = address.unwrap_or_else(|| Address::Tcp(DEFAULT_ADDRESS.to_owned()));
        if let Address::Tcp(text) = &address
            && let Some((_, port)) = text.rsplit_once(':')
        {
            let wrong = || format!("{}: a port is a number up to 65535", printable(text));
            port.parse::<u16>().ok().with_context(wrong)?;
        }
        Ok(Client::new(
            address,
            self.token_file.as_deref().map(read_token).transpose()?,
        ))
    }
}

fn address(manager: Option<String>, state: Option<PathBuf>) -> Option<Address> {
    let in_folder = || Some(Address::Socket(state?.join(SOCKET)));
    manager.as_deref().map(Address::locate).or_else(in_folder)
}
