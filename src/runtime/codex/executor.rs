//! The process in which Codex runs commands, applies patches and reads files: `codex exec-server`.
//!
//! It has the workspace's environment and ork's sandbox, and no login. Codex reaches an executor only by
//! WebSocket, while this one may have no network, so ork carries the messages to its standard streams.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::{ChildStdin, ChildStdout},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tungstenite::{
    Message, WebSocket,
    handshake::server::{Callback, ErrorResponse, Request, Response},
    http::StatusCode,
    protocol::{Role, WebSocketConfig},
};

use super::{LOGINS, PROGRAM, relay::Relay};
use crate::{
    model::{Doing, Fault, Reason, Result},
    process::{Kept, Launch, Sandbox},
    runtime::Turn,
};

/// Codex's name for this executor.
pub const NAME: &str = "ork";
const MESSAGE_LIMIT: usize = 64 << 20;
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);

/// Dropping it ends every command that the agent started.
pub struct Executor {
    process: Kept,
    address: SocketAddr,
    token: String,
    closed: Arc<AtomicBool>,
}

impl Executor {
    pub fn start(program: &Path, turn: &Turn, sandbox: Option<&Sandbox>) -> Result<Self> {
        let starting = "start Codex's executor";
        let home = turn.scratch.join("executor");
        fs::create_dir_all(&home).doing(starting)?;
        let mut env = PROGRAM.own_env(turn.agent_env(turn.env)).with("CODEX_HOME", home);
        env.remove_if(|name| sandbox.is_some() && LOGINS.contains(&name));
        let relay = Relay::new(turn, sandbox)?;
        let wider = relay.as_ref().map(Relay::executors_sandbox);
        let mut process = Launch::program(turn.keeper, program)
            .args(["exec-server", "--listen", "stdio"])
            .cwd(turn.workspace)
            .env(&env)
            .confine(wider.as_ref().or(sandbox))
            .spawn(turn.stop)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).doing(starting)?;
        let address = listener.local_addr().doing(starting)?;
        let (token, closed) = (uuid::Uuid::new_v4().to_string(), Arc::new(AtomicBool::new(false)));

        let piped = "a spawned command has three pipes";
        let (stdin, stdout) = (process.stdin.take().expect(piped), process.stdout.take().expect(piped));
        let mut stderr = process.stderr.take().expect(piped);
        thread::spawn(move || io::copy(&mut stderr, &mut io::sink()));
        let (bearer, is_closed) = (format!("Bearer {token}"), Arc::clone(&closed));
        thread::spawn(move || {
            let callers = listener.incoming().map_while(Result::ok);
            let codex = callers
                .take_while(|_| !is_closed.load(Ordering::SeqCst))
                .find_map(|caller| admit(caller, &bearer));
            is_closed.store(true, Ordering::SeqCst);
            drop(listener);
            codex.map(|codex| carry(codex, stdin, stdout, relay))
        });
        Ok(Self { process, address, token, closed })
    }

    /// The parameters of `environment/add`.
    pub fn registration(&self) -> Value {
        json!({"environmentId": NAME, "execServerUrl": format!("ws://{}", self.address), "authBearerToken": self.token})
    }

    /// A command can kill the executor, after which Codex would only go on failing.
    pub fn check_alive(&mut self) -> Result<()> {
        self.process.wait_for(Duration::ZERO).map_or(Ok(()), |end| {
            Err(Fault::new(Reason::RuntimeFailed, format!("the process that runs Codex's commands {end}")))
        })
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        self.process.kill();
        // Wakes the thread that listens, if Codex never called.
        if !self.closed.swap(true, Ordering::SeqCst) {
            let _ = TcpStream::connect(self.address);
        }
    }
}

/// Any user of the machine can reach the port, so only the holder of the token gets in.
struct Doorman<'a>(&'a str);

impl Callback for Doorman<'_> {
    fn on_request(self, request: &Request, response: Response) -> Result<Response, ErrorResponse> {
        if request.headers().get("authorization").is_some_and(|given| given == self.0) {
            return Ok(response);
        }
        let mut refusal = ErrorResponse::new(None);
        *refusal.status_mut() = StatusCode::UNAUTHORIZED;
        Err(refusal)
    }
}

fn admit(caller: TcpStream, bearer: &str) -> Option<Socket> {
    caller.set_read_timeout(Some(HANDSHAKE_PATIENCE)).ok()?;
    tungstenite::accept_hdr(&caller, Doorman(bearer)).ok()?;
    caller.set_read_timeout(None).and_then(|()| caller.set_nodelay(true)).ok()?;
    Some(Socket(Arc::new((caller, Mutex::default()))))
}

/// Carries messages both ways, until either side ends.
fn carry(socket: Socket, mut stdin: ChildStdin, stdout: ChildStdout, relay: Option<Relay>) {
    let limits = WebSocketConfig::default().max_frame_size(Some(MESSAGE_LIMIT));
    let [mut from_codex, mut to_codex] = [socket.clone(), socket.clone()]
        .map(|socket| WebSocket::from_raw_socket(socket, Role::Server, Some(limits)));
    thread::spawn(move || {
        let (mut stdout, mut line) = (BufReader::new(stdout), String::new());
        while stdout.by_ref().take(MESSAGE_LIMIT as u64).read_line(&mut line).is_ok()
            && line.pop() == Some('\n')
            && to_codex.send(Message::text(std::mem::take(&mut line))).is_ok()
        {}
        socket.0.0.shutdown(Shutdown::Both)
    });
    while let Ok(message) = from_codex.read() {
        if !message.is_text() && !message.is_binary() {
            continue;
        }
        let data = message.into_data();
        let vetted = relay.as_ref().map(|relay| relay.vet(&data));
        if stdin.write_all(&[vetted.as_deref().unwrap_or(&data), b"\n"].concat()).is_err() {
            break;
        }
    }
}

/// A connection that two threads share. The one that reads answers pings, so each write must be whole.
#[derive(Clone)]
struct Socket(Arc<(TcpStream, Mutex<()>)>);

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&self.0.0).read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, frames: &[u8]) -> io::Result<usize> {
        let _alone = self.0.1.lock().unwrap_or_else(PoisonError::into_inner);
        (&self.0.0).write_all(frames).map(|()| frames.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
