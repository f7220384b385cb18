//! Every [`Dataset`], each in a file of its own.

mod ex_dates;
mod fund_disclosures;
mod fund_income;

use futures::FutureExt;
use futures::future::BoxFuture;
use panqian_domain::quote::Source;
use panqian_domain::time::Date;

use crate::fetch::malformed;
use crate::{Dataset, Provider, ProviderResult, dataset};

/// A dataset is exported only from here, so none can be used that `doctor` does not probe.
macro_rules! register {
    ($($module:ident::$dataset:ident,)*) => {
        $(pub use self::$module::$dataset;)*
        pub(crate) const ALL: &[Registration] = &[$(Registration::of::<$dataset>()),*];
    };
}

register! {
    ex_dates::ExDates,
    fund_disclosures::FundDisclosures,
    fund_income::FundIncome,
}

pub(crate) struct Registration {
    pub name: &'static str,
    pub sources: fn() -> Vec<Source>,
    pub probe: fn(&dyn Provider, Date) -> BoxFuture<'_, ProviderResult<()>>,
}

impl Registration {
    const fn of<D: Dataset>() -> Self {
        Self { name: D::NAME, sources: dataset::sources::<D>, probe: probe::<D> }
    }
}

fn probe<D: Dataset>(provider: &dyn Provider, today: Date) -> BoxFuture<'_, ProviderResult<()>> {
    let key = D::PROBE_KEY.parse().map_err(|_| malformed());
    async move { dataset::fetch::<D>(provider, key?, today).await.map(drop) }.boxed()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn no_two_datasets_share_a_name_and_so_a_cache() {
        let names: BTreeSet<_> = ALL.iter().map(|dataset| dataset.name).collect();
        assert_eq!(names.len(), ALL.len());
    }
}
