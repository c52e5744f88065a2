//! A webhook receiver on loopback, which answers as its test says.

use std::collections::HashMap;

use aws_lc_rs::hmac;
use cyclesd_testkit::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone)]
pub enum Answer {
    Status(u16),
    /// Holds each request until the test chooses another answer.
    Hang,
    /// Writes this in place of a response, and closes the connection.
    Raw(String),
    /// 200, with a body that never ends.
    Endless,
}

#[derive(Clone, Debug)]
pub struct Received {
    /// By their names in lowercase.
    pub headers: HashMap<String, String>,
    pub event: Value,
    body: Vec<u8>,
}

impl Received {
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), &self.body);
        self.headers["x-cycles-signature"] == format!("sha256={}", hex::encode(tag))
    }
}

pub struct Receiver {
    pub url: String,
    answer: watch::Sender<Answer>,
    log: watch::Sender<Vec<Received>>,
}

impl Receiver {
    /// Answers 200 until told otherwise.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (answer, log) = (watch::Sender::new(Answer::Status(200)), watch::Sender::default());
        let receiver = Self { url, answer: answer.clone(), log: log.clone() };
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(BufReader::new(stream), answer.subscribe(), log.clone()));
            }
        });
        receiver
    }

    pub fn answer(&self, answer: Answer) {
        self.answer.send_replace(answer);
    }

    pub fn received(&self) -> Vec<Received> {
        self.log.borrow().clone()
    }

    pub fn events(&self) -> Vec<Value> {
        self.received().into_iter().map(|it| it.event).collect()
    }

    /// Ends once that many requests have arrived, answered or not.
    pub async fn awaited(&self, count: usize) {
        self.log.subscribe().wait_for(|log| log.len() >= count).await.unwrap();
    }
}

async fn serve(
    mut stream: BufReader<TcpStream>,
    mut answer: watch::Receiver<Answer>,
    log: watch::Sender<Vec<Received>>,
) -> Option<()> {
    loop {
        let received = read(&mut stream).await?;
        log.send_modify(|log| log.push(received));
        let answer = answer.wait_for(|it| !matches!(it, Answer::Hang)).await.ok()?.clone();
        match answer {
            Answer::Status(status) => {
                let head = format!("HTTP/1.1 {status} -\r\ncontent-length: 0\r\n\r\n");
                stream.write_all(head.as_bytes()).await.ok()?;
            }
            Answer::Raw(text) => return stream.write_all(text.as_bytes()).await.ok(),
            _ => {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
                return tokio::io::copy(&mut tokio::io::repeat(0), &mut stream)
                    .await
                    .ok()
                    .map(drop);
            }
        }
    }
}

async fn read(stream: &mut BufReader<TcpStream>) -> Option<Received> {
    let (mut lines, mut headers) = (stream.lines(), HashMap::new());
    assert_eq!(lines.next_line().await.ok()??, "POST /hook HTTP/1.1");
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    stream.read_exact(&mut body).await.ok()?;
    Some(Received { headers, event: serde_json::from_slice(&body).unwrap(), body })
}
