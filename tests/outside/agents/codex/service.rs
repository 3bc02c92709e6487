//! The service behind a ChatGPT subscription, on loopback, with a made-up login for it.

use std::{fs, path::Path, sync::Arc, thread};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use tiny_http::{Response, Server};

use super::{Bench, Model};

pub const RESET: i64 = i32::MAX as i64;

/// Gives one answer to each path that ends in a given way, and 404 to the rest.
pub struct Service(Arc<Server>);

impl Service {
    pub fn start(routes: Vec<(&'static str, u16, String)>) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let service = Self(Arc::clone(&server));
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let route = routes.iter().find(|(end, ..)| request.url().ends_with(end));
                let (status, body) = route.map_or((404, ""), |(_, status, body)| (*status, body));
                let _ = request.respond(Response::from_string(body).with_status_code(status));
            }
        });
        service
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.server_addr())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

pub struct Subscription {
    pub status: u16,
    pub used_percent: u8,
    pub has_credits: bool,
}

impl Subscription {
    pub const FRESH: Self = Self { status: 200, used_percent: 10, has_credits: false };

    pub fn on(self, bench: &mut Bench, model: &Model) -> Service {
        // Codex insists on this origin being HTTPS, but sends nothing there while another provider is set.
        let account = json!({"id": "a", "workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT"});
        let window = json!({"used_percent": self.used_percent, "limit_window_seconds": 18_000, "reset_after_seconds": 1, "reset_at": RESET});
        let usage = json!({
            "plan_type": "plus",
            "rate_limit": {"allowed": true, "limit_reached": false, "primary_window": window},
            "credits": {"has_credits": self.has_credits, "unlimited": false},
        });
        let service = Service::start(vec![
            ("/accounts/check", self.status, json!({"accounts": [account]}).to_string()),
            ("/usage", 200, usage.to_string()),
            ("/refresh", 401, json!({"error": {"code": "refresh_token_expired"}}).to_string()),
        ]);
        bench.env.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", format!("{}/refresh", service.url()));
        let config = model
            .codex_config()
            .replace(&format!("{}/backend-api", model.url()), &format!("{}/backend-api", service.url()));
        bench.write(super::CONFIG, config + "requires_openai_auth = true\n");
        write_login(&bench.root.join("home/.codex"));
        service
    }
}

fn write_login(home: &Path) {
    let part = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let plan = json!({"chatgpt_plan_type": "plus", "chatgpt_account_id": "a", "chatgpt_user_id": "u"});
    let claims = json!({"email": "owner@example.com", "exp": RESET, "https://api.openai.com/auth": plan});
    let token = format!("{}.{}.made-up", part(json!({"alg": "none"})), part(claims));
    let tokens =
        json!({"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "a"});
    let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": chrono::Utc::now()});
    fs::write(home.join("auth.json"), login.to_string()).unwrap();
}
