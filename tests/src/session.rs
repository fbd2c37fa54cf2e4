//! The console without a browser.

use crate::{Answer, Served};

/// A browser's cookie, and the token of its pages.
pub struct Session<'a> {
    /// The server.
    pub served: &'a Served,
    /// As the browser sends it.
    pub cookie: String,
    /// What its forms carry against forgery.
    pub token: String,
}

impl<'a> Session<'a> {
    fn of(served: &'a Served, answer: &Answer) -> Self {
        let cookie = answer.header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
        let page = served.send("GET", "/sign-in", &[("cookie", &cookie)], "").text();
        let token = page.split(r#"name="csrf" value=""#).nth(1).unwrap().split('"').next().unwrap().to_owned();
        Self { served, cookie, token }
    }

    /// One that has not signed in.
    pub fn new(served: &'a Served) -> Self {
        Self::of(served, &served.get("", "/sign-in"))
    }

    /// One that has signed in with this key.
    pub fn signed_in(served: &'a Served, key: &str) -> Self {
        Self::of(served, &Self::new(served).post("/sign-in", &format!("key={key}")))
    }

    /// The same browser at another server.
    pub fn at(&self, served: &'a Served) -> Self {
        Self { served, cookie: self.cookie.clone(), token: self.token.clone() }
    }

    /// Asks for a page.
    pub fn get(&self, path: &str) -> Answer {
        self.served.send("GET", path, &[("cookie", &self.cookie)], "")
    }

    /// Sends a form, with the token.
    pub fn post(&self, path: &str, form: &str) -> Answer {
        self.served.send("POST", path, &[("cookie", &self.cookie)], format!("csrf={}&{form}", self.token))
    }

    /// Sends a file, with the token.
    pub fn upload(&self, path: &str, file: &str) -> Answer {
        self.served.send("POST", path, &[("cookie", &self.cookie), ("x-csrf-token", &self.token)], file)
    }
}
