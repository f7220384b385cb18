//! HTTP connections: how many may be open, and how long each may keep the server waiting.
//!
//! The push needs files and sockets too, so clients get at most half of what the process may open.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::Request;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::{Instant, MissedTickBehavior, interval};
use tokio_util::sync::CancellationToken;

const CONNECTIONS_MAX: u64 = 1_024;
/// Those not accepted yet. With the usual 128, a burst would cost a real client a second or more.
const BACKLOG: u32 = 1_024;
/// hyper refuses a longer header.
const BUFFER_BYTES_MAX: usize = 64 << 10;

/// For a new connection's first header.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// For a whole body, which may be a file from a phone.
const BODY_TIMEOUT: Duration = Duration::from_secs(60);
/// To take a reply and send the next header. Longer than the minute that proxies commonly keep one.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// In place of those three, while the server is full or stopping.
const SHORT_TIMEOUT: Duration = Duration::from_millis(250);

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // For a quick restart. On Windows it would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// How many connections may be open. Raises the process's limit on open files if it is allowed to.
pub fn capacity() -> io::Result<usize> {
    let files = rlimit::increase_nofile_limit(2 * CONNECTIONS_MAX)?;
    Ok((files / 2).min(CONNECTIONS_MAX) as usize)
}

/// Serves until `stop`, and then until the requests in hand are answered.
pub async fn serve(
    mut listener: impl Listener,
    router: Router,
    capacity: usize,
    stop: impl Future<Output = ()>,
) {
    // Without this, axum builds each route again for each request.
    let router = router.with_state(());
    let (mut open, mut stop) = (Connections::default(), pin!(stop));
    let mut checks = interval(SHORT_TIMEOUT);
    checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            (stream, _) = listener.accept(), if open.tasks.len() < capacity => {
                open.add(stream, router.clone());
            }
            Some(()) = open.remove_ended() => {}
            _ = checks.tick(), if !open.tasks.is_empty() => open.close_if(Wait::is_overdue),
            () = &mut stop => break,
        }
        if open.clients.len() >= capacity {
            open.close_longest_waiting();
        }
    }
    drop(listener);
    open.stopping.cancel();
    while !open.tasks.is_empty() {
        tokio::select! {
            _ = open.remove_ended() => {}
            _ = checks.tick() => open.close_if(Wait::is_stalled),
        }
    }
}

#[derive(Default)]
struct Connections {
    /// Each holds a socket until it ends.
    tasks: JoinSet<()>,
    /// Those that have not been told to close.
    clients: HashMap<task::Id, (Client, AbortHandle)>,
    stopping: CancellationToken,
}

impl Connections {
    fn add(
        &mut self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        router: Router,
    ) {
        let client = Client::default();
        client.set_wait(Some(Wait::starting_now(HEADER_TIMEOUT)));
        let stopping = self.stopping.child_token();
        let task = self.tasks.spawn(answer_requests(stream, router, client.clone(), stopping));
        self.clients.insert(task.id(), (client, task));
    }

    async fn remove_ended(&mut self) -> Option<()> {
        let ended = self.tasks.join_next_with_id().await?;
        self.clients.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
        Some(())
    }

    fn close_if(&mut self, is_too_long: fn(Wait) -> bool) {
        let late = self.clients.extract_if(|_, (client, _)| client.wait().is_some_and(is_too_long));
        late.for_each(|(_, (_, task))| task.abort());
    }

    /// Makes room, so that silent connections cannot keep a real client out.
    fn close_longest_waiting(&mut self) {
        let waits = self.clients.iter().filter_map(|(&id, (client, _))| Some((id, client.wait()?)));
        if let Some((id, wait)) = waits.min_by_key(|(_, wait)| wait.since)
            && wait.is_stalled()
            && let Some((_, task)) = self.clients.remove(&id)
        {
            task.abort();
        }
    }
}

async fn answer_requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    client: Client,
    stopping: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let answer = service_fn(move |request: Request<Incoming>| {
        let (client, wait) = (client.clone(), Wait::starting_now(BODY_TIMEOUT));
        client.set_wait(None);
        let reply =
            router.call(request.map(|body| TimedBody { body, client: client.clone(), wait }));
        async move {
            let reply = reply.await;
            client.set_wait(Some(Wait::starting_now(IDLE_TIMEOUT)));
            reply
        }
    });
    let connection = http1::Builder::new()
        .max_buf_size(BUFFER_BYTES_MAX)
        .serve_connection(TokioIo::new(stream), answer);
    let mut connection = pin!(connection);
    // An error here is the client's, and a stranger should not be able to fill the log.
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// The server's wait for a client, or `None` while it is the client who waits.
#[derive(Clone, Default)]
struct Client(Arc<Mutex<Option<Wait>>>);

impl Client {
    fn wait(&self) -> Option<Wait> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_wait(&self, wait: Option<Wait>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = wait;
    }
}

#[derive(Clone, Copy)]
struct Wait {
    since: Instant,
    timeout: Duration,
}

impl Wait {
    fn starting_now(timeout: Duration) -> Self {
        Self { since: Instant::now(), timeout }
    }

    fn is_overdue(self) -> bool {
        self.since.elapsed() >= self.timeout
    }

    fn is_stalled(self) -> bool {
        self.since.elapsed() >= SHORT_TIMEOUT
    }
}

/// A request's body. While a handler lacks more of it, the server is waiting for the client.
struct TimedBody {
    body: Incoming,
    client: Client,
    wait: Wait,
}

impl Body for TimedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(context);
        self.client.set_wait(frame.is_pending().then_some(self.wait));
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use axum::routing::{get, post};
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
    use tokio::time::sleep;

    use super::*;

    /// One connection in memory, so that the clock can be paused.
    struct Single(Option<DuplexStream>);

    impl Listener for Single {
        type Io = DuplexStream;
        type Addr = ();

        async fn accept(&mut self) -> (DuplexStream, ()) {
            match self.0.take() {
                Some(stream) => (stream, ()),
                None => pending().await,
            }
        }

        fn local_addr(&self) -> io::Result<()> {
            Ok(())
        }
    }

    async fn connect(sent: &str) -> DuplexStream {
        let router = Router::new()
            .route("/echo", post(async |body: String| body))
            .route("/slow", post(async |_: String| sleep(Duration::from_secs(200)).await))
            .route("/large", get(async || "x".repeat(10_000)));
        let (mut ours, theirs) = duplex(1_000);
        tokio::spawn(serve(Single(Some(theirs)), router, 10, pending()));
        ours.write_all(sent.as_bytes()).await.unwrap();
        ours
    }

    async fn check_closed_after(sent: &str, seconds: u64) {
        let began = Instant::now();
        connect(sent).await.read_to_end(&mut Vec::new()).await.unwrap();
        assert_eq!(began.elapsed().as_secs(), seconds, "{sent}");
    }

    #[tokio::test(start_paused = true)]
    async fn each_wait_for_a_client_ends_and_a_slow_handler_is_not_cut_off() {
        check_closed_after("", 10).await;
        check_closed_after("POST /echo HTTP/1.1\r\nContent-Le", 10).await;
        check_closed_after("POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\na", 60).await;
        check_closed_after("POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nab", 75).await;
        check_closed_after("POST /slow HTTP/1.1\r\nContent-Length: 2\r\n\r\nab", 200 + 75).await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_reply_that_is_not_read_is_given_up() {
        let mut stream = connect("GET /large HTTP/1.1\r\n\r\n").await;
        sleep(Duration::from_secs(76)).await;
        assert_eq!(stream.read_to_end(&mut Vec::new()).await.unwrap(), 1_000);
    }
}
