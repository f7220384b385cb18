//! A backup's passphrase. It is never an argument, which other users of the machine could see.

use std::env::{self, VarError};
use std::io::{self, IsTerminal};

use age::secrecy::{ExposeSecret, SecretString};
use anyhow::{Result, bail, ensure};

const VARIABLE: &str = "PANQIAN_PASSPHRASE";
pub const HELP: &str = "The passphrase is asked for, or read from PANQIAN_PASSPHRASE.";

/// Asks twice, since a backup under a mistyped one is lost.
pub fn choose() -> Result<SecretString> {
    if let Some(given) = from_environment()? {
        return Ok(given);
    }
    let chosen = ask("A passphrase for the backup: ")?;
    let again = ask("The same again: ")?;
    ensure!(chosen.expose_secret() == again.expose_secret(), "the two passphrases differ");
    Ok(chosen)
}

pub fn recall() -> Result<SecretString> {
    from_environment()?.map_or_else(|| ask("The backup's passphrase: "), Ok)
}

fn from_environment() -> Result<Option<SecretString>> {
    match env::var(VARIABLE) {
        Ok(text) if text.is_empty() => bail!("{VARIABLE} is empty"),
        Ok(text) => Ok(Some(text.into())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{VARIABLE} is not UTF-8"),
    }
}

fn ask(prompt: &str) -> Result<SecretString> {
    ensure!(
        io::stdin().is_terminal(),
        "a backup is encrypted, and there is no terminal to ask for its passphrase; set {VARIABLE}"
    );
    let typed = rpassword::prompt_password(prompt)?;
    ensure!(!typed.is_empty(), "the passphrase is empty");
    Ok(typed.into())
}
