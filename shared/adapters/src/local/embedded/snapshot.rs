//! The table as of one instant: a connection of its own, held in one read transaction.
//!
//! SQLite's write-ahead log lets every other connection go on writing meanwhile.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use dynoxide::DynoxideError;
use dynoxide::actions::scan;
use dynoxide::storage::Storage;
use futures::FutureExt;
use panqian_domain::refusal::{Code, Result};

use super::{explain, operation, respond, run};

pub struct Snapshot(Mutex<Storage>);

impl Snapshot {
    /// The instant is that of its first read.
    pub fn of(path: &str) -> Result<Self> {
        let failed = |error: &dyn fmt::Display| Code::StoreUnavailable.because(explain(error));
        let storage = Storage::new(path).map_err(|error| failed(&error))?;
        storage.conn().execute_batch("BEGIN").map_err(|error| failed(&error))?;
        Ok(Self(storage.into()))
    }

    fn scan(&self, request: &HttpRequest) -> dynoxide::Result<String> {
        if operation(request) != Some("Scan") {
            return Err(DynoxideError::ValidationException(
                "a snapshot can only be scanned".into(),
            ));
        }
        let storage = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        run(request.body().bytes().unwrap_or_default(), |request| {
            scan::execute(&*storage, request)
                .now_or_never()
                .expect("SQLite blocks, and never waits")
        })
    }
}

impl HttpConnector for Snapshot {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::ready(respond(self.scan(&request)))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Snapshot")
    }
}
