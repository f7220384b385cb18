//! A new file that only its owner can read, and that is either whole or absent.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

pub struct PrivateFile {
    draft: NamedTempFile,
    path: PathBuf,
}

impl PrivateFile {
    pub fn create(path: &Path) -> Result<Self> {
        ensure!(!path.exists(), "{} already exists; give a new name", path.display());
        let whole = std::path::absolute(path)?;
        let folder = whole.parent().context("not a file's name")?;
        let draft = NamedTempFile::new_in(folder).with_context(|| cannot_write(path))?;
        Ok(Self { draft, path: path.to_owned() })
    }

    pub fn file(&self) -> &File {
        self.draft.as_file()
    }

    /// Gives it its name. Dropped before this, it leaves nothing.
    pub fn keep(self) -> Result<()> {
        let Self { draft, path } = self;
        draft.as_file().sync_all().with_context(|| cannot_write(&path))?;
        draft.persist_noclobber(&path).map(drop).with_context(|| cannot_write(&path))
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
