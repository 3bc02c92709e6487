//! The pool's side of its socket.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
    sync::{mpsc, oneshot, watch},
};

use super::link::{AWAIT_COMMIT, Hello};
use crate::{
    model::{Doing, Fault, Result, ThreadId, to_json},
    process::Env,
    store::Bell,
};

pub(super) enum News {
    Environment(Vec<ThreadId>, Env),
    /// The ledger has changed. The client is answered when this is dropped.
    Rang(oneshot::Sender<()>),
    /// A client has gone, perhaps between appending and ringing.
    Left,
}

pub(super) struct Clients {
    news: mpsc::UnboundedReceiver<News>,
    connected: Arc<AtomicUsize>,
    last_words: watch::Sender<String>,
    _bell: Option<Box<dyn notify::Watcher + Send>>,
}

impl Clients {
    pub fn listen(listener: std::os::unix::net::UnixListener, token: String, bell: &Bell) -> Result<Self> {
        listener.set_nonblocking(true).doing("listen on the pool's socket")?;
        let listener = UnixListener::from_std(listener).doing("listen on the pool's socket")?;
        let (tell, news) = mpsc::unbounded_channel();
        let (committed, commits) = watch::channel(());
        // Where the user's watches are used up, only those who follow need to know.
        let (_bell, commits) = match bell.watch(&[], move || committed.send_replace(())) {
            Ok(watcher) => (Some(watcher), Ok(commits)),
            Err(fault) => (None, Err(fault)),
        };
        let clients = Self { news, connected: Arc::default(), last_words: watch::Sender::default(), _bell };
        let (connected, last_words) = (clients.connected.clone(), clients.last_words.clone());
        tokio::spawn(async move {
            loop {
                let Ok((stream, _)) = listener.accept().await else {
                    // Out of file descriptors, most likely, until a step ends.
                    tokio::time::sleep(super::LINGER).await;
                    continue;
                };
                let (token, tell, connected, last_words) =
                    (token.clone(), tell.clone(), connected.clone(), last_words.subscribe());
                let commits = commits.clone();
                connected.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(async move {
                    attend(stream, &token, &tell, commits, last_words).await;
                    connected.fetch_sub(1, Ordering::Relaxed);
                    let _ = tell.send(News::Left);
                });
            }
        });
        Ok(clients)
    }

    pub async fn news(&mut self) -> News {
        match self.news.recv().await {
            Some(news) => news,
            None => std::future::pending().await,
        }
    }

    pub fn pending_news(&mut self) -> Option<News> {
        self.news.try_recv().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.connected.load(Ordering::Relaxed) == 0
    }

    /// Tells every client why the pool cannot go on, since that may be something that the ledger cannot record.
    pub async fn give_up(&mut self, fault: &Fault) {
        self.last_words.send_replace(to_json(fault));
        tokio::time::sleep(super::LINGER).await;
    }
}

async fn attend(
    mut stream: UnixStream,
    token: &str,
    tell: &mpsc::UnboundedSender<News>,
    mut commits: Result<watch::Receiver<()>>,
    mut last_words: watch::Receiver<String>,
) {
    let (from, mut to) = stream.split();
    let mut lines = BufReader::new(from).lines();
    let converse = async {
        let hello: Hello = serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
        (hello.token == token).then_some(())?;
        tell.send(News::Environment(hello.threads, hello.env)).ok()?;
        commits.iter_mut().for_each(watch::Receiver::mark_unchanged);
        loop {
            to.write_all(b"\n").await.ok()?;
            if lines.next_line().await.ok()?? == AWAIT_COMMIT {
                let commits = match &mut commits {
                    Ok(commits) => commits,
                    Err(fault) => return Some(to_json(fault)),
                };
                tokio::select! {
                    Ok(()) = commits.changed() => continue,
                    _hung_up = lines.next_line() => return None,
                }
            }
            let (reply, acted) = oneshot::channel();
            tell.send(News::Rang(reply)).ok()?;
            let _ = acted.await;
        }
    };
    let words = tokio::select! {
        biased;
        Ok(words) = last_words.wait_for(|words| !words.is_empty()) => Some(words.clone()),
        words = converse => words,
    };
    if let Some(words) = words {
        let _ = to.write_all((words + "\n").as_bytes()).await;
    }
}
