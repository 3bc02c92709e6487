//! The part of GitHub's REST API that ork uses, on the loopback interface, over a real bare repository.
//!
//! gh speaks plain HTTP to `github.localhost`, and is sent here as to a proxy.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
};

use ork::process::{self, Env};
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

pub const TOKEN: &str = "made-up-token";
const API: &str = "http://api.github.localhost/repos/acme/shop/";
/// Small, so that every list takes several pages.
const PAGE: usize = 2;

pub struct GitHub {
    pub address: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    remote: PathBuf,
    env: Env,
    /// Numbered from 1.
    pub pulls: Vec<Value>,
    /// Lists and single objects, by their path below the repository.
    pub stored: HashMap<String, Value>,
    pub logs: HashMap<u64, String>,
    /// Every call gets this status.
    pub outage: Option<u16>,
    /// How often the checks of a commit were asked for.
    pub looks: usize,
}

impl GitHub {
    pub fn serve(remote: PathBuf, env: Env) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State { remote, env, ..State::default() }));
        let (listening, shared) = (server.clone(), state.clone());
        std::thread::spawn(move || {
            listening.incoming_requests().for_each(|request| shared.lock().unwrap().serve(request));
        });
        Self { address: format!("http://{}", server.server_addr()), server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    pub fn add(&mut self, path: &str, item: Value) {
        self.stored.entry(path.to_owned()).or_insert(json!([])).as_array_mut().unwrap().push(item);
    }

    fn serve(&mut self, mut request: Request) {
        let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let is_ours =
            |header: &Header| header.field.equiv("Authorization") && header.value.as_str().ends_with(TOKEN);
        let url = request.url().replace("%3A", ":").replace("%2F", "/");
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let query: HashMap<_, _> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
        let log = |job: &str| self.logs.get(&job.parse().ok()?).cloned();
        if let Some(log) = path.strip_prefix("http://logs.localhost/").and_then(log) {
            return drop(request.respond(Response::from_string(log)));
        }
        let mut headers = vec![header("Content-Type", "application/json; charset=utf-8")];
        let answer = match (self.outage, path.strip_prefix(API)) {
            (Some(status), _) => Err((status, "Service Unavailable")),
            _ if !request.headers().iter().any(is_ours) => Err((401, "Bad credentials")),
            (_, Some(log)) if log.ends_with("/logs") => {
                headers.push(header(
                    "Location",
                    &format!("http://logs.localhost/{}", log.split('/').nth(2).unwrap()),
                ));
                Err((302, ""))
            }
            (_, Some(below)) => self.route(request.method().as_str(), below, &query, &body),
            (_, None) => Err((404, "Not Found")),
        };
        let (status, mut json) =
            answer.map_or_else(|(status, why)| (status, json!({"message": why})), |json| (200, json));
        if let Value::Array(items) = &mut json {
            let page: usize = query.get("page").map_or(1, |page| page.parse().unwrap());
            if items.len() > page * PAGE {
                headers.push(header("Link", &format!("<{path}?page={}>; rel=\"next\"", page + 1)));
            }
            *items = items.drain(..).skip((page - 1) * PAGE).take(PAGE).collect();
            match path.rsplit('/').next() {
                Some("check-runs") => json = json!({"total_count": 0, "check_runs": json}),
                Some("status") => json = json!({"state": "pending", "statuses": json}),
                _ => {}
            }
        }
        let response = Response::from_string(json.to_string()).with_status_code(status);
        let _ = request.respond(headers.into_iter().fold(response, Response::with_header));
    }

    fn route(
        &mut self,
        method: &str,
        path: &str,
        query: &HashMap<&str, &str>,
        body: &Value,
    ) -> Result<Value, (u16, &'static str)> {
        self.follow_branches();
        let open_from = |label: &str| -> Vec<Value> {
            let is_it = |pull: &&Value| pull["state"] == "open" && pull["head"]["label"] == label;
            self.pulls.iter().filter(is_it).cloned().collect()
        };
        match (method, &path.split('/').collect::<Vec<_>>()[..]) {
            ("GET", ["pulls"]) => Ok(open_from(query["head"]).into()),
            ("POST", ["pulls"]) => {
                let [head, base] = ["head", "base"].map(|end| body[end].as_str().unwrap());
                let label = format!("acme:{head}");
                let (Some(tip), Some(base_tip), []) =
                    (self.tip(head), self.tip(base), &open_from(&label)[..])
                else {
                    return Err((422, "Validation Failed"));
                };
                let number = self.pulls.len() + 1;
                self.pulls.push(json!({
                    "number": number, "html_url": format!("http://github.localhost/acme/shop/pull/{number}"),
                    "state": "open", "title": body["title"], "body": body["body"],
                    "head": {"label": label, "ref": head, "sha": tip}, "base": {"ref": base, "sha": base_tip},
                    // GitHub fills this in with a trial merge long before anyone merges.
                    "merged_at": null, "merge_commit_sha": base_tip, "mergeable": null,
                }));
                Ok(self.pulls[number - 1].clone())
            }
            (_, ["pulls", number]) => {
                let pull = &mut self.pulls[number.parse::<usize>().unwrap() - 1];
                body.as_object().into_iter().flatten().for_each(|(key, value)| pull[key] = value.clone());
                Ok(pull.clone())
            }
            ("GET", ["issues", _]) => self.stored.get(path).cloned().ok_or((404, "Not Found")),
            ("GET", [_, _, list @ ("check-runs" | "status" | "reviews" | "comments")]) => {
                self.looks += usize::from(*list == "check-runs");
                Ok(self.stored.get(path).cloned().unwrap_or(json!([])))
            }
            _ => Err((404, "Not Found")),
        }
    }

    pub fn follow_branches(&mut self) {
        for index in 0..self.pulls.len() {
            let tip = self.tip(self.pulls[index]["head"]["ref"].as_str().unwrap());
            if let Some(tip) = tip.filter(|_| self.pulls[index]["state"] == "open") {
                self.pulls[index]["head"]["sha"] = tip.into();
            }
        }
    }

    fn tip(&self, branch: &str) -> Option<String> {
        let mut git = process::command("git", &self.env);
        let found =
            git.arg("--git-dir").arg(&self.remote).args(["rev-parse", "--verify", branch]).output().ok()?;
        found.status.success().then(|| String::from_utf8_lossy(&found.stdout).trim().to_owned())
    }
}
