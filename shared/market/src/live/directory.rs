//! The symbol directory in the table.

use std::sync::Arc;

use panqian_domain::directory::{Coverage, Directory};
use panqian_domain::instrument::Instrument;
use panqian_domain::refusal::{Code, Result};
use panqian_domain::symbol::Symbol;
use panqian_store::Store;
use serde::{Deserialize, Serialize};

use crate::{SymbolList, records};

/// A symbol's page never changes, so pages of two refreshes still make one whole list.
const PAGES: usize = 4;
/// A list that shrinks below this share of the last is taken to be cut short.
const KEPT_PERCENT_MIN: usize = 90;

/// A part of one list, well within the table's item size.
#[derive(Debug, Serialize, Deserialize)]
struct DirectoryPage {
    list: SymbolList,
    names: Vec<(Symbol, String)>,
}

pub async fn load(store: &Store) -> Result<Arc<Directory>> {
    let pages = pages(store).await?;
    let is_whole = |list| pages.iter().filter(|page| page.list == list).count() == PAGES;
    let coverage = Coverage {
        stocks: is_whole(SymbolList::Stocks),
        listed_funds: is_whole(SymbolList::ListedFunds),
        open_funds: is_whole(SymbolList::OpenFunds),
    };
    let names = pages.into_iter().flat_map(|page| page.names);
    let listed = names.map(|(symbol, name)| Instrument { symbol, name });
    Ok(Arc::new(Directory::covering(listed, coverage)))
}

/// Stores a fetched list, unless the last good copy is much longer.
pub async fn replace_list(
    store: &Store,
    list: SymbolList,
    fetched: Vec<Instrument>,
) -> Result<usize> {
    let pages = pages(store).await?;
    let held: usize =
        pages.iter().filter(|page| page.list == list).map(|page| page.names.len()).sum();
    let count = fetched.len();
    if count == 0 || count * 100 < held * KEPT_PERCENT_MIN {
        return Err(Code::SuspectData.because(format!("只取到 {count} 条，保留原有的 {held} 条")));
    }
    let mut names = vec![Vec::new(); PAGES];
    for Instrument { symbol, name } in fetched {
        names[symbol.code().bytes().map(usize::from).sum::<usize>() % PAGES].push((symbol, name));
    }
    for (page, names) in names.into_iter().enumerate() {
        store
            .put(
                &records::directory().key(format!("{list:?}#{page}")),
                &DirectoryPage { list, names },
            )
            .await?;
    }
    Ok(count)
}

/// A page that cannot be read counts as missing, and the next refresh replaces it.
async fn pages(store: &Store) -> Result<Vec<DirectoryPage>> {
    Ok(store.list(&records::directory()).await?.into_iter().flatten().collect())
}
