//! A bucket in S3, or in a server like it.
//!
//! Requests run on threads of their own, so a caller may be inside any async runtime or none.

mod config;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};

use bytes::Bytes;
use firesteel_types::{Error, Result};
use futures_util::{StreamExt, TryStreamExt, future, stream};
use object_store::limit::LimitStore;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;

use self::config::Config;
use super::{Bucket, Object, Pending};
use crate::options::Options;
use crate::redact::without;
use crate::waiting;

const MAX_REQUESTS: usize = 64;
const MAX_KEPT_CLIENTS: usize = 16;
/// The files that are uploaded at a time, and the parts of each.
const UPLOADS: usize = 4;
const PART_BYTES: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;

type Store = Arc<dyn ObjectStore>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

struct S3 {
    config: Arc<Config>,
    store: Store,
}

/// Clients are kept, since making one loads the system's certificates.
pub fn connect(name: &str, options: &Options) -> Result<Arc<dyn Bucket>> {
    static KEPT: Mutex<Vec<Arc<S3>>> = Mutex::new(Vec::new());
    static OWNER: OnceLock<u32> = OnceLock::new();
    if *OWNER.get_or_init(std::process::id) != std::process::id() {
        let message = "This process is a fork of one that has used S3, and lacks the threads that \
                       carry the requests. Start it afresh instead.";
        return Err(Error::new("USED_AFTER_FORK", message));
    }
    let (config, mut kept) = (Config::new(name, options)?, KEPT.lock());
    if let Some(known) = kept.iter().find(|known| *known.config == config) {
        return Ok(Arc::clone(known) as _);
    }
    crate::tls::install_provider();
    let store = config.builder().build().map_err(|cause| failed(&config, &cause))?;
    let store = Arc::new(LimitStore::new(store, MAX_REQUESTS));
    let client = Arc::new(S3 { config: Arc::new(config), store });
    kept.truncate(MAX_KEPT_CLIENTS - 1);
    kept.insert(0, Arc::clone(&client));
    Ok(client)
}

fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let start = || {
        // These threads only move and decrypt bytes.
        let threads = std::thread::available_parallelism().map_or(1, |it| it.get().div_ceil(4));
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("firesteel-s3").enable_all().build()
    };
    RUNTIME.get_or_init(start).as_ref().map_err(Error::internal)
}

fn failed(config: &Config, cause: &dyn std::error::Error) -> Error {
    let mut text = cause.to_string();
    let root = std::iter::successors(cause.source(), |cause| cause.source()).last();
    if let Some(root) = root.map(ToString::to_string).filter(|root| !text.contains(root)) {
        text = format!("{text}: {root}");
    }
    // A refusal goes on with the request as it was signed.
    let text = text.split_once("</Message>").map_or(&*text, |(start, _)| start);
    let text = match text.split_once("<?xml").zip(text.split_once("<Code>")) {
        Some(((request, _), (_, reason))) => {
            format!("{request}{}", reason.replace("</Code><Message>", ", "))
        }
        None => text.to_owned(),
    };
    let text = without(config.secrets(), text.trim_start_matches("Generic S3 error: "));
    let (bucket, text) = (&config.bucket, text.trim_end_matches('.'));
    Error::new("S3_ERROR", format!("A request to the bucket {bucket} failed: {text}."))
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl S3 {
    fn start<T: Send + 'static, F>(&self, request: impl FnOnce(Store) -> F) -> Pending<T>
    where
        F: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let (request, (sender, receiver)) = (request(Arc::clone(&self.store)), mpsc::channel());
        let send = async move { sender.send(request.await).ok() };
        let task = runtime().map(|runtime| AbortOnDrop(runtime.spawn(send).abort_handle()));
        let config = Arc::clone(&self.config);
        Box::new(move || {
            let _task = task?;
            waiting::receive(&receiver, |_| Ok(()))?.map_err(|cause| failed(&config, &*cause))
        })
    }
}

fn object(found: ObjectMeta) -> Object {
    let ObjectMeta { location, size, last_modified, e_tag, .. } = found;
    Object { key: location.into(), size, modified: last_modified.into(), tag: e_tag }
}

async fn upload(store: Store, path: PathBuf, key: String) -> Result<(), Failure> {
    let (file, key) = (File::open(path)?, Path::parse(key)?);
    let size = file.metadata()?.len();
    let part_bytes = PART_BYTES.max(size.div_ceil(MAX_PARTS));
    let next_part = || {
        let mut part = Vec::new();
        (&file).take(part_bytes).read_to_end(&mut part).map(|_| PutPayload::from(part))
    };
    if size <= part_bytes {
        return Ok(store.put(&key, next_part()?).await.map(drop)?);
    }
    let mut parts = store.put_multipart(&key).await?;
    let requests = (0..size.div_ceil(part_bytes)).map(|_| {
        let request = next_part().map(|part| parts.put_part(part));
        async { Ok::<_, Failure>(request?.await?) }
    });
    let sent = stream::iter(requests).buffer_unordered(UPLOADS).try_collect::<()>().await;
    if let Err(cause) = sent {
        parts.abort().await.ok();
        return Err(cause);
    }
    Ok(parts.complete().await.map(drop)?)
}

impl Bucket for S3 {
    fn list(&self, folder: &str, limit: usize) -> Result<Vec<Object>> {
        let folder = Path::parse(folder);
        self.start(|store| async move {
            Ok(store.list(Some(&folder?)).take(limit).map_ok(object).try_collect().await?)
        })()
    }

    fn entries(&self, folder: &str) -> Result<Vec<(String, bool)>> {
        let folder = Path::parse(folder);
        self.start(|store| async move {
            let found = store.list_with_delimiter(Some(&folder?)).await?;
            let files = found.objects.iter().filter(|it| it.size > 0);
            let files = files.map(|it| (&it.location, false));
            let all = found.common_prefixes.iter().map(|it| (it, true)).chain(files);
            Ok(all.filter_map(|(it, is_folder)| Some((it.filename()?.into(), is_folder))).collect())
        })()
    }

    fn find(&self, key: &str) -> Result<Option<Object>> {
        let key = Path::parse(key);
        self.start(|store| async move {
            match store.head(&key?).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                outcome => Ok(Some(object(outcome?))),
            }
        })()
    }

    fn fetch(&self, object: &Object, range: Range<u64>) -> Pending<Option<Bytes>> {
        use object_store::Error::{NotFound, Precondition};
        let (key, tag) = (Path::parse(&object.key), object.tag.clone());
        let path = format!("{}/{}", self.config.bucket, object.key);
        self.start(|store| async move {
            let options = GetOptions::new().with_range(Some(range.clone())).with_if_match(tag);
            let bytes = match store.get_opts(&key?, options).await {
                Err(NotFound { .. } | Precondition { .. }) => return Ok(None),
                outcome => outcome?
                    .bytes()
                    .await
                    .map_err(|cause| format!("{path} was cut off: {cause}"))?,
            };
            Ok(Some(bytes).filter(|bytes| bytes.len() as u64 == range.end - range.start))
        })
    }

    fn put(&self, key: &str, content: Vec<u8>) -> Result<()> {
        let key = Path::parse(key);
        self.start(|store| async move { Ok(store.put(&key?, content.into()).await.map(drop)?) })()
    }

    fn upload(&self, files: Vec<(PathBuf, String)>) -> Result<()> {
        self.start(|store| {
            let uploads =
                files.into_iter().map(move |(it, key)| upload(Arc::clone(&store), it, key));
            stream::iter(uploads).buffer_unordered(UPLOADS).try_collect()
        })()
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        let keys = Vec::from_iter(keys.iter().map(|key| Ok(Path::parse(key)?)));
        self.start(|store| async move {
            let deleted = store.delete_stream(stream::iter(keys).boxed());
            Ok(deleted.try_for_each(|_| future::ok(())).await?)
        })()
    }
}
